// Package protobuf encodes and decodes the Protobuf payloads of generated code,
// on google.golang.org/protobuf.
package protobuf

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
)

// Encoding is a way to write a message.
type Encoding uint8

// The encodings: Protobuf's wire format, and its JSON mapping.
const (
	Binary Encoding = iota
	JSON
)

// Payload is a message type. M is a pointer, as messages must not be copied.
type Payload[M proto.Message] struct {
	prototype M
	encoding  Encoding
	source    confluent.Schema
	selector  []byte
}

// New returns the payload of prototype's type. A nil pointer of a generated type will do.
func New[M proto.Message](encoding Encoding, prototype M) *Payload[M] {
	return &Payload[M]{prototype: prototype, encoding: encoding}
}

// Codec returns the codec for the payload's encoding. The binary one keeps fields that it does not know.
func (p *Payload[M]) Codec() codec.Codec[M] {
	return codec.Codec[M]{Decode: p.decode, Append: p.append}
}

func (p *Payload[M]) descriptor() protoreflect.MessageDescriptor {
	return p.prototype.ProtoReflect().Descriptor()
}

func (p *Payload[M]) fresh(v *M) M {
	*v = p.prototype.ProtoReflect().New().Interface().(M)
	return *v
}

func (p *Payload[M]) decode(data []byte, v *M) error {
	m := p.fresh(v)
	if p.encoding == JSON {
		return p.invalid(m, protojson.UnmarshalOptions{DiscardUnknown: true, Resolver: p.types()}.Unmarshal(data, m))
	}
	if err := proto.Unmarshal(data, m); err != nil {
		// No message starts with a zero byte, whatever follows it.
		return confluent.ExplainID(p.invalid(m, err), data, func([]byte) bool { return true })
	}
	return nil
}

func (p *Payload[M]) append(dst []byte, v *M) ([]byte, error) {
	m := *v
	if !m.ProtoReflect().IsValid() {
		return dst, &event.ValidationError{Rule: "type", Message: "is a nil pointer"}
	}
	if p.encoding == Binary {
		out, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
		if err != nil {
			return dst, p.invalid(m, err)
		}
		return out, nil
	}
	text, err := protojson.MarshalOptions{Resolver: p.types()}.Marshal(m)
	if err != nil {
		return dst, p.invalid(m, err)
	}
	// The library varies its spacing on purpose.
	out := bytes.NewBuffer(dst)
	err = json.Compact(out, text)
	return out.Bytes(), err
}

// FromJSON reads a message that a person wrote, with either spelling of its
// fields. Unlike a decoder, it refuses unknown keys, and its error may quote the text.
func (p *Payload[M]) FromJSON(data []byte, v *M) error {
	return protojson.UnmarshalOptions{Resolver: p.types()}.Unmarshal(data, p.fresh(v))
}

// invalid drops the text of a failure, which may quote the payload. That of a missing field names only the field.
func (p *Payload[M]) invalid(m M, err error) error {
	if err == nil {
		return nil
	}
	if missing := proto.CheckInitialized(m); missing != nil && missing.Error() == err.Error() {
		return &event.ValidationError{Rule: "required", Message: missing.Error()}
	}
	return &event.ValidationError{Rule: "syntax", Message: "is not a valid " + string(p.descriptor().FullName())}
}
