package sample

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// rules are the schemas whose own keywords a value is to follow, once every union is decided.
type rules []*spec.Schema

// decide picks a branch of each union and each condition of the schemas.
func (d *drawer) decide(schemas []*spec.Schema) rules {
	var r rules
	for pending := slices.Clone(schemas); len(pending) > 0; {
		s := pending[0]
		pending = pending[1:]
		if s == nil || slices.Contains(r, s) {
			continue
		}
		r = append(r, s)
		pending = append(pending, s.AllOf...)
		if variants := s.Variants(); len(variants) > 0 {
			pending = append(pending, tagged(s.Discriminator.Property, pick(d, variants...))...)
		}
		oneOf, anyOf := s.PlainUnions()
		for _, branches := range [][]*spec.Schema{oneOf, anyOf} {
			if len(branches) > 0 {
				pending = append(pending, pick(d, branches...))
			}
		}
		if s.If != nil {
			pending = append(pending, pick(d, []*spec.Schema{s.If, s.Then}, []*spec.Schema{s.Else})...)
		}
	}
	return r
}

// tagged returns a variant, and a schema that asks for its tag.
func tagged(property string, v spec.Variant) []*spec.Schema {
	if len(v.Tags) == 0 {
		return []*spec.Schema{v.Schema}
	}
	tag := &spec.Property{Name: property, Schema: &spec.Schema{Const: text(v.Tags[0])}}
	return []*spec.Schema{{Properties: []*spec.Property{tag}, Required: []string{property}}, v.Schema}
}

// value draws a value of all the schemas, for the property called name.
func (d *drawer) value(name string, depth int, schemas ...*spec.Schema) *source.Node {
	if d.exhausted(depth) {
		return null()
	}
	r := d.decide(schemas)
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
		return d.number(r, false)
	case spec.TypeInteger:
		return d.number(r, true)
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
	if allowed.Has(spec.TypeNull) && depth >= fullDepth {
		return spec.TypeNull
	}
	types := slices.DeleteFunc(slices.Clone(typesByPreference), func(t spec.Types) bool { return !allowed.Has(t) })
	if len(types) == 0 {
		return spec.TypeNull
	}
	return pick(d, types...)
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

func propertyLimits(s *spec.Schema) (least, most *int) { return s.MinProperties, s.MaxProperties }

func itemLimits(s *spec.Schema) (least, most *int) { return s.MinItems, s.MaxItems }

func (d *drawer) object(r rules, depth int) *source.Node {
	keys := d.keys(r, depth)
	for _, s := range r {
		for _, dependency := range s.Dependencies {
			if slices.Contains(keys, dependency.Name) {
				r = slices.Concat(r, d.decide([]*spec.Schema{dependency.Schema}))
				keys = append(keys, dependency.Required...)
			}
		}
	}
	for _, s := range r {
		keys = append(keys, s.Required...)
	}
	var members []source.Member
	seen := map[string]bool{}
	for _, key := range keys {
		if !seen[key] {
			seen[key] = true
			members = append(members, source.Member{Key: key, Value: d.value(key, depth+1, r.schemasOf(key)...)})
		}
	}
	return source.NewObject(diag.Pos{}, members)
}

// keys picks the declared keys that an object has, in the document's order, and makes up those of a map.
func (d *drawer) keys(r rules, depth int) []string {
	var keys, left []string
	for _, s := range r {
		for _, p := range s.Properties {
			required := slices.ContainsFunc(r, func(s *spec.Schema) bool { return slices.Contains(s.Required, p.Name) })
			switch {
			case slices.Contains(keys, p.Name), slices.ContainsFunc(r.schemasOf(p.Name), isNever):
			case required || d.includes(depth):
				keys = append(keys, p.Name)
			default:
				left = append(left, p.Name)
			}
		}
	}
	count := len(keys)
	if count+len(left) == 0 && !slices.ContainsFunc(r.schemasOf(""), isNever) {
		count = d.length(depth)
	}
	count = r.within(count, propertyLimits)
	for len(left) > 0 && len(keys) < count {
		keys = append(keys, left[0])
		left = left[1:]
	}
	for len(keys) < count {
		keys = append(keys, d.newKey(r, len(keys)))
	}
	return keys[:count]
}

func isNever(s *spec.Schema) bool { return s.Never }

func (d *drawer) newKey(r rules, index int) string {
	for _, s := range r {
		if len(s.PatternProperties) > 0 {
			return d.matching(pick(d, s.PatternProperties...).Pattern)
		}
		if s.PropertyNames != nil {
			return d.value("key", 0, s.PropertyNames, &spec.Schema{Types: spec.TypeString}).Str()
		}
	}
	return "key" + strconv.Itoa(index+1)
}

// schemasOf returns the schemas that apply to the value of a key.
func (r rules) schemasOf(key string) (schemas []*spec.Schema) {
	for _, s := range r {
		before := len(schemas)
		if p := s.Property(key); p != nil {
			schemas = append(schemas, p.Schema)
		}
		for _, p := range s.PatternProperties {
			if matches(p.Pattern, key) {
				schemas = append(schemas, p.Schema)
			}
		}
		if len(schemas) == before && s.AdditionalProperties != nil {
			schemas = append(schemas, s.AdditionalProperties)
		}
	}
	return schemas
}

func (d *drawer) array(name string, r rules, depth int) *source.Node {
	length := d.length(depth)
	for _, s := range r {
		length = max(length, len(s.Tuple), containsNeeded(s))
		if s.Items != nil && s.Items.Never {
			length = len(s.Tuple)
		}
	}
	list := &source.Node{Kind: source.Array}
	for i := range r.within(length, itemLimits) {
		list.Items = append(list.Items, d.value(name, depth+1, r.schemasAt(i)...))
	}
	return list
}

// schemasAt returns the schemas that an element is to follow.
func (r rules) schemasAt(index int) (schemas []*spec.Schema) {
	for _, s := range r {
		if index < len(s.Tuple) {
			schemas = append(schemas, s.Tuple[index])
		} else {
			schemas = append(schemas, s.Items)
		}
		if index < containsNeeded(s) {
			schemas = append(schemas, s.Contains)
		}
	}
	return schemas
}

func containsNeeded(s *spec.Schema) int {
	switch {
	case s.Contains == nil:
		return 0
	case s.MinContains != nil:
		return *s.MinContains
	}
	return 1
}
