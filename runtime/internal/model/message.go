package model

import (
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Message is a message whose Go type is not known at compile time.
type Message interface {
	// Name returns the message's name, which is its type on the wire.
	Name() string
	// Info returns the rest of its description. The caller must not change it.
	Info() *MessageInfo
	// Decode validates a payload and returns it as the generated type.
	Decode(payload []byte) (any, error)
	// Encode validates a value of the generated type, or a pointer to one, and returns its payload.
	Encode(v any) ([]byte, error)
	// JSON returns a payload as JSON. One that is JSON already is returned as it is, unchecked.
	JSON(payload []byte) ([]byte, error)

	coder() *MessageCoder
}

// MessageInfo is the plain data of a message.
type MessageInfo struct {
	Name string
	// Unnamed says that the document gives it no name, so that another document
	// may call it something else.
	Unnamed bool
	// Aliases are its further names in the catalog, as CHANNEL/NAME.
	Aliases                  []string
	ContentType              string
	Category, Entity, Action string
	Version                  int
	Encrypt                  bool
	// Key locates the entity id.
	Key Location
	// Keyed says that the message has a key that is not in it, as with a Kafka
	// binding. [WithKey] gives it, and DefaultKey stands in where none is given.
	Keyed      bool
	DefaultKey string
	// CorrelationID locates the correlation id; NumericCorrelation says that it is a JSON number.
	CorrelationID      Location
	NumericCorrelation bool
	// ClosedHeaders says that the header schema leaves no room for an envelope.
	ClosedHeaders bool
	// Framing ties an Avro or Protobuf payload to a schema registry. It may be nil.
	Framing Framing
	// KeyFormat is set where the key has a schema that says how it is written. KeyFraming
	// ties that to a schema registry, and may be nil.
	KeyFormat  KeyFormat
	KeyFraming Framing
	// Direction is set for a message that travels only one way, over a WebSocket or with SharesName.
	Direction Direction
	// SharesName says that a message of the other direction has the same name and address.
	SharesName bool
	// Constants and Keys, the payload's declared top-level keys, tell the message
	// from others at its address.
	Constants []Constant
	Keys      []string
}

// Direction says which end of a connection sends a message.
type Direction string

// The directions. The zero value is either.
const (
	FromApplication Direction = "fromApplication"
	ToApplication   Direction = "toApplication"
)

// HasKey reports whether events of the message are ordered by a key.
func (m *MessageInfo) HasKey() bool { return m.Key.In != "" || m.Keyed }

// SharesCorrelation reports whether the value at the correlation id's location
// may stand in the envelope, where it is not encrypted.
func (m *MessageInfo) SharesCorrelation() bool { return !m.Encrypt || m.CorrelationID.In != InPayload }

// HeaderFields returns the headers that m declares.
func HeaderFields(m Message) []Field { return m.coder().Headers.Fields }

// DeclaresHeader reports whether m declares a header.
func DeclaresHeader(m Message, name string) bool {
	_, ok := FindField(m.coder().Headers.Fields, name)
	return ok
}

// CheckHeaders validates headers against m's schema.
func CheckHeaders(m Message, headers provider.Headers) error { return m.coder().Headers.Check(headers) }

// HasPayload reports whether m has a body.
func HasPayload(m Message) bool { return m.coder().hasPayload() }

// MigrationOf returns nil unless m's payloads have an earlier revision.
func MigrationOf(m Message) codec.Migration {
	if migration := m.coder().Payload.Migration; migration != nil && migration.Revised() {
		return migration
	}
	return nil
}

// Constant is a value that a message always has. Value is a string's content,
// or the JSON of another scalar.
type Constant struct {
	At    Location
	Value string
}
