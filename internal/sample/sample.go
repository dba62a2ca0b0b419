// Package sample makes valid values of schemas and messages: varied ones from a seed, and short ones for examples.
//
// A value is drawn to follow the schema for the most part, and is returned only once the validator has accepted it.
package sample

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// attempts is how many values are drawn before a source says that it found none.
const attempts = 60

// Source gives values of one schema, as JSON. That of an Avro or Protobuf value is its JSON view, which
// [foreign.Payload.Dynamic] encodes, and that of a body of text is a string. It is safe for concurrent use.
type Source struct {
	draw     func(*drawer) *source.Node
	validate func(value []byte) error
	// examples are the document's own. They may be invalid.
	examples []*source.Node
	checker  checker
}

// OfSchema returns the source of a JSON schema, such as that of a payload, of headers or of parameters.
func OfSchema(s *spec.Schema) *Source {
	validator, err := oracle.Compile(s)
	if err != nil {
		return &Source{draw: drawNull, validate: func([]byte) error { return err }}
	}
	return &Source{
		draw:     func(d *drawer) *source.Node { return d.value("", 0, s) },
		validate: validator.Validate,
	}
}

// OfForeign returns the source of an Avro or Protobuf payload or key.
func OfForeign(p *foreign.Payload) *Source {
	if p.JSONSchema != nil {
		return OfSchema(p.JSONSchema)
	}
	encode := p.Dynamic().Codec.Append
	s := &Source{validate: func(value []byte) error {
		_, err := encode(nil, (*json.RawMessage)(&value))
		return err
	}}
	if p.Avro != nil {
		s.draw = func(d *drawer) *source.Node { return d.avro("", 0, p.Avro.Root) }
	} else {
		s.draw = func(d *drawer) *source.Node { return d.protobufMessage(0, p.Protobuf.Message) }
	}
	return s
}

// ofAvroKey returns the source of a Kafka key, whose values are in Avro's own JSON.
func ofAvroKey(p *foreign.Payload) *Source {
	format, _ := p.DynamicKey()
	return &Source{
		draw: func(d *drawer) *source.Node {
			d.avroJSON = true
			return d.avro("id", 0, p.Avro.Root)
		},
		validate: func(value []byte) error {
			_, err := format.EncodeKey(string(value))
			return err
		},
	}
}

// OfMessage returns the source of a message's payload, or nil if it has none.
func OfMessage(m *wire.Message) *Source {
	var s *Source
	switch m.Form {
	case spec.FormNone:
		return nil
	case spec.FormJSON, spec.FormPlain:
		s = OfSchema(m.Schema)
	case spec.FormForeign:
		s = OfForeign(m.Foreign)
	default:
		s = OfSchema(&spec.Schema{Types: spec.TypeString})
	}
	for _, example := range m.Source.Examples {
		if example.Payload != nil {
			s.examples = append(s.examples, example.Payload)
		}
	}
	return s
}

// Validate returns nil if the schema accepts the value.
func (s *Source) Validate(value []byte) error { return s.validate(value) }

// Draw returns a valid value, which is always the same for a seed. It reports false if it found none.
func (s *Source) Draw(seed uint64) ([]byte, bool) {
	value, err := s.find(rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return nil, false
	}
	return value.JSON(), true
}

// Example returns a short valid value for people to read: the document's own example, if that is valid.
// It reports false if it found none.
func (s *Source) Example() ([]byte, bool) {
	for _, example := range s.examples {
		if value := example.JSON(); s.validate(value) == nil {
			return value, true
		}
	}
	d := &drawer{random: rand.New(rand.NewPCG(0, 0)), checker: &s.checker, plain: true}
	if value := s.draw(d).JSON(); s.validate(value) == nil {
		return value, true
	}
	return s.Draw(0)
}

// Least returns the example without all that is optional. It reports false if that is not valid.
func (s *Source) Least() ([]byte, bool) {
	d := &drawer{random: rand.New(rand.NewPCG(0, 0)), checker: &s.checker, plain: true, least: true}
	value := s.draw(d).JSON()
	return value, s.validate(value) == nil
}

// find returns a valid value, which is now and then one of the document's examples. The error is the validator's last.
func (s *Source) find(random *rand.Rand) (*source.Node, error) {
	const oneIn = 10
	if len(s.examples) > 0 && random.IntN(oneIn) == 0 {
		if example := s.examples[random.IntN(len(s.examples))]; s.validate(example.JSON()) == nil {
			return example, nil
		}
	}
	d := &drawer{random: random, checker: &s.checker}
	var err error
	cutOff := 0
	for attempt := 0; attempt < attempts && cutOff < 3; attempt++ {
		d.sparse = attempt >= attempts/3 || cutOff > 0 // what is left out cannot be wrong
		d.values = 0
		value := s.draw(d)
		if err = s.validate(value.JSON()); err == nil {
			return value, nil
		}
		if d.values > maxValues {
			cutOff++ // such a draw is slow, and the next is likely to end the same way
		}
	}
	for _, example := range s.examples {
		if s.validate(example.JSON()) == nil {
			return example, nil
		}
	}
	return nil, err
}

const (
	// Past either limit, a value gets only what it must have.
	fullDepth  = 4
	fullValues = 200
	// Past either of these it is cut off, since a schema may require itself.
	maxDepth  = 32
	maxValues = 20_000
)

// drawer draws one value at a time.
type drawer struct {
	random *rand.Rand
	// plain takes the first of every choice, and sparse leaves out all that is optional.
	plain, sparse bool
	// least leaves out the same, but unlike sparse still takes the values and types that a schema suggests.
	least bool
	// checker may be nil.
	checker *checker
	// avoid holds the characters that a text should not have.
	avoid string
	// avroJSON writes a union as Avro's own JSON does, under the name of its branch.
	avroJSON bool
	// values counts those drawn so far.
	values int
}

// choose returns a number below n.
func (d *drawer) choose(n int) int {
	if d.plain || n <= 1 {
		return 0
	}
	return d.random.IntN(n)
}

func pick[T any](d *drawer, from ...T) T { return from[d.choose(len(from))] }

// hasRoom reports whether a value at that depth may have what is optional.
func (d *drawer) hasRoom(depth int) bool {
	return !d.sparse && !d.least && depth < fullDepth && d.values < fullValues
}

// includes decides on one optional part.
func (d *drawer) includes(depth int) bool { return d.hasRoom(depth) && d.choose(4) < 3 }

// length decides how long a list or a map is.
func (d *drawer) length(depth int) int {
	if !d.hasRoom(depth) {
		return 0
	}
	return pick(d, 1, 0, 2, 3)
}

// exhausted counts a value, and reports whether it is one too many.
func (d *drawer) exhausted(depth int) bool {
	d.values++
	return depth > maxDepth || d.values > maxValues
}

func drawNull(*drawer) *source.Node { return null() }

func null() *source.Node { return &source.Node{Kind: source.Null} }

func text(s string) *source.Node { return &source.Node{Kind: source.String, Text: s} }

func number(digits string) *source.Node { return &source.Node{Kind: source.Number, Text: digits} }

func (d *drawer) boolean() *source.Node {
	return &source.Node{Kind: source.Bool, Text: pick(d, "true", "false")}
}
