// Package live runs a document on a broker with no generated code, for the
// commands that validate, publish, watch and manage dead letters.
//
// It gives the bus the descriptors that the generator would print, with codecs
// that check JSON by package oracle. So events pass through the same pipelines
// as an application's.
package live

import (
	"bytes"
	"encoding/json"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Document is a document that is ready to run.
type Document struct {
	wire      *wire.Document
	described *bus.Document
	channels  []*Channel
	messages  []*Message
	byInfo    map[*bus.MessageInfo]*Message
}

// Channel is a channel of a [Document].
type Channel struct {
	generated.ChannelOf[view]
	template provider.Template
}

func (c *Channel) clone() *Channel {
	return &Channel{ChannelOf: generated.ChannelOf[view]{Channel: c.Channel, Params: c.Params, Located: c.Located}, template: c.template}
}

// Message is a message of a [Document].
type Message struct {
	*generated.MessageOf[view, view]
	model *spec.Message
	form  form
}

// view is a payload, headers or parameters as people read and write them.
type view = json.RawMessage

// form is what a payload's view holds.
type form uint8

const (
	structured form = iota // JSON
	plain
	opaque
)

// HasPayload reports whether the message has a body.
func (m *Message) HasPayload() bool { return m.Payload.Decode != nil }

var wrappers = map[spec.Envelope]bus.Wrapper{spec.EnvelopeStructured: envelope.Structured, spec.EnvelopeFlat: envelope.Flat}

// Load reads the document at path. It returns nil if diags has errors.
func Load(path string, opts spec.Options, diags *diag.List) *Document {
	model := spec.Load(path, opts, diags)
	if diags.HasErrors() {
		return nil
	}
	return New(wire.Describe(model, diags), diags)
}

// New readies a document that has been described. It returns nil if diags has errors.
func New(described *wire.Document, diags *diag.List) *Document {
	d := &Document{wire: described, byInfo: map[*bus.MessageInfo]*Message{}}
	messages := map[*wire.Message]bus.Message{}
	for _, w := range d.wire.Messages {
		m := newMessage(w, diags)
		d.messages = append(d.messages, m)
		d.byInfo[m.Info()] = m
		messages[w] = m.MessageOf
	}
	for _, w := range d.wire.Channels {
		c := &Channel{template: w.Spec.Template()}
		c.Params = fields(w.Params, diags)
		c.Located = w.Located
		c.Channel = bus.Channel{
			Spec: w.Spec, Servers: w.Servers, Messages: each(w.Messages, func(m *wire.Message) bus.Message { return messages[m] }),
			Wrapper: wrappers[w.Envelope], NoEnvelope: w.Envelope == spec.EnvelopeNone,
		}
		c.SendBindings = map[bus.Message]provider.Bindings{}
		for m, bindings := range w.SendBindings {
			c.SendBindings[messages[m]] = bindings
		}
		d.channels = append(d.channels, c)
	}
	if diags.HasErrors() {
		return nil
	}
	d.described = generated.NewDocument(d.wire.Identity, each(d.channels, func(c *Channel) *bus.Channel { return &c.Channel }), nil)
	return d
}

// All returns the channels and the messages, each in the order of the [wire.Document].
func (d *Document) All() ([]*Channel, []*Message) { return d.channels, d.messages }

func newMessage(w *wire.Message, diags *diag.List) *Message {
	m := &Message{model: w.Source, MessageOf: &generated.MessageOf[view, view]{Spec: w.Info, Headers: fields(w.Headers, diags)}}
	if w.KeyType != nil {
		m.CheckKey = generated.KeyCheck(checked(compile(w.Source.KeySchema, diags).Validate, verbatim))
	}
	if w.AvroKey != nil {
		format, framing := w.AvroKey.DynamicKey()
		m.Spec.KeyFormat = format
		if framing != nil {
			m.Spec.KeyFraming = framing
		}
	}
	unchecked := func([]byte) error { return nil }
	switch w.Form {
	case spec.FormJSON:
		m.Payload = checked(compile(w.Schema, diags).Validate, compact)
	case spec.FormPlain:
		m.form = plain
		m.Payload = checked(compile(w.Schema, diags).ValidateText, verbatim)
	case spec.FormText:
		m.form = plain
		m.Payload = checked(unchecked, verbatim)
	case spec.FormBytes:
		m.form = opaque
		m.Payload = checked(unchecked, verbatim)
	case spec.FormForeign:
		dynamic := w.Foreign.Dynamic()
		m.Payload = dynamic.Codec
		if dynamic.Framing != nil {
			m.Spec.Framing = dynamic.Framing
		}
		m.ToJSON = func(v *view) ([]byte, error) { return *v, nil }
	}
	return m
}

func fields(w *wire.Fields, diags *diag.List) generated.Fields[view] {
	if w == nil {
		return generated.Fields[view]{}
	}
	return generated.Fields[view]{Codec: checked(compile(w.Schema, diags).Validate, compact), Fields: w.Fields, OtherJSON: w.OtherJSON}
}

func compile(s *spec.Schema, diags *diag.List) *oracle.Validator {
	v, err := oracle.Compile(s)
	if err != nil {
		diags.Errorf(s.Pos, "%v", err)
	}
	return v
}

// checked returns the codec of a value whose view is its bytes.
func checked(check func([]byte) error, write func(dst, valid []byte) []byte) codec.Codec[view] {
	return codec.Codec[view]{
		Decode: func(data []byte, v *view) error {
			err := check(data)
			*v = nil
			if err == nil {
				*v = bytes.Clone(data)
			}
			return err
		},
		Append: func(dst []byte, v *view) ([]byte, error) {
			if err := check(*v); err != nil {
				return dst, err
			}
			return write(dst, *v), nil
		},
	}
}

func verbatim(dst, data []byte) []byte { return append(dst, data...) }

// compact keeps the layout of a file from deciding the bytes on the wire.
func compact(dst, valid []byte) []byte {
	out := bytes.NewBuffer(dst)
	_ = json.Compact(out, valid) // it has been validated
	return out.Bytes()
}
