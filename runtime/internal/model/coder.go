package model

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/evgen-dev/evgen/runtime/codec"
)

// ChannelCoder is a [TypedChannel] that takes its parameters as a pointer of any type.
type ChannelCoder struct {
	*Channel
	Params  FieldCoder
	Located []LocatedParam
}

// CoderOfChannel returns c's coder.
func CoderOfChannel(c AnyChannel) *ChannelCoder { return c.coder() }

// MessageCoder is a [TypedMessage] that takes its payload and its headers as pointers of any type.
type MessageCoder struct {
	Message     Message
	PayloadType reflect.Type
	Payload     codec.Funcs[any]
	Headers     FieldCoder
	Find        func(payload any, path []string) string
	Correlation func(payload, headers any) *string
	CheckKey    func(key string) error

	toJSON func(payload any) ([]byte, error)
	// zero is the zero payload, or nil if its type is an interface.
	zero any
	// scratch holds pointers to zero payloads, to encode from.
	scratch sync.Pool
}

// CoderOf returns m's coder.
func CoderOf(m Message) *MessageCoder { return m.coder() }

func (c *MessageCoder) hasPayload() bool { return c.Payload.Decode != nil }

// DecodeInto validates a payload and stores it where v points.
func (c *MessageCoder) DecodeInto(payload []byte, v any) error {
	if !c.hasPayload() {
		return nil
	}
	return c.Payload.Decode(payload, v)
}

// Append validates the payload that v points at, and appends it.
func (c *MessageCoder) Append(dst []byte, v any) ([]byte, error) {
	if !c.hasPayload() {
		return dst, nil
	}
	return c.Payload.Append(dst, v)
}

func (c *MessageCoder) newPayload() any { return reflect.New(c.PayloadType).Interface() }

func (c *MessageCoder) decode(payload []byte) (any, error) {
	pointer := reflect.New(c.PayloadType)
	if err := c.DecodeInto(payload, pointer.Interface()); err != nil {
		return nil, err
	}
	return adopt(c.zero, pointer), nil
}

// adopt returns the value that pointer leads to, which nothing may write to afterwards. Zero is another value of its type.
// For a small payload, the copy that reflect would make costs a tenth as much as decoding.
func adopt(zero any, pointer reflect.Value) any {
	if zero == nil || reflect.TypeOf(zero).Size() <= unsafe.Sizeof(uintptr(0)) {
		return pointer.Elem().Interface()
	}
	// An interface value is a type and, for anything larger than a word, the address of the value.
	type words struct{ typ, address unsafe.Pointer }
	value := zero
	(*words)(unsafe.Pointer(&value)).address = pointer.UnsafePointer()
	return value
}

func (c *MessageCoder) encode(v any) ([]byte, error) {
	given := reflect.TypeOf(v)
	if given == c.PayloadType || given != nil && c.PayloadType.Kind() == reflect.Interface && given.Implements(c.PayloadType) {
		return c.encodeCopy(v)
	}
	if given == reflect.PointerTo(c.PayloadType) && !reflect.ValueOf(v).IsNil() {
		return c.Append(nil, v)
	}
	return nil, fmt.Errorf("message %s takes a %v, not a %T", c.Message.Name(), c.PayloadType, v)
}

// encodeCopy encodes a payload that was given by value.
func (c *MessageCoder) encodeCopy(v any) ([]byte, error) {
	pointer := c.scratch.Get()
	if pointer == nil {
		pointer = c.newPayload()
	}
	payload := reflect.ValueOf(pointer).Elem()
	payload.Set(reflect.ValueOf(v))
	out, err := c.Append(nil, pointer)
	payload.SetZero()
	c.scratch.Put(pointer)
	return out, err
}

func (c *MessageCoder) json(payload []byte) ([]byte, error) {
	if c.toJSON == nil {
		return payload, nil
	}
	v := c.newPayload()
	if err := c.DecodeInto(payload, v); err != nil {
		return nil, err
	}
	return c.toJSON(v)
}
