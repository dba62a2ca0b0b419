package types

import (
	"reflect"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// integerType is the range of a Go integer type.
type integerType struct {
	bits     int
	unsigned bool
}

// integerRange returns the Go type that a schema's numbers must fit, which has no bits if there is none.
func integerRange(s *spec.Schema) integerType {
	bits, unsigned := s.IntegerSize()
	return integerType{bits, unsigned}
}

// constrains reports whether a schema has a keyword that validates or decides its Go type, besides type, nullable and allOf.
func constrains(s *spec.Schema) bool {
	own := translate(s, func(*spec.Schema) *codec.Schema { return &codec.Schema{} }, func(string) codec.Pattern { return &Pattern{} })
	return !isEmpty(own) || s.IsDecimal() || s.KnownValues != nil
}

// isEmpty reports whether a schema accepts every value.
func isEmpty(r codec.Schema) bool {
	r.Shared = false
	r.Nullable = false
	return reflect.ValueOf(r).IsZero()
}

// translate returns a schema's own keywords in the runtime's form. It is the one place that lists them all.
func translate(s *spec.Schema, sub func(*spec.Schema) *codec.Schema, compile func(string) codec.Pattern) codec.Schema {
	child := func(s *spec.Schema) *codec.Schema {
		if s == nil {
			return nil
		}
		return sub(s)
	}
	children := func(schemas []*spec.Schema) (all []*codec.Schema) {
		for _, s := range schemas {
			all = append(all, sub(s))
		}
		return all
	}
	size := integerRange(s)
	oneOf, anyOf := s.PlainUnions()
	r := codec.Schema{
		Bits: size.bits, Unsigned: size.unsigned, Float: size.bits == 0 && s.Types.Has(spec.TypeNumber) && !s.IsDecimal(),
		Format: s.AssertedFormat(), OpenEnum: s.OpenEnum,
		MultipleOf: string(s.MultipleOf),
		Minimum:    string(s.Minimum), ExclusiveMinimum: string(s.ExclusiveMinimum),
		Maximum: string(s.Maximum), ExclusiveMaximum: string(s.ExclusiveMaximum),
		MinLength: valueOr(s.MinLength, 0), MaxLength: s.MaxLength,
		Tuple: children(s.Tuple), Items: child(s.Items), UniqueItems: s.UniqueItems,
		MinItems: valueOr(s.MinItems, 0), MaxItems: s.MaxItems,
		AdditionalProperties: child(s.AdditionalProperties), PropertyNames: child(s.PropertyNames),
		MinProperties: valueOr(s.MinProperties, 0), MaxProperties: s.MaxProperties,
		Variants: variantRules(s, sub),
		AnyOf:    children(anyOf), Not: child(s.Not), If: child(s.If), Then: child(s.Then), Else: child(s.Else),
	}
	for _, value := range s.Values() {
		r.Enum = append(r.Enum, canonical(value))
	}
	if s.Const != nil && s.Enum != nil {
		r.AllOf = children([]*spec.Schema{{Enum: s.Enum}})
	}
	if s.Pattern != "" {
		r.Pattern = compile(s.Pattern)
	}
	if s.Contains != nil {
		r.Contains = sub(s.Contains)
		r.MinContains = valueOr(s.MinContains, 1)
		r.MaxContains = s.MaxContains
	}
	if len(s.Required) > 0 {
		r.Required = s.Required
	}
	for _, p := range s.Properties {
		if r.Properties == nil {
			r.Properties = map[string]*codec.Schema{}
		}
		r.Properties[p.Name] = sub(p.Schema)
	}
	for _, p := range s.PatternProperties {
		r.PatternProperties = append(r.PatternProperties, codec.PatternProperty{Pattern: compile(p.Pattern), Schema: sub(p.Schema)})
	}
	for _, d := range s.Dependencies {
		r.Dependencies = append(r.Dependencies, codec.Dependency{Key: d.Name, Required: d.Required, Schema: child(d.Schema)})
	}
	if oneOf != nil {
		r.OneOf = &codec.Union{}
		for _, branch := range oneOf {
			r.OneOf.Branches = append(r.OneOf.Branches, codec.Branch{Schema: sub(branch)})
		}
	}
	return r
}

func valueOr(n *int, fallback int) int {
	if n == nil {
		return fallback
	}
	return *n
}

// own returns the keywords of a part of a conjunction.
func (b *Builder) own(s *spec.Schema) *codec.Schema {
	b.whole(s)
	return b.factsOf(s).own
}

// whole returns a schema in the runtime's form, which the generator also runs on defaults, enums and null.
func (b *Builder) whole(s *spec.Schema) *codec.Schema {
	f := b.factsOf(s)
	if f.whole != nil {
		return f.whole
	}
	f.whole = &codec.Schema{}
	own := translate(s, b.whole, func(source string) codec.Pattern { return b.pattern(source, s) })
	f.own = &own

	whole := own
	whole.Never = s.Never
	whole.Nullable = s.Nullable
	whole.Kinds = s.Types.Kinds()
	whole.Shared = true
	whole.AllOf = slices.Clone(own.AllOf)
	for _, part := range s.AllOf {
		whole.AllOf = append(whole.AllOf, b.whole(part))
	}
	*f.whole = whole
	return f.whole
}

func (b *Builder) accepts(schemas []*spec.Schema, text string) bool {
	return !slices.ContainsFunc(schemas, func(s *spec.Schema) bool { return b.whole(s).Validate([]byte(text)) != nil })
}

func (b *Builder) acceptsNull(schemas []*spec.Schema) bool {
	refuses := func(s *spec.Schema) bool { return !s.Nullable && s.Types != 0 && !s.Types.Has(spec.TypeNull) }
	return !slices.ContainsFunc(schemas, refuses) && b.accepts(schemas, "null")
}

// rest returns what is left of c's keywords, or nil. It offers a copy of each
// part's to take, which clears those that the type checks by itself.
func (b *Builder) rest(c conjunction, take func(*codec.Schema)) *codec.Schema {
	var left []*codec.Schema
	for _, part := range c.parts {
		r := *b.own(part)
		dropIdle(&r, c.kinds)
		take(&r)
		if !isEmpty(r) {
			left = append(left, &r)
		}
	}
	switch len(left) {
	case 0:
		return nil
	case 1:
		return left[0]
	}
	return &codec.Schema{AllOf: left}
}

// dropIdle clears the keywords that speak only of kinds which cannot occur.
func dropIdle(r *codec.Schema, kinds codec.Kind) {
	if kinds&codec.Number == 0 {
		r.Bits = 0
		r.Unsigned = false
		r.Float = false
		r.MultipleOf = ""
		r.Minimum = ""
		r.Maximum = ""
		r.ExclusiveMinimum = ""
		r.ExclusiveMaximum = ""
	}
	if kinds&codec.String == 0 {
		r.MinLength = 0
		r.MaxLength = nil
		r.Pattern = nil
		r.Format = ""
	}
	if kinds&codec.Array == 0 {
		r.Tuple = nil
		r.Items = nil
		r.MinItems = 0
		r.MaxItems = nil
		r.UniqueItems = false
		r.Contains = nil
		r.MinContains = 0
		r.MaxContains = nil
	}
	if kinds&codec.Object == 0 {
		r.Properties = nil
		r.PatternProperties = nil
		r.AdditionalProperties = nil
		r.PropertyNames = nil
		r.Required = nil
		r.MinProperties = 0
		r.MaxProperties = nil
		r.Dependencies = nil
	}
}
