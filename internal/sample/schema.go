package sample

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// rules are the schemas whose own keywords a value is to follow, once every union is decided.
type rules []*spec.Schema

// decide picks a branch of each union and each condition of the schemas.
func (d *drawer) decide(schemas []*spec.Schema) rules {
	var r rules
	for pending := slices.Clone(schemas); len(pending) > 0; pending = pending[1:] {
		for _, s := range pending[0].Parts() {
			if !slices.Contains(r, s) {
				r = append(r, s)
				pending = append(pending, d.branches(s)...)
			}
		}
	}
	return r
}

// branches picks among the schema's own variants, branches and conditions.
func (d *drawer) branches(s *spec.Schema) []*spec.Schema {
	var chosen []*spec.Schema
	if variants := s.Variants(); len(variants) > 0 {
		chosen = tagged(s, pick(d, variants...))
	}
	oneOf, anyOf := s.PlainUnions()
	for _, branches := range [][]*spec.Schema{oneOf, anyOf} {
		if len(branches) > 0 {
			chosen = append(chosen, pick(d, branches...))
		}
	}
	if s.If != nil {
		chosen = append(chosen, pick(d, []*spec.Schema{s.If, s.Then}, []*spec.Schema{s.Else})...)
	}
	return chosen
}

// tagged returns a variant, and a schema that asks for its tag.
func tagged(owner *spec.Schema, v spec.Variant) []*spec.Schema {
	if len(v.Tags) == 0 {
		return []*spec.Schema{v.Schema}
	}
	property := owner.Discriminator.Property
	both := &spec.Schema{AllOf: []*spec.Schema{owner, v.Schema}}
	value := both.TagValue(spec.Tag{Property: property, Value: v.Tags[0]})
	tag := &spec.Property{Name: property, Schema: &spec.Schema{Const: value}}
	return []*spec.Schema{{Properties: []*spec.Property{tag}, Required: []string{property}}, v.Schema}
}

// value draws a value of all the schemas, for the property called name. Where following the rules is no
// proof, it asks the validator here: in a large value, some such part would be wrong on every attempt.
func (d *drawer) value(name string, depth int, schemas ...*spec.Schema) *source.Node {
	const tries = 8
	value := null()
	for range tries {
		if d.exhausted(depth) {
			break
		}
		r := d.decide(schemas)
		value = d.follow(name, depth, r)
		isSure := !slices.ContainsFunc(r, canRefuse) && !slices.Contains(r.suggested(), value) && r.allowsKind(value)
		if isSure || d.checker.accepts(schemas, value) {
			break
		}
		if apart := d.setApart(schemas, r, value); apart != nil {
			return apart
		}
	}
	return value
}

// follow draws a value by the keywords of the rules.
func (d *drawer) follow(name string, depth int, r rules) *source.Node {
	if len(r) > 0 && r[0].Nullable && (depth >= fullDepth || d.choose(8) == 7) {
		return null()
	}
	if listed := r.listed(); len(listed) > 0 {
		return pick(d, listed...)
	}
	if suggested := r.suggested(); len(suggested) > 0 && !d.sparse && d.choose(3) == 0 {
		return pick(d, suggested...)
	}
	switch d.typeOf(r, depth) {
	case spec.TypeObject:
		return d.object(r, depth)
	case spec.TypeArray:
		return d.array(name, r, depth)
	case spec.TypeString:
		return text(d.text(name, r))
	case spec.TypeNumber:
		return d.quantity(name, r, false)
	case spec.TypeInteger:
		return d.quantity(name, r, true)
	case spec.TypeBoolean:
		return d.boolean()
	}
	return null()
}

// listed returns the values that every const and enum allows.
func (r rules) listed() []*source.Node {
	var common []*source.Node
	for _, s := range r {
		values := s.Values()
		switch {
		case values == nil:
		case common == nil:
			common = slices.Clone(values)
		default:
			common = slices.DeleteFunc(common, func(a *source.Node) bool {
				return !slices.ContainsFunc(values, func(b *source.Node) bool { return slices.Equal(a.Canonical(), b.Canonical()) })
			})
		}
	}
	return common
}

// suggested returns the values that the document gives as examples and defaults.
func (r rules) suggested() (values []*source.Node) {
	for _, s := range r {
		values = slices.Concat(values, s.Examples, s.KnownValues)
		if s.Default != nil && !s.Default.Is(source.Null) {
			values = append(values, s.Default)
		}
	}
	return values
}

var typesByPreference = []spec.Types{
	spec.TypeString, spec.TypeObject, spec.TypeArray, spec.TypeNumber, spec.TypeInteger, spec.TypeBoolean, spec.TypeNull,
}

// typeOf picks a type that all rules allow. Where none names a type, their keywords suggest one.
func (d *drawer) typeOf(r rules, depth int) spec.Types {
	allowed := spec.AnyType
	for _, s := range r {
		allowed &= s.PossibleTypes()
	}
	if implied := r.impliedTypes(); allowed == spec.AnyType && implied != 0 && !d.sparse {
		allowed = implied
	}
	if allowed == spec.AnyType && !d.sparse && d.choose(8) < 7 {
		allowed = usualType(depth)
	}
	if allowed.Has(spec.TypeNull) && depth >= fullDepth {
		return spec.TypeNull
	}
	types := slices.DeleteFunc(slices.Clone(typesByPreference), func(t spec.Types) bool { return !allowed.Has(t) })
	if len(types) == 0 {
		return spec.TypeNull
	}
	return pick(d, types...)
}

// usualType is what a value mostly is whose schema says nothing.
func usualType(depth int) spec.Types {
	if depth == 0 {
		return spec.TypeObject
	}
	return spec.TypeString
}

func (r rules) impliedTypes() (types spec.Types) {
	for _, s := range r {
		switch {
		case len(s.Properties)+len(s.Required)+len(s.PatternProperties) > 0 || s.AdditionalProperties != nil:
			types |= spec.TypeObject
		case s.Items != nil || len(s.Tuple) > 0:
			types |= spec.TypeArray
		case s.Pattern != "" || s.MinLength != nil || s.MaxLength != nil || s.AssertedFormat() != "":
			types |= spec.TypeString
		case s.Minimum+s.Maximum+s.ExclusiveMinimum+s.ExclusiveMaximum+s.MultipleOf != "":
			types |= spec.TypeNumber
		}
	}
	return types
}

// within returns the number nearest to n that a pair of limits allows in every rule.
func (r rules) within(n int, limits func(*spec.Schema) (least, most *int)) int {
	for _, s := range r {
		least, most := limits(s)
		if least != nil {
			n = max(n, *least)
		}
		if most != nil {
			n = min(n, *most)
		}
	}
	return min(n, maxValues)
}
