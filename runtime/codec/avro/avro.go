// Package avro encodes and decodes the Avro payloads of generated code, on
// github.com/twmb/avro.
package avro

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
)

// Duration is Avro's duration: months, days and milliseconds.
type Duration = avro.Duration

// Encoding is a way to write a value.
type Encoding uint8

const (
	// Binary is Avro's binary encoding of one value, with no container.
	Binary Encoding = iota
	// JSON is Avro's JSON encoding, in which a union names its branch: {"string": "a"}.
	JSON
	// PlainJSON leaves the branch's name out, and writes a decimal as a number. Both JSON encodings read both forms of a union.
	PlainJSON
)

// Payload is a schema with the Go type T that was generated for it. With T as
// any, it holds values of a schema that is known only at run time.
type Payload[T any] struct {
	text     string
	encoding Encoding
	schema   func() (*avro.Schema, error)
	shape    func() *shape
	// walker gives nil for a type that the library takes as it is, or that cannot be walked.
	walker func() *walker
	// root and what follows it may be called once schema has succeeded.
	root   func() *node
	layout func() *layout
	// hasLogicalBytes says that plain JSON spells some value otherwise than the library does.
	hasLogicalBytes func() bool
	// floatBits is that of root.
	floatBits func() int
	// mayHoldUUID spares other schemas a second pass over JSON.
	mayHoldUUID bool
}

// New returns the payload of a schema, which is parsed on first use.
func New[T any](encoding Encoding, schema string) *Payload[T] {
	p := &Payload[T]{
		text: schema, encoding: encoding, mayHoldUUID: strings.Contains(schema, `"uuid"`),
		shape:  sync.OnceValue(func() *shape { return shapeOf(reflect.TypeFor[T](), map[reflect.Type]*shape{}) }),
		schema: sync.OnceValues(func() (*avro.Schema, error) { return avro.Parse(schema, javaNames) }),
	}
	p.walker = sync.OnceValue(func() *walker {
		if parsed, err := p.schema(); err == nil && p.shape().loose {
			return newWalker(parsed.Root(), reflect.TypeFor[T]())
		}
		return nil
	})
	p.root = sync.OnceValue(func() *node {
		parsed, _ := p.schema()
		return newNode(parsed)
	})
	p.layout = sync.OnceValue(func() *layout { return layoutOf(p.root(), map[*node]*layout{}) })
	p.hasLogicalBytes = sync.OnceValue(func() bool { return p.root().contains(isLogicalBytes, map[*node]bool{}) })
	p.floatBits = sync.OnceValue(func() int { return p.root().floatBits() })
	return p
}

var javaNames = avro.WithLaxNames(avro.JavaNaming)

// Codec returns the codec for the payload's encoding.
func (p *Payload[T]) Codec() codec.Codec[T] {
	return codec.Codec[T]{
		Migration: migration[T]{p},
		Decode: func(data []byte, v *T) error {
			err := p.decode(p.encoding, data, v)
			if err != nil && p.encoding == Binary {
				return confluent.ExplainID(err, data, func(rest []byte) bool { return p.decode(Binary, rest, new(T)) == nil })
			}
			return err
		},
		Append: func(dst []byte, v *T) ([]byte, error) {
			out, err := p.appendChecked(dst, v)
			if err != nil || p.encoding == Binary {
				return out, err
			}
			return p.append(p.encoding, out[:len(dst)], v)
		},
	}
}

