// Package codec holds what generated decoders and encoders call: a cursor
// that reads JSON, a writer, and the checks of JSON Schema draft-07.
//
// Applications use a [Codec] or the methods of generated types. The rest is
// exported for generated code.
package codec

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/event"
)

// Codec turns bytes into a T and back. Both directions validate, and report a
// value that breaks its schema as an [*event.ValidationError].
type Codec[T any] struct {
	// Decode replaces *v, which never aliases data.
	Decode func(data []byte, v *T) error
	// Append adds the encoding of *v to dst. After an error it returns dst at its old length.
	Append func(dst []byte, v *T) ([]byte, error)
}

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
var Raw = Codec[json.RawMessage]{
	Decode: func(data []byte, v *json.RawMessage) error { *v = bytes.Clone(data); return wellFormed(data) },
	Append: func(dst []byte, v *json.RawMessage) ([]byte, error) {
		if err := wellFormed(*v); err != nil {
			return dst, err
		}
		return append(dst, *v...), nil
	},
}

func wellFormed(data []byte) error {
	if json.Valid(data) && utf8.Valid(data) {
		return nil
	}
	return &event.ValidationError{Rule: "syntax", Message: "is not JSON"}
}
