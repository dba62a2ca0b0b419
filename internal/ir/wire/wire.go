// Package wire decides how a document's events travel: it derives the descriptors that the runtime works from.
//
// It holds no names of the generated API. The generator prints its values as Go, and the command line uses them as they are.
package wire

import (
	"cmp"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Document is a document as the runtime needs it. Its lists keep the document's order.
type Document struct {
	Source *spec.Document
	// Identity is the application's: the source of its events and the stem of its groups.
	Identity string
	Servers  []*Server
	// Channels are the document's, then one with no address for each reply that names none.
	Channels   []*Channel
	Messages   []*Message
	Operations []*Operation

	// Types and Foreign hold the Go types of all payloads, headers and parameters.
	Types   *types.Set
	Foreign *foreign.Set
}

// Server is a server and its provider.
type Server struct {
	Source *spec.Server
	Spec   provider.Server
	// Provider is the import path of the provider, or empty if evgen has none.
	Provider string
}

// Channel holds what a [generated.ChannelOf] does.
type Channel struct {
	Source   *spec.Channel
	Spec     provider.Channel
	Servers  []string
	Envelope spec.Envelope
	Messages []*Message
	// SendBindings holds each message's bindings for a publish that names no operation.
	SendBindings map[*Message]provider.Bindings
	// Params is nil where the address has none.
	Params  *Fields
	Located []generated.LocatedParam
}

// Message holds what a [generated.MessageOf] does.
type Message struct {
	Source *spec.Message
	// Info has a Framing only for JSON. Foreign gives the others.
	Info bus.MessageInfo
	// Form is that of Source, unless an Avro or Protobuf schema cannot be used as one.
	Form spec.Form
	// Schema and Type are set for FormJSON and FormPlain, and Foreign for FormForeign.
	Schema  *spec.Schema
	Type    *types.Type
	Foreign *foreign.Payload
	// Headers is nil where the message declares none.
	Headers *Fields
	// KeyType is the type of Source.KeySchema, where the sender gives a key. It may be nil.
	KeyType *types.Type
	// AvroKey is the key that the sender gives, where the Kafka binding describes it in Avro. It may be nil.
	AvroKey *foreign.Payload
	// Correlation leads from the payload or the headers to a correlation id that is a required string. It may be nil.
	Correlation []*types.Field

	// shapes holds the types in which the keys of the headers and of a JSON payload can be seen.
	shapes map[generated.Part]*types.Type
}

// Fields holds what a [generated.Fields] does.
type Fields struct {
	// Schema describes the headers or parameters as one object.
	Schema    *spec.Schema
	Type      *types.Type
	Fields    []generated.Field
	OtherJSON bool
}

// Operation is the application sending or receiving.
type Operation struct {
	Source   *spec.Operation
	Channel  *Channel
	Messages []*Message
	Bindings provider.Bindings
	// Delivery is set for one that receives.
	Delivery bus.Delivery
	// Reply is nil unless the operation has one with a message.
	Reply *Reply
	// Implied marks an operation of a document that lists none. Such a document may be shared by many
	// applications, so the operation has no group.
	Implied bool
}

// Reply holds what a [generated.Reply] does, and the messages that may answer.
type Reply struct {
	Channel  *Channel
	Address  bus.Location
	Messages []*Message
}

// Describe derives the descriptors of a document.
func Describe(doc *spec.Document, diags *diag.List) *Document {
	d := Outline(doc, diags)
	d.Resolve(Naming{}, diags)
	return d
}

// Outline derives what does not depend on schemas, so that an API can claim its names before
// [Document.Resolve] names the types.
func Outline(doc *spec.Document, diags *diag.List) *Document {
	d := &Document{Source: doc, Identity: cmp.Or(doc.ID, doc.Title)}
	o := outliner{
		Document: d, diags: diags,
		channels: map[*spec.Channel]*Channel{}, messages: map[*spec.Message]*Message{},
	}
	for _, s := range doc.Servers {
		d.Servers = append(d.Servers, o.server(s))
	}
	aliases := doc.Aliases()
	for _, m := range doc.Messages {
		o.messages[m] = newMessage(m, aliases[m])
		d.Messages = append(d.Messages, o.messages[m])
	}
	for _, c := range doc.Channels {
		o.addChannel(c)
	}
	for _, op := range doc.Operations {
		o.addOperation(op)
	}
	if len(doc.Operations) == 0 {
		o.implyOperations()
	}
	o.secureServers()
	o.bindMessages()
	markSharers(d.Channels)
	d.markDirections()
	return d
}

type outliner struct {
	*Document
	diags    *diag.List
	channels map[*spec.Channel]*Channel
	messages map[*spec.Message]*Message
}

func (o *outliner) messagesOf(sources []*spec.Message) []*Message {
	messages := make([]*Message, len(sources))
	for i, m := range sources {
		messages[i] = o.messages[m]
	}
	return messages
}

func newMessage(m *spec.Message, aliases []string) *Message {
	message := &Message{Source: m, Form: m.Form(), Info: bus.MessageInfo{
		Name: m.Name, Unnamed: m.Unnamed, Aliases: aliases, ContentType: m.ContentType,
		Category: m.Ext.Category, Entity: m.Ext.Entity, Action: m.Ext.Action, Version: m.Ext.Version, Encrypt: m.Ext.Encrypt,
		Key: location(m.Ext.Key), CorrelationID: location(m.CorrelationID),
	}}
	if key := m.Bindings["kafka"].Get("key"); key != nil && m.Ext.Key == nil && key.Get("type").Str() != "null" {
		message.Info.Keyed = true
		if m.AvroKey == nil { // an Avro enum's default is no constant
			message.Info.DefaultKey = text(key)
		}
	}
	return message
}

// NeedsKey reports whether the sender has to give the message's key.
func (m *Message) NeedsKey() bool { return m.Info.Keyed && m.Info.DefaultKey == "" }

func location(e *spec.Expression) bus.Location {
	if e == nil {
		return bus.Location{}
	}
	return bus.Location{In: generated.Part(e.In), Path: e.Path}
}
