package types

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec"
)

func TestPassingKinds(t *testing.T) {
	text := &codec.Schema{Kinds: codec.String}
	long := &codec.Schema{MinLength: 3}
	for name, c := range map[string]struct {
		schema codec.Schema
		want   codec.Kind
	}{
		"not a type":          {codec.Schema{Not: text}, codec.Any &^ codec.String},
		"not a nullable type": {codec.Schema{Not: &codec.Schema{Kinds: codec.String, Nullable: true}}, codec.Any &^ (codec.String | codec.Null)},
		"not a rule":          {codec.Schema{Not: long}, 0},
		"a rule of one kind":  {codec.Schema{Kinds: codec.String | codec.Number, Minimum: "0"}, codec.String},
		"an enum":             {codec.Schema{Enum: []string{"1"}, Nullable: true}, codec.Null},
		"allOf":               {codec.Schema{AllOf: []*codec.Schema{long, {Required: []string{"a"}}}}, codec.Any &^ (codec.String | codec.Object)},
		"anyOf":               {codec.Schema{AnyOf: []*codec.Schema{text, {Kinds: codec.Array, MinItems: 1}}}, codec.String},
		"oneOf":               {codec.Schema{OneOf: &codec.Union{Branches: []codec.Branch{{Schema: text}, {Schema: text}}}}, 0},
		"if":                  {codec.Schema{If: text, Then: long}, 0},
		"false":               {codec.Schema{Never: true}, 0},
	} {
		if got := passingKinds(&c.schema, passDepth); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
