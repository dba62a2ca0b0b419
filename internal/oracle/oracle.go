// Package oracle validates JSON against a schema of the model with
// santhosh-tekuri/jsonschema, and gives the verdicts that generated code gives.
//
// It departs from draft-07 where generated code does: nullable admits null, a
// discriminator selects the variant that its tag names, a number must fit
// its Go type, the formats of package format are asserted, and patterns are
// ECMA-262.
package oracle

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	schema *spec.Schema
	// sending closes the open enums.
	sending bool
	// A graph holds the state of one validation, so each goroutine borrows its own.
	// The first stays out of the pool, which would lose it and have it built again.
	first  atomic.Pointer[graph]
	graphs sync.Pool
	// patterns maps a source to its matcher, for all graphs.
	patterns sync.Map
}

// Compile prepares s, which must not change afterwards. A nil schema accepts
// any JSON. It fails only on an invalid pattern. Deep in a very large schema, Validate reports that.
func Compile(s *spec.Schema) (*Validator, error) { return compile(&Validator{schema: s}) }

// CompileForSender is [Compile] for values that are sent, which must be listed even where an enum is open.
func CompileForSender(s *spec.Schema) (*Validator, error) {
	return compile(&Validator{schema: s, sending: true})
}

func compile(v *Validator) (*Validator, error) {
	g := newGraph(v)
	if g.err != nil {
		return nil, g.err
	}
	v.graphs.New = func() any { return newGraph(v) }
	v.first.Store(g)
	return v, nil
}

// Validate returns nil if the schema accepts the JSON text, and otherwise an
// *event.ValidationError for one broken rule. The error quotes no value.
func (v *Validator) Validate(data []byte) error {
	// What no schema accepts is for the generated decoders' own reader to say.
	var raw json.RawMessage
	if err := codec.Raw.Decode(data, &raw); err != nil {
		return err
	}
	value, err := parse(raw)
	if err != nil {
		return err
	}
	g := v.first.Swap(nil)
	if g != nil {
		defer v.first.Store(g)
	} else {
		g = v.graphs.Get().(*graph)
		defer v.graphs.Put(g)
	}
	defer g.reset()
	err = g.root.Validate(value)
	if g.gaveUp != nil {
		err = g.gaveUp
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return g.explain(failure, value)
	}
	if err != nil {
		return err
	}
	return g.lostDigits()
}

// ValidateText is [Validator.Validate] for a string that is written with no quotes.
func (v *Validator) ValidateText(text []byte) error {
	quoted := codec.Codec[struct{}]{Decode: func(data []byte, _ *struct{}) error { return v.Validate(data) }}
	return codec.Plain(quoted).Decode(text, nil)
}

// parse reads well-formed JSON into the tree that jsonschema takes.
func parse(data []byte) (any, error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	var value any
	err := d.Decode(&value)
	return tame(value), err
}

func tame(value any) any {
	switch v := value.(type) {
	case json.Number:
		return tameNumber(v)
	case []any:
		for i := range v {
			v[i] = tame(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = tame(v[key])
		}
	}
	return value
}
