package types

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

const notNull = codec.Any &^ codec.Null

// conjunction describes the values, null aside, that are of one of kinds and
// satisfy the own keywords of every part. A part's type and allOf are already spent.
type conjunction struct {
	parts []*spec.Schema
	kinds codec.Kind
}

func (c conjunction) any(test func(*spec.Schema) bool) bool {
	return slices.ContainsFunc(c.parts, test)
}

// and returns the values of both.
func (c conjunction) and(o conjunction) conjunction {
	if len(c.parts) == 0 {
		return conjunction{o.parts, c.kinds & o.kinds}
	}
	parts := slices.Clone(c.parts)
	for _, part := range o.parts {
		if !slices.Contains(c.parts, part) {
			parts = append(parts, part)
		}
	}
	return conjunction{parts, c.kinds & o.kinds}
}

// facts is what is known of one schema, worked out once.
type facts struct {
	conjunction
	id int
	// own holds the schema's own keywords and whole all of them. They are filled in on demand.
	own, whole *codec.Schema
	// constrains is whether own asks anything.
	constrains bool
	// shaped is whether the schema, or one applied in its place, describes keys or items.
	shaped bool
	// wide is whether one of those lets in an integer beyond int64.
	wide bool
	// values holds at least every value that the schema accepts, or is nil where they are not listed.
	values []*source.Node
	// spent holds copies of the schema without its oneOf and without its anyOf.
	spent [2]*spec.Schema
}

// factsOf follows only the keywords that apply in place, among which there are no cycles.
func (b *Builder) factsOf(s *spec.Schema) *facts {
	if f, known := b.facts[s]; known {
		return f
	}
	f := &facts{id: len(b.facts), constrains: constrains(s), shaped: shapesObject(s) || shapesArray(s) || s.GoType != nil}
	b.facts[s] = f
	for _, p := range s.Properties {
		if p.GoName != "" && p.GoName == p.Schema.GoName && p.Schema.Name == "" {
			b.fieldNames[p.Schema] = true
		}
	}
	f.kinds = ownKinds(s)
	f.values = s.Values()
	f.wide = integerRange(s) == integerType{bits: 64, unsigned: true}
	maps.Copy(b.valueNames, s.ValueNames)
	if s.OpenEnum {
		f.values = nil
	}
	if len(f.values) == 1 {
		b.labels[f.values[0]] = s
	}
	for _, value := range f.values {
		f.wide = f.wide || value.Kind == source.Number && !fits(spec.Number(value.Text).Rat(), 64, false)
	}
	if f.constrains || b.goName(s) != "" || s.GoType != nil {
		f.parts = []*spec.Schema{s}
	}
	for _, part := range s.AllOf {
		p := b.factsOf(part)
		f.conjunction = f.and(p.conjunction)
		f.shaped = f.shaped || p.shaped
		f.wide = f.wide || p.wide
		if f.values == nil {
			f.values = p.values
		}
	}
	b.addBranches(f, s.OneOf)
	b.addBranches(f, s.AnyOf)
	return f
}

func (b *Builder) addBranches(f *facts, branches []*spec.Schema) {
	if branches == nil {
		return
	}
	var kinds codec.Kind
	var values []*source.Node
	listed := true
	seen := map[*source.Node]bool{}
	for _, branch := range branches {
		p := b.factsOf(branch)
		kinds = kinds | p.kinds
		f.shaped = f.shaped || p.shaped
		f.wide = f.wide || p.wide
		listed = listed && (p.values != nil || p.kinds == 0)
		for _, value := range p.values {
			if !seen[value] {
				seen[value] = true
				values = append(values, value)
			}
		}
	}
	f.kinds &= kinds
	if listed && f.values == nil {
		f.values = values
	}
}

func shapesObject(s *spec.Schema) bool {
	return len(s.Properties) > 0 || len(s.PatternProperties) > 0 || s.AdditionalProperties != nil
}

func shapesArray(s *spec.Schema) bool { return s.Items != nil || s.Tuple != nil }

