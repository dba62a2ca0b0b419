package model

import (
	"fmt"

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

	headerFields() []Field
	checkHeaders(provider.Headers) error
	hasPayload() bool
	migration() codec.Migration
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
	// Direction is set for a message that travels only one way over a WebSocket.
	Direction Direction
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
func HeaderFields(m Message) []Field { return m.headerFields() }

// DeclaresHeader reports whether m declares a header.
func DeclaresHeader(m Message, name string) bool {
	_, ok := FindField(m.headerFields(), name)
	return ok
}

// CheckHeaders validates headers against m's schema.
func CheckHeaders(m Message, headers provider.Headers) error { return m.checkHeaders(headers) }

// HasPayload reports whether m has a body.
func HasPayload(m Message) bool { return m.hasPayload() }

// MigrationOf returns nil unless m's payloads have an earlier revision.
func MigrationOf(m Message) codec.Migration {
	if migration := m.migration(); migration != nil && migration.Revised() {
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

// MessageOf is a message with a payload P and headers H.
type MessageOf[P, H any] struct {
	Spec MessageInfo
	// Payload is zero for a message with none: it sends an empty body and accepts any.
	Payload codec.Codec[P]
	Headers Fields[H]
	// ToJSON gives the JSON view of a payload that is encoded otherwise.
	ToJSON func(*P) ([]byte, error)
	// Find is a short cut past ToJSON to the text at a path. It returns "" where it has none.
	Find func(payload *P, path []string) string
	// Correlation points at the correlation id where that is a required string, so
	// that the bus can fill it before validation.
	Correlation func(*P, *H) *string
	// CheckKey validates the key that a publish gives. It may be nil.
	CheckKey func(key string) error
}

// Name implements [Message].
func (m *MessageOf[P, H]) Name() string { return m.Spec.Name }

// Info implements [Message].
func (m *MessageOf[P, H]) Info() *MessageInfo { return &m.Spec }

// Decode implements [Message].
func (m *MessageOf[P, H]) Decode(payload []byte) (any, error) {
	var v P
	if err := m.DecodeInto(payload, &v); err != nil {
		return nil, err
	}
	return v, nil
}

// Encode implements [Message].
func (m *MessageOf[P, H]) Encode(v any) ([]byte, error) {
	if p, ok := v.(*P); ok && p != nil {
		return m.Append(nil, p)
	}
	if p, ok := v.(P); ok {
		return m.Append(nil, &p)
	}
	return nil, fmt.Errorf("message %s takes a %T, not a %T", m.Spec.Name, *new(P), v)
}

// JSON implements [Message].
func (m *MessageOf[P, H]) JSON(payload []byte) ([]byte, error) {
	if m.ToJSON == nil {
		return payload, nil
	}
	var v P
	if err := m.DecodeInto(payload, &v); err != nil {
		return nil, err
	}
	return m.ToJSON(&v)
}

// DecodeInto validates a payload and stores it in v.
func (m *MessageOf[P, H]) DecodeInto(payload []byte, v *P) error {
	if !m.hasPayload() {
		return nil
	}
	return m.Payload.Decode(payload, v)
}

// Append validates v and appends its payload.
func (m *MessageOf[P, H]) Append(dst []byte, v *P) ([]byte, error) {
	if !m.hasPayload() {
		return dst, nil
	}
	return m.Payload.Append(dst, v)
}

func (m *MessageOf[P, H]) hasPayload() bool      { return m.Payload.Decode != nil }
func (m *MessageOf[P, H]) headerFields() []Field { return m.Headers.Fields }

func (m *MessageOf[P, H]) migration() codec.Migration { return m.Payload.Migration }

func (m *MessageOf[P, H]) checkHeaders(h provider.Headers) error {
	return m.Headers.Check(h)
}
