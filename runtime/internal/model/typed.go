package model

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// MessageOf is a message with a payload P and headers H.
type MessageOf[P, H any] = Typed[*P, H]

// Typed is a [MessageOf] by PP, the pointer to its payload. Go compiles generic code
// once for all pointers, and again for each struct, so this keeps a large package quick to build.
type Typed[PP, H any] struct {
	Spec MessageInfo
	// Payload is zero for a message with none: it sends an empty body and accepts any.
	Payload codec.Funcs[PP]
	Headers Fields[H]
	// ToJSON gives the JSON view of a payload that is encoded otherwise.
	ToJSON func(PP) ([]byte, error)
	// Find is a short cut past ToJSON to the text at a path. It returns "" where it has none.
	Find func(payload PP, path []string) string
	// Correlation points at the correlation id where that is a required string, so
	// that the bus can fill it before validation.
	Correlation func(PP, *H) *string
	// CheckKey validates the key that a publish gives. It may be nil.
	CheckKey func(key string) error

	// scratch holds zero payloads to decode in.
	scratch sync.Pool
}

// Name implements [Message].
func (m *Typed[PP, H]) Name() string { return m.Spec.Name }

// Info implements [Message].
func (m *Typed[PP, H]) Info() *MessageInfo { return &m.Spec }

// Decode implements [Message].
func (m *Typed[PP, H]) Decode(payload []byte) (any, error) {
	v, ok := m.scratch.Get().(PP)
	if !ok {
		v = newPayload[PP]()
	}
	value := reflect.ValueOf(v).Elem()
	defer func() {
		value.SetZero()
		m.scratch.Put(v)
	}()
	if err := m.DecodeInto(payload, v); err != nil {
		return nil, err
	}
	return value.Interface(), nil
}

func newPayload[PP any]() PP { return reflect.New(reflect.TypeFor[PP]().Elem()).Interface().(PP) }

// Encode implements [Message].
//
//go:noinline
func (m *Typed[PP, H]) Encode(v any) ([]byte, error) {
	if p, ok := v.(PP); ok && !reflect.ValueOf(p).IsNil() {
		return m.Append(nil, p)
	}
	p := newPayload[PP]()
	payload := reflect.ValueOf(p).Elem()
	given := reflect.TypeOf(v)
	fits := given == payload.Type() || given != nil && payload.Kind() == reflect.Interface && given.Implements(payload.Type())
	if !fits {
		return nil, fmt.Errorf("message %s takes a %v, not a %T", m.Spec.Name, payload.Type(), v)
	}
	payload.Set(reflect.ValueOf(v))
	return m.Append(nil, p)
}

// JSON implements [Message].
//
//go:noinline
func (m *Typed[PP, H]) JSON(payload []byte) ([]byte, error) {
	if m.ToJSON == nil {
		return payload, nil
	}
	v := newPayload[PP]()
	if err := m.DecodeInto(payload, v); err != nil {
		return nil, err
	}
	return m.ToJSON(v)
}

// DecodeInto validates a payload and stores it in v.
func (m *Typed[PP, H]) DecodeInto(payload []byte, v PP) error {
	if !m.hasPayload() {
		return nil
	}
	return m.Payload.Decode(payload, v)
}

// Append validates v and appends its payload.
func (m *Typed[PP, H]) Append(dst []byte, v PP) ([]byte, error) {
	if !m.hasPayload() {
		return dst, nil
	}
	return m.Payload.Append(dst, v)
}

func (m *Typed[PP, H]) hasPayload() bool           { return m.Payload.Decode != nil }
func (m *Typed[PP, H]) headerFields() []Field      { return m.Headers.Fields }
func (m *Typed[PP, H]) migration() codec.Migration { return m.Payload.Migration }

//go:noinline
func (m *Typed[PP, H]) checkHeaders(h provider.Headers) error { return m.Headers.Check(h) }
