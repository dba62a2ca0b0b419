// Package codec holds what generated decoders and encoders call: a cursor
// that reads JSON, a writer, and the checks of JSON Schema.
//
// Applications use a [Codec] or the methods of generated types. The rest is
// exported for generated code.
//
// A [Decoder] or [Encoder] remembers its first fault and then comes to an end by
// itself, so generated code has no error handling. The fault's JSON pointer is
// worked out afterwards from its offset, which costs valid values nothing.
package codec

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Limits on every payload, in both directions.
const (
	// MaxSize is the most bytes of JSON.
	MaxSize = 64 << 20
	// MaxDepth is the most arrays and objects inside one another.
	MaxDepth = 1000
)

// Codec turns bytes into a T and back. Both directions validate, and report a
// value that breaks its schema as an [*event.ValidationError].
type Codec[T any] = Funcs[*T]

// Funcs is a [Codec] by its pointer type. Go compiles generic code once for all pointers, and again for each struct.
type Funcs[Pointer any] struct {
	// Decode replaces *v, which never aliases data. After an error *v is zero.
	Decode func(data []byte, v Pointer) error
	// Append adds the encoding of *v to dst. After an error it returns dst at its old length.
	// It may write anywhere in the spare capacity of dst.
	Append func(dst []byte, v Pointer) ([]byte, error)
	// Migration is nil for an encoding that has never changed.
	Migration Migration
}

// Migration reads payloads of the first revision, which an earlier release has left in brokers.
type Migration interface {
	// Revised reports whether this schema's payloads are written otherwise now.
	Revised() bool
	// Migrate returns such a payload as it is written now, or unchanged if it is not
	// one. framed says that it came with a schema id.
	Migrate(payload []byte, framed bool) []byte
}

// New makes a JSON codec of two generated functions.
//
//go:noinline
func New[Pointer any](decode func(Pointer, *Decoder), encode func(Pointer, *Encoder)) Funcs[Pointer] {
	// Inlined, this would have its closures compiled again for each type.
	return Funcs[Pointer]{
		Decode: func(data []byte, v Pointer) error {
			value := reflect.ValueOf(v).Elem()
			value.SetZero()
			d := newDecoder(data)
			decode(v, d)
			err := d.finish()
			if err != nil {
				value.SetZero()
			}
			return err
		},
		Append: func(dst []byte, v Pointer) ([]byte, error) {
			publish := func(e *Encoder) {
				e.publishing = true
				if reflect.ValueOf(v).IsNil() {
					e.Fail(ruleGoValue, "is a nil pointer")
					return
				}
				encode(v, e)
			}
			if cap(dst) == 0 { // one allocation, where a buffer that grows would take several
				return Marshal(publish)
			}
			e := newEncoder(dst)
			publish(e)
			return e.finish()
		},
	}
}

// Unmarshal runs a generated decoder over data.
func Unmarshal(data []byte, decode func(*Decoder)) error {
	d := newDecoder(data)
	decode(d)
	return d.finish()
}

// Marshal returns what a generated encoder writes.
func Marshal(encode func(*Encoder)) (out []byte, err error) {
	err = encodeAside(encode, func(text []byte) { out = bytes.Clone(text) })
	return out, err
}

// Validate runs a generated encoder for its verdict alone.
func Validate(encode func(*Encoder)) error {
	publish := func(e *Encoder) {
		e.publishing = true
		encode(e)
	}
	return encodeAside(publish, func([]byte) {})
}

// Default decodes a schema's default value, which the generator has found valid.
func Default(text string, decode func(*Decoder)) { _ = Unmarshal([]byte(text), decode) }

// Text carries a string as it is, with no quotes.
var Text = Codec[string]{
	Decode: func(data []byte, v *string) error { *v = string(data); return nil },
	Append: func(dst []byte, v *string) ([]byte, error) { return append(dst, *v...), nil },
}

// Bytes carries any bytes as they are.
var Bytes = Codec[[]byte]{
	Decode: func(data []byte, v *[]byte) error { *v = bytes.Clone(data); return nil },
	Append: func(dst []byte, v *[]byte) ([]byte, error) { return append(dst, *v...), nil },
}

// Raw carries any well-formed JSON value.
var Raw = New(
	func(v *json.RawMessage, d *Decoder) { *v = d.Raw() },
	func(v *json.RawMessage, e *Encoder) { e.Raw(*v) },
)

// Plain turns the JSON codec of a string schema into one for text with no quotes.
func Plain[T any](quoted Codec[T]) Codec[T] {
	return Codec[T]{
		Decode: func(data []byte, v *T) error {
			text, err := Marshal(func(e *Encoder) { e.Text(view(data)) })
			if err != nil {
				return err
			}
			return quoted.Decode(text, v)
		},
		Append: func(dst []byte, v *T) ([]byte, error) {
			text, err := quoted.Append(nil, v)
			if err == nil {
				err = Unmarshal(text, func(d *Decoder) { dst = append(dst, d.peekText()...) })
			}
			return dst, err
		},
	}
}
