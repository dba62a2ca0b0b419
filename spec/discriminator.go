package spec

import (
	"encoding/json"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Discriminator names the property whose value, the tag, selects one of a schema's variants.
//
// An object whose tag names a variant must meet that variant, and the schema's oneOf or anyOf is not consulted. Any
// other value is judged by draft-07 alone. A schema that inherits a discriminator and has variants gets one of its own.
type Discriminator struct {
	Pos      diag.Pos
	Property string
	// Mapping is an OpenAPI discriminator's, with the entries that it inherits.
	Mapping []Mapping
	// Variants is what [Schema.Variants] returns.
	Variants []Variant
	// Excluded lists the tags that name a relative of the variants which the schema does not offer. They are refused.
	Excluded []string
	// AnyOf says that the discriminator stands in for the schema's AnyOf. Without it or Base, it stands in for OneOf.
	AnyOf bool
	// Base is set on a parent that lists no alternatives, whose descendants are its variants. It is the parent without
	// the discriminator, and it is what the AllOf of a descendant refers to.
	Base *Schema
	// Inherited is set on such a parent if it has a parent of its own with the same discriminator.
	Inherited bool
}

// Mapping ties a value of the discriminating property to a schema.
type Mapping struct {
	Value  string
	Schema *Schema
}

// Variant is a schema that a discriminator can select.
type Variant struct {
	Schema *Schema
	// Tags are the values that name the variant, the preferred one first. No two variants share one.
	Tags []string
	// TagOnly marks a descendant that no oneOf or anyOf lists, which only its tag can select.
	TagOnly bool
}

// Tag is a discriminating property with its value.
type Tag struct{ Property, Value string }

// TagValue returns a tag as an object of s holds it: as a string, or as a number or a boolean where s takes no such string.
func (s *Schema) TagValue(tag Tag) *source.Node {
	value := &source.Node{Kind: source.String, Text: tag.Value}
	refusesText := func(part *Schema) bool {
		p := part.Property(tag.Property)
		return p != nil && !p.Schema.PossibleTypes().Has(TypeString)
	}
	if slices.ContainsFunc(s.Parts(), refusesText) {
		switch {
		case tag.Value == "true" || tag.Value == "false":
			value.Kind = source.Bool
		case json.Valid([]byte(tag.Value)) && Number(tag.Value).Rat() != nil:
			value.Kind = source.Number
		}
	}
	return value
}

// Variants returns the schemas among which the discriminator of s chooses: its branches or its Base, and then their
// descendants. It returns nil unless some tag names a variant.
func (s *Schema) Variants() []Variant {
	if s.Discriminator == nil {
		return nil
	}
	return s.Discriminator.Variants
}

// Tags returns the values of the discriminating property that name a variant.
func (d *Discriminator) Tags(variant *Schema) []string {
	i := slices.IndexFunc(d.Variants, func(v Variant) bool { return v.Schema == variant })
	if i < 0 {
		return nil
	}
	return d.Variants[i].Tags
}

// PlainUnions returns the OneOf and AnyOf of s, without the one that its discriminator stands in for.
func (s *Schema) PlainUnions() (oneOf, anyOf []*Schema) {
	switch {
	case s.Variants() == nil || s.Discriminator.Base != nil:
		return s.OneOf, s.AnyOf
	case s.Discriminator.AnyOf:
		return s.OneOf, nil
	}
	return nil, s.AnyOf
}

// descendants returns the variants of s that are not among its branches.
func (s *Schema) descendants() []*Schema {
	var found []*Schema
	for _, v := range s.Variants() {
		if v.TagOnly {
			found = append(found, v.Schema)
		}
	}
	return found
}
