package check

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// Headers and parameters travel as text. So a sender's schema is first rewritten as the receiver sees its values:
// with the receiver's spelling of each name, and as strings where the receiver reads strings.

func findField(fields *wire.Fields, name string) (generated.Field, bool) {
	i := slices.IndexFunc(fields.Fields, func(f generated.Field) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(fields.Fields, func(f generated.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if i < 0 {
		return generated.Field{Name: name, JSON: fields.OtherJSON}, false
	}
	return fields.Fields[i], true
}

func text(value string) *source.Node { return &source.Node{Kind: source.String, Text: value} }

// textOf returns a value as it travels.
func textOf(n *source.Node) string {
	if n.Is(source.String) {
		return n.Text
	}
	return string(n.JSON())
}

// asRead returns the schema of the values that a receiver finds in a field.
func asRead(s *spec.Schema, written, read generated.Field) *spec.Schema {
	types := s.PossibleTypes() &^ spec.TypeNull // a null is left out
	if written.JSON == read.JSON {
		return &spec.Schema{Pos: s.Pos, Types: types, AllOf: []*spec.Schema{s}}
	}
	seen := &spec.Schema{Pos: s.Pos}
	for _, part := range s.Parts() {
		for _, value := range part.Values() {
			converted := text(textOf(value))
			if read.JSON && json.Valid([]byte(converted.Text)) {
				converted = parse([]byte(converted.Text))
			}
			if !value.Is(source.Null) && converted != nil {
				seen.Enum = append(seen.Enum, converted)
			}
		}
		if seen.Enum != nil {
			return seen
		}
	}
	seen.Types = spec.TypeString
	switch {
	case read.JSON:
		seen.AllOf = []*spec.Schema{s}
	case types == spec.TypeBoolean:
		seen.Enum = []*source.Node{text("true"), text("false")}
	case types == spec.TypeInteger:
		seen.Pattern = `^(?:[1-9][0-9]*|0|-[1-9][0-9]*)$`
		seen.MinLength = new(1)
	default:
		seen.MinLength = new(1)
	}
	return seen
}

// fieldsCheck returns the check that a consumer makes of named values.
func fieldsCheck(fields *wire.Fields, compile func(*spec.Schema) (*oracle.Validator, error)) func(provider.Headers) error {
	if fields == nil {
		return func(provider.Headers) error { return nil }
	}
	compiled := sync.OnceValues(func() (*oracle.Validator, error) { return compile(fields.Schema) })
	validate := func(object []byte, _ *struct{}) error {
		validator, err := compiled()
		if err != nil {
			return err
		}
		return validator.Validate(object)
	}
	runtime := &generated.Fields[struct{}]{Codec: codec.Codec[struct{}]{Decode: validate}, Fields: fields.Fields, OtherJSON: fields.OtherJSON}
	return runtime.Check
}

func namedValues(object []byte) provider.Headers {
	var values provider.Headers
	for _, m := range parse(object).Entries() {
		if !m.Value.Is(source.Null) {
			values = append(values, provider.Header{Name: m.Key, Value: textOf(m.Value)})
		}
	}
	return values
}
