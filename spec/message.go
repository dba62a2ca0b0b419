package spec

import (
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Message is one kind of event, with its traits applied.
type Message struct {
	Pos diag.Pos
	// Name is the name in the catalog and on the wire: the message's name, else its 2.x messageId, else its key
	// under components.messages, else its key in the channel, else CHANNEL.publish or CHANNEL.subscribe (with a
	// number in a oneOf). Different messages may share a name.
	Name string
	// Unnamed says that Name comes from the message's place in a channel.
	Unnamed bool
	// Key is the key under components.messages, else the 2.x messageId, else the key in the channel. It may be empty.
	Key string
	// Component says that the message is listed under components.messages.
	Component                   bool
	GoName                      string
	Title, Summary, Description string
	Deprecated                  bool
	// ContentType is the message's own, else the document's default. It is empty if there is neither.
	ContentType string
	// Payload is the payload's JSON schema. It is nil if the message has no payload or a Foreign one.
	Payload *Schema
	// Foreign is a payload that is described in another schema language.
	Foreign *ForeignSchema
	// Headers is nil if the message declares none.
	Headers *Schema
	// HeadersTrait is the key of the shared trait that alone gives Headers, if there is one.
	HeadersTrait string
	// KeySchema is the schema of the Kafka binding's key, where that is a string with rules to check. It may be nil.
	KeySchema *Schema
	// AvroKey is the schema of that key, where it is Avro. It may be nil.
	AvroKey *ForeignSchema
	// CorrelationID may be nil.
	CorrelationID *Expression
	Examples      []*Example
	// Channels are those that carry the message, in the document's order.
	Channels []*Channel
	Tags     []string
	Bindings Bindings
	Ext      MessageExt
}

// SchemaLanguage is the language of a ForeignSchema.
type SchemaLanguage string

// The schema languages other than JSON Schema.
const (
	Avro            SchemaLanguage = "avro"
	Protobuf        SchemaLanguage = "protobuf"
	UnknownLanguage SchemaLanguage = "unknown"
)

// ForeignSchema is a payload schema that is not JSON Schema.
type ForeignSchema struct {
	Pos      diag.Pos
	Language SchemaLanguage
	// Format is the schemaFormat as written.
	Format string
	// Node is an Avro schema, inline or from a file, with references replaced by their targets.
	Node *source.Node
	// Text is the source of a Protobuf or unknown schema, inline or from a file.
	Text string
	// File is the file that the schema was referred to in, as diagnostics name it. It is empty for an inline schema.
	File string
	// Fragment is what follows "#" in a reference to a text file, without a leading slash: a Protobuf message's name.
	Fragment string
	// Imports holds the source of the files that a Protobuf schema imports, directly or not, by import path.
	// Those that were not found beside it or above it, such as the well-known types, are left out.
	Imports map[string]string
	// GoType is the message's x-go-type: a type that the team already generates. It may be nil.
	GoType *GoType
}

// Example is a sample message. Headers and Payload may each be nil.
type Example struct {
	Pos              diag.Pos
	Name, Summary    string
	Headers, Payload *source.Node
}

// Part is the half of a message that an Expression looks into.
type Part string

// The parts of a message.
const (
	InHeader  Part = "header"
	InPayload Part = "payload"
)

// Expression is a runtime expression, such as $message.payload#/order/id.
type Expression struct {
	Pos diag.Pos
	// Text is the expression as written.
	Text string
	In   Part
	// Path holds the unescaped tokens of the pointer. It is empty for the whole part.
	Path []string
}
