package model

import (
	"fmt"
	"reflect"
	"sync"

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
	// scratch holds pointers to zero payloads to decode in.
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
	v := c.scratch.Get()
	if v == nil {
		v = c.newPayload()
	}
	value := reflect.ValueOf(v).Elem()
	defer func() {
		value.SetZero()
		c.scratch.Put(v)
	}()
	if err := c.DecodeInto(payload, v); err != nil {
		return nil, err
	}
	return value.Interface(), nil
}

func (c *MessageCoder) encode(v any) ([]byte, error) {
	given := reflect.TypeOf(v)
	if given == reflect.PointerTo(c.PayloadType) && !reflect.ValueOf(v).IsNil() {
		return c.Append(nil, v)
	}
	fits := given == c.PayloadType || given != nil && c.PayloadType.Kind() == reflect.Interface && given.Implements(c.PayloadType)
	if !fits {
		return nil, fmt.Errorf("message %s takes a %v, not a %T", c.Message.Name(), c.PayloadType, v)
	}
	payload := reflect.New(c.PayloadType)
	payload.Elem().Set(reflect.ValueOf(v))
	return c.Append(nil, payload.Interface())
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
