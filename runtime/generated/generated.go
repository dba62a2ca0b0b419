// Package generated holds what only generated code calls. It is no API for
// hand-written code, which uses package bus: it changes with the generator, and
// running go generate again is all that such a change asks of you.
//
// Go compiles generic code again for each struct type, which would be most of the time that a
// large package takes to build. So what is called for each channel takes pointers, or any.
package generated

import (
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// SupportsVersion2 is named by generated code, so that it fails to compile
// against a runtime that it does not fit.
const SupportsVersion2 = true

// These describe a document. Package model has their fields.
type (
	// ChannelOf is a channel whose parameters are an A.
	ChannelOf[A any] = model.ChannelOf[A]
	// MessageOf is a message with a payload P and headers H.
	MessageOf[P, H any] = model.MessageOf[P, H]
	// Fields describes headers or parameters that are a T.
	Fields[T any] = model.Fields[T]
	// Field is a declared header or parameter.
	Field = model.Field
	// LocatedParam is a parameter with a location.
	LocatedParam = model.LocatedParam
	// Constant is a value that a message always has.
	Constant = model.Constant
	// Part is a part of a message.
	Part = model.Part
	// Direction says which end of a connection sends a message.
	Direction = model.Direction
	// Reply describes where the answer to a request goes.
	Reply = model.Reply
)

// The directions.
const (
	FromApplication = model.FromApplication
	ToApplication   = model.ToApplication
)

// NewDocument ties together the channels of the application named identity and its receiving operations.
func NewDocument(identity string, channels []*bus.Channel, operations []*bus.Operation) *bus.Document {
	return model.NewDocument(identity, channels, operations)
}

// NewCatalog returns the catalog of messages.
func NewCatalog(messages ...bus.Message) *bus.Catalog { return model.NewCatalog(messages...) }

// KeyCheck returns the CheckKey of a [MessageOf] from the codec of a string.
func KeyCheck[K any](quoted codec.Codec[K]) func(key string) error {
	decode := codec.Plain(quoted).Decode
	return func(key string) error { return decode([]byte(key), new(K)) }
}
