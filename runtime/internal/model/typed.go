package model

import (
	"reflect"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// The descriptors in this file have users' types, and the runtime works from their coders, which have
// none. That keeps a large package quick to build: Go compiles generic code again for each struct,
// and only once for all pointers. Each method still costs a small function for each type.

// MessageOf is a message with a payload P and headers H.
type MessageOf[P, H any] = TypedMessage[*P, *H]

// TypedMessage is a [MessageOf] by the pointers to its payload and its headers. It must not change once it is used.
type TypedMessage[PP, HP any] struct {
	Spec MessageInfo
	// Payload is zero for a message with none: it sends an empty body and accepts any.
	Payload codec.Funcs[PP]
	Headers TypedFields[HP]
	// ToJSON gives the JSON view of a payload that is encoded otherwise.
	ToJSON func(PP) ([]byte, error)
	// Find is a short cut past ToJSON to the text at a path. It returns "" where it has none.
	Find func(payload PP, path []string) string
	// Correlation points at the correlation id where that is a required string, so
	// that the bus can fill it before validation.
	Correlation func(PP, HP) *string
	// CheckKey validates the key that a publish gives. It may be nil.
	CheckKey func(key string) error

	cached atomic.Pointer[MessageCoder]
}

// Name implements [Message].
func (m *TypedMessage[PP, HP]) Name() string { return m.Spec.Name }

// Info implements [Message].
func (m *TypedMessage[PP, HP]) Info() *MessageInfo { return &m.Spec }

// Decode implements [Message].
//
//go:noinline
func (m *TypedMessage[PP, HP]) Decode(payload []byte) (any, error) { return m.coder().decode(payload) }

// Encode implements [Message].
//
//go:noinline
func (m *TypedMessage[PP, HP]) Encode(v any) ([]byte, error) { return m.coder().encode(v) }

// JSON implements [Message].
//
//go:noinline
func (m *TypedMessage[PP, HP]) JSON(payload []byte) ([]byte, error) { return m.coder().json(payload) }

func (m *TypedMessage[PP, HP]) coder() *MessageCoder {
	if c := m.cached.Load(); c != nil {
		return c
	}
	c := &MessageCoder{
		Message:     m,
		PayloadType: reflect.TypeFor[PP]().Elem(),
		Payload:     untypedCodec(m.Payload),
		Headers:     untypedFields(m.Headers),
		CheckKey:    m.CheckKey,
		zero:        reflect.Zero(reflect.TypeFor[PP]().Elem()).Interface(),
	}
	if m.ToJSON != nil {
		c.toJSON = func(payload any) ([]byte, error) { return m.ToJSON(payload.(PP)) }
	}
	if m.Find != nil {
		c.Find = func(payload any, path []string) string { return m.Find(payload.(PP), path) }
	}
	if m.Correlation != nil {
		c.Correlation = func(payload, headers any) *string { return m.Correlation(payload.(PP), headers.(HP)) }
	}
	m.cached.Store(c)
	return c
}

// ChannelOf is a channel whose parameters are an A.
type ChannelOf[A any] = TypedChannel[*A]

// TypedChannel is a [ChannelOf] by the pointer to its parameters. It must not change once it is used.
type TypedChannel[AP any] struct {
	Channel
	Params TypedFields[AP]
	// Located lists the parameters whose values are in the messages too. A
	// publish takes them from there, and refuses a value that differs.
	Located []LocatedParam

	cached atomic.Pointer[ChannelCoder]
}

// AnyChannel is a [ChannelOf] some parameters.
type AnyChannel interface{ coder() *ChannelCoder }

func (c *TypedChannel[AP]) coder() *ChannelCoder {
	if coder := c.cached.Load(); coder != nil {
		return coder
	}
	coder := &ChannelCoder{Channel: &c.Channel, Params: untypedFields(c.Params), Located: c.Located}
	c.cached.Store(coder)
	return coder
}

// Fields describes headers or parameters that are a T. The zero value has no fields and accepts all.
type Fields[T any] = TypedFields[*T]

// TypedFields is a [Fields] by its pointer type.
type TypedFields[Pointer any] struct {
	Codec  codec.Funcs[Pointer]
	Fields []Field
	// OtherJSON is [Field.JSON] for the names that Fields does not list.
	OtherJSON bool
}

// Check validates named values as a consumer would.
func (f *TypedFields[Pointer]) Check(values provider.Headers) error {
	coder := untypedFields(*f)
	return coder.Check(values)
}

func untypedFields[Pointer any](f TypedFields[Pointer]) FieldCoder {
	return FieldCoder{Type: reflect.TypeFor[Pointer]().Elem(), Codec: untypedCodec(f.Codec), Fields: f.Fields, OtherJSON: f.OtherJSON}
}

func untypedCodec[Pointer any](c codec.Funcs[Pointer]) codec.Funcs[any] {
	if c.Decode == nil {
		return codec.Funcs[any]{}
	}
	return codec.Funcs[any]{
		Decode:    func(data []byte, v any) error { return c.Decode(data, v.(Pointer)) },
		Append:    func(dst []byte, v any) ([]byte, error) { return c.Append(dst, v.(Pointer)) },
		Migration: c.Migration,
	}
}