// appendChecked writes the binary encoding, which is the one whose strings are checked.
func (p *Payload[T]) appendChecked(dst []byte, v *T) ([]byte, error) {
	out, err := p.append(Binary, dst, v)
	if err == nil {
		err = p.checkStrings(out[len(dst):])
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (p *Payload[T]) checkStrings(data []byte) error {
	if _, bad := p.layout().check(data); bad != nil {
		return bad
	}
	return nil
}

// JSON returns a value as [PlainJSON], which keys and filters look into.
func (p *Payload[T]) JSON(v *T) ([]byte, error) { return p.append(PlainJSON, nil, v) }

// FromJSON reads a value that a person wrote. Unlike a decoder, it refuses unknown keys.
func (p *Payload[T]) FromJSON(data []byte, v *T) error {
	return p.decode(PlainJSON, data, v, avro.RejectUnknownKeys())
}

func (p *Payload[T]) decode(encoding Encoding, data []byte, v *T, opts ...avro.Opt) error {
	err := p.fill(encoding, data, v, opts...)
	switch {
	case err != nil:
	case encoding == Binary:
		err = p.checkStrings(data)
	case p.mayHoldUUID, p.hasLogicalBytes(): // the library checks a decimal's scale only when it writes one
		_, err = p.appendChecked(nil, v)
	}
	if err != nil {
		*v = *new(T)
	}
	return err
}

func (p *Payload[T]) fill(encoding Encoding, data []byte, v *T, opts ...avro.Opt) error {
	schema, err := p.schema()
	if err != nil {
		return err
	}
	*v = *new(T)
	if encoding != Binary {
		data, err = p.prepareJSON(encoding, data)
		if err != nil {
			return err
		}
	}
	if !p.shape().loose {
		return read(schema, encoding, data, v, opts...)
	}
	if w := p.walker(); w != nil && encoding == Binary {
		if rest, ok := w.read(data, reflect.ValueOf(v).Elem(), 0); ok && len(rest) == 0 {
			return nil
		}
		*v = *new(T)
	}
	var untyped any
	if err := read(schema, encoding, data, &untyped, append(opts, avro.TaggedUnions())...); err != nil {
		return err
	}
	return p.shape().bind(reflect.ValueOf(v).Elem(), untyped)
}

// prepareJSON returns JSON as the library is to read it, and refuses a whole number that the library would round.
func (p *Payload[T]) prepareJSON(encoding Encoding, data []byte) ([]byte, error) {
	mayRound := p.floatBits() > 0 && mayChangeWhole(data, p.floatBits())
	switch {
	case encoding == JSON && p.hasLogicalBytes():
		if !mayRound {
			return data, nil
		}
		// The plain reading of logical types is wrong here, so only its verdict on numbers counts.
		_, err := fromPlain(p.root(), data)
		if e, ok := errors.AsType[*event.ValidationError](err); ok && e.Rule == rulePrecision {
			return nil, err
		}
	case mayRound || p.hasLogicalBytes():
		return fromPlain(p.root(), data)
	}
	return data, nil
}

func read(schema *avro.Schema, encoding Encoding, data []byte, v any, opts ...avro.Opt) error {
	if encoding != Binary {
		return invalid(schema.DecodeJSON(data, v, opts...))
	}
	rest, err := schema.Decode(data, v, opts...)
	if err == nil && len(rest) > 0 {
		return &event.ValidationError{Rule: "syntax", Message: "has bytes after its Avro value"}
	}
	return invalid(err)
}

func (p *Payload[T]) append(encoding Encoding, dst []byte, v *T) ([]byte, error) {
	schema, err := p.schema()
	if err != nil {
		return dst, err
	}
	var value any = v
	if shape := p.shape(); shape.loose {
		if w := p.walker(); w != nil && encoding == Binary {
			if out, ok := w.write(dst, reflect.ValueOf(v).Elem(), 0); ok {
				return out, nil
			}
		}
		value, err = shape.unbind(reflect.ValueOf(v).Elem(), 0)
		if err != nil {
			return dst, err
		}
	}
	var out []byte
	switch {
	case encoding == Binary:
		out, err = schema.AppendEncode(dst, value)
	case encoding == JSON:
		out, err = schema.AppendEncodeJSON(dst, value, avro.TaggedUnions())
	case p.hasLogicalBytes():
		out, err = schema.EncodeJSON(value, avro.TaggedUnions())
		if err == nil {
			out, err = p.root().appendPlain(dst, out)
		}
	default:
		out, err = schema.AppendEncodeJSON(dst, value)
	}
	if err != nil {
		return dst, invalid(err)
	}
	return out, nil
}

var missingField = regexp.MustCompile(`avro json: record "[\w.]+" missing required field "(\w+)"$`)

// invalid keeps the place of a failure and drops its text, which may quote the payload.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	e := &event.ValidationError{Rule: "type", Message: "does not fit its Avro schema"}
	if semantic, ok := errors.AsType[*avro.SemanticError](err); ok {
		if semantic.Field != "" {
			e.Pointer = "/" + strings.ReplaceAll(semantic.Field, ".", "/")
		}
		if semantic.AvroType != "" {
			e.Message = "is not a valid Avro " + semantic.AvroType
		}
	}
	// The library has only words for this failure. The name in them is the schema's.
	if missing := missingField.FindStringSubmatch(err.Error()); missing != nil {
		e.Pointer = e.Pointer + "/" + missing[1]
		e.Rule = "required"
		e.Message = "is missing"
	}
	if _, ok := errors.AsType[*avro.ShortBufferError](err); ok {
		e.Rule = "syntax"
		e.Message = "is cut short"
	}
	return e
}
