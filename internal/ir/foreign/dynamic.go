package foreign

import (
	"encoding/json"

	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/codec/protobuf"
)

// Dynamic reads and writes a payload with no generated code, as JSON.
type Dynamic struct {
	// Codec turns the bytes on the wire into the payload's JSON view and back. Both ways validate.
	Codec codec.Codec[json.RawMessage]
	// Framing may be nil.
	Framing *confluent.Framing
}

// Dynamic returns the payload's codec for tools. It is for a payload with no JSONSchema.
func (p *Payload) Dynamic() Dynamic {
	if p.Avro != nil {
		encodings := [...]avro.Encoding{Binary: avro.Binary, OwnJSON: avro.JSON, PlainJSON: avro.PlainJSON}
		return dynamic(avro.New[any](encodings[p.Encoding], p.Avro.Text), p.Framing)
	}
	encoding := protobuf.JSON
	if p.Encoding == Binary {
		encoding = protobuf.Binary
	}
	return dynamic(protobuf.New(encoding, dynamicpb.NewMessage(p.Protobuf.Message)).WithSource(p.Protobuf.Source(), p.Protobuf.Indexes()...), p.Framing)
}

// format is what both runtime packages give.
type format[T any] interface {
	confluent.Format
	Codec() codec.Codec[T]
	JSON(*T) ([]byte, error)
	FromJSON([]byte, *T) error
}

func dynamic[T any](f format[T], framing *confluent.Framing) Dynamic {
	wire := f.Codec()
	d := Dynamic{Codec: codec.Codec[json.RawMessage]{
		Migration: wire.Migration,
		Decode: func(data []byte, view *json.RawMessage) (err error) {
			var v T
			if err = wire.Decode(data, &v); err == nil {
				*view, err = f.JSON(&v)
			}
			return err
		},
		Append: func(dst []byte, view *json.RawMessage) ([]byte, error) {
			var v T
			if err := f.FromJSON(*view, &v); err != nil {
				return dst, err
			}
			return wire.Append(dst, &v)
		},
	}}
	d.Framing = withFormat(framing, f)
	return d
}

// withFormat returns a complete copy of a framing, or nil for nil.
func withFormat(framing *confluent.Framing, f confluent.Format) *confluent.Framing {
	if framing == nil {
		return nil
	}
	complete := *framing
	complete.Format = f
	return &complete
}