// ownKinds returns the kinds, null aside, that a schema's own keywords leave.
func ownKinds(s *spec.Schema) codec.Kind {
	if s.Never {
		return 0
	}
	kinds := notNull
	if s.Types != 0 {
		kinds &= s.Types.Kinds()
	}
	if integerRange(s).bits != 0 {
		kinds &^= codec.Fraction
	}
	if values := s.Values(); values != nil {
		var listed codec.Kind
		for _, value := range values {
			listed |= codec.KindOf(value.JSON())
		}
		kinds &= listed
	}
	return kinds
}

// groups splits kinds into those that one Go type can hold.
func groups(kinds codec.Kind) []codec.Kind {
	var found []codec.Kind
	for _, group := range []codec.Kind{codec.String, codec.Number, codec.Boolean, codec.Array, codec.Object} {
		if kinds&group != 0 {
			found = append(found, kinds&group)
		}
	}
	return found
}

func (b *Builder) conjoin(schemas ...*spec.Schema) conjunction {
	c := conjunction{kinds: notNull}
	for _, s := range schemas {
		c = c.and(b.factsOf(s).conjunction)
	}
	return c
}

// key is the same for conjunctions that give the same type.
func (b *Builder) key(c conjunction) string {
	ids := make([]int, len(c.parts))
	for i, part := range c.parts {
		ids[i] = b.factsOf(part).id
	}
	slices.Sort(ids)
	key := []byte{byte(c.kinds)}
	for _, id := range ids {
		key = append(strconv.AppendInt(key, int64(id), 36), ' ')
	}
	return string(key)
}

// namedBy returns the named schema that c amounts to, or nil.
func (b *Builder) namedBy(c conjunction, key string) *spec.Schema {
	for _, part := range c.parts {
		if f := b.factsOf(part); b.goName(part) != "" && len(f.parts) == len(c.parts) && b.key(f.conjunction) == key {
			return part
		}
	}
	return nil
}

// goName returns the name that a schema asks for its type, if any.
func (b *Builder) goName(s *spec.Schema) string {
	switch {
	case s.GoName != "" && !b.fieldNames[s]:
		return s.GoName
	case s.Name != "":
		return naming.Exported(cmp.Or(s.ShortName, s.Name))
	}
	return ""
}

// values returns the values of c, each once, if its schemas list them.
func (b *Builder) values(c conjunction) (accepted []*source.Node, listed bool) {
	var candidates []*source.Node
	var lister *codec.Schema
	for _, part := range c.parts {
		if f := b.factsOf(part); f.values != nil && (candidates == nil || len(f.values) < len(candidates)) {
			candidates = f.values
			lister = b.own(part)
		}
	}
	if candidates == nil {
		return nil, false
	}
	return b.accepted(c, candidates, lister), true
}

// accepted returns, each once, the candidates that c accepts. Lister is the part whose enum they are, or nil.
func (b *Builder) accepted(c conjunction, candidates []*source.Node, lister *codec.Schema) (accepted []*source.Node) {
	if len(candidates) == 0 {
		return nil
	}
	all := &codec.Schema{Kinds: c.kinds, Never: c.kinds == 0}
	for _, part := range c.parts {
		own := *b.own(part)
		if b.own(part) == lister {
			own.Enum = nil // to look each value up in its own list would be quadratic
		}
		all.AllOf = append(all.AllOf, &own)
	}
	seen := map[string]bool{}
	for _, value := range candidates {
		if text := canonical(value); !seen[text] && all.Validate([]byte(text)) == nil {
			seen[text] = true
			accepted = append(accepted, value)
		}
	}
	return accepted
}

// canonical returns a value as compact JSON, with one spelling for each string and each integer of ordinary size.
func canonical(value *source.Node) string {
	switch value.Kind {
	case source.String:
		return codec.Quote(value.Text)
	case source.Number:
		if n := spec.Number(value.Text).Rat(); fits(n, 64, false) || fits(n, 64, true) {
			return n.Num().String()
		}
	}
	return string(value.JSON())
}
