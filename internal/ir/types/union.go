package types

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// outline is what tells one branch from the others.
type outline struct {
	required, keys []string
	declares       map[string]bool
	// tags holds, for each key with listed scalar values, at least all that it accepts.
	tags map[string][]*source.Node
}

func (b *Builder) union(t *Type, s *split) {
	t.Kind = Union
	t.declared = true
	outlines := make([]outline, len(s.branches))
	for i, br := range s.branches {
		outlines[i] = b.outline(br.conjunction)
	}
	t.Choice = b.choice(s, outlines)
	for i, br := range s.branches {
		variant := b.variant(br, t.inside(b.variantName(s, i, outlines, t.Choice.Tag), "a variant"))
		t.Variants = append(t.Variants, variant)
		b.addTagChoice(t, s, i)
		// A variant is checked against its branch when it is written, but one that holds any kind may hold null.
		t.Overlaps = t.Overlaps || !s.anyOf && t.Choice.Branches[i].Schema != nil || br.kinds == notNull
	}
}

// ApartByKeys reports whether every other branch of a union requires a key that a variant does not
// declare. Only its undeclared keys can then make it match two.
func (t *Type) ApartByKeys(variant *Type) bool {
	if variant.Kind != Struct || variant.Loose || variant.Import != "" {
		return false
	}
	undeclared := func(key string) bool { return variant.Field(key) == nil }
	matching := 0
	for _, branch := range t.Choice.Branches {
		if branch.Kinds&codec.Object != 0 && !slices.ContainsFunc(branch.Required, undeclared) {
			matching++
		}
	}
	own := t.Choice.Branches[slices.Index(t.Variants, variant)]
	return matching == 1 && !slices.ContainsFunc(own.Required, undeclared)
}

func (b *Builder) variant(br branch, h hint) *Type {
	var t *Type
	if br.schema == nil && len(groups(br.kinds)) > 1 {
		t = b.raw(br.conjunction, h)
	} else {
		t = b.build(br.conjunction, h)
	}
	if t.hint == h && br.schema != nil {
		t.Doc = describe(br.schema)
	}
	if t.definable() && t.Import == "" {
		return t.declaredAs(h)
	}
	return &Type{Kind: Box, Elem: t, JSONKinds: t.JSONKinds, declared: true, hint: h}
}

var kindWords = map[codec.Kind]string{
	codec.String: "String", codec.Integer: "Integer", codec.Fraction: "Number", codec.Number: "Number",
	codec.Boolean: "Boolean", codec.Array: "List", codec.Object: "Object",
}

// variantName prefers what does not move when branches are added or reordered.
func (b *Builder) variantName(s *split, i int, outlines []outline, tag string) string {
	br := s.branches[i]
	tags := outlines[i].tags[tag]
	if br.schema != nil {
		if name := firstOf([]*spec.Schema{br.schema}, b.goName); name != "" && len(br.schema.AllOf) <= 1 || b.goName(br.schema) != "" {
			return name
		}
		if title := naming.Suffix(br.schema.Title); title != "" && len(title) <= 40 {
			return title
		}
		if br.kinds == codec.String && br.schema.Format != "" {
			return naming.Suffix(br.schema.Format)
		}
	}
	if len(tags) == 1 && naming.Suffix(tags[0].Text) != "" {
		return naming.Suffix(tags[0].Text)
	}
	word, simple := kindWords[br.kinds]
	alike := 0
	for _, other := range s.branches {
		alike += boolInt(other.kinds == br.kinds)
	}
	switch {
	case alike > 1:
		return cmp.Or(naming.Suffix(ownKey(outlines, i)), "Option"+strconv.Itoa(i+1))
	case simple:
		return word
	}
	return "Other"
}

// ownKey returns a key that only branch i declares, a required one if it can, or "".
func ownKey(outlines []outline, i int) string {
	for _, key := range slices.Concat(outlines[i].required, outlines[i].keys) {
		declares := func(o outline) bool { return o.declares[key] }
		if !slices.ContainsFunc(outlines[:i], declares) && !slices.ContainsFunc(outlines[i+1:], declares) {
			return key
		}
	}
	return ""
}

func (b *Builder) outline(c conjunction) outline {
	o := outline{declares: map[string]bool{}, tags: map[string][]*source.Node{}}
	if c.kinds&codec.Object == 0 {
		return o
	}
	for _, m := range b.members(c) {
		o.keys = append(o.keys, m.key)
		o.declares[m.key] = true
		if m.required {
			o.required = append(o.required, m.key)
		}
		values, _ := b.values(b.conjoin(m.schemas...))
		if len(values) > 0 && !slices.ContainsFunc(values, unfitForTag) && !b.acceptsNull(m.schemas) {
			o.tags[m.key] = values
		}
	}
	return o
}

// unfitForTag reports whether a value may have more than one canonical text.
func unfitForTag(value *source.Node) bool {
	return value.Kind != source.String && value.Kind != source.Bool &&
		(value.Kind != source.Number || !fits(spec.Number(value.Text).Rat(), 64, false))
}

// choice describes the branches to the runtime, with schemas only for those that kinds and a tag do not set apart.
func (b *Builder) choice(s *split, outlines []outline) *codec.Union {
	u := &codec.Union{AnyOf: s.anyOf}
	var objects []outline
	var once, twice codec.Kind
	for i, br := range s.branches {
		if br.tagOnly {
			continue
		}
		if br.kinds&codec.Object != 0 {
			objects = append(objects, outlines[i])
		}
		once, twice = once|br.kinds, twice|once&br.kinds
	}
	if len(objects) > 1 {
		u.Tag, u.Apart = bestTag(objects)
		if u.Apart {
			twice &^= codec.Object
		}
	}
	for i, br := range s.branches {
		if br.tagOnly {
			u.Branches = append(u.Branches, codec.Branch{NameOnly: true})
			continue
		}
		choice := codec.Branch{Kinds: br.kinds}
		if u.Tag != "" {
			choice.Tags = canonicals(outlines[i].tags[u.Tag])
		}
		if twice != 0 {
			choice.Required = outlines[i].required
		}
		if br.kinds&twice != 0 {
			choice.Schema = b.whole(br.schema)
		}
		if br.kinds&twice&codec.Object != 0 && s.anyOf {
			choice.Keys = outlines[i].keys
		}
		u.Branches = append(u.Branches, choice)
	}
	discriminate(u, s)
	return u
}

func canonicals(values []*source.Node) (texts []string) {
	for _, value := range values {
		texts = append(texts, canonical(value))
	}
	return texts
}

// bestTag returns the key that singles out the most branches, and whether it always singles out one.
func bestTag(outlines []outline) (tag string, apart bool) {
	type tally struct {
		users          map[string]int // by value
		single, always int
	}
	tallies := map[string]*tally{}
	for _, o := range outlines {
		for key, values := range o.tags {
			if tallies[key] == nil {
				tallies[key] = &tally{users: map[string]int{}}
			}
			for _, text := range canonicals(values) {
				tallies[key].users[text]++
			}
		}
	}
	for _, o := range outlines {
		for key, values := range o.tags {
			if t := tallies[key]; !slices.ContainsFunc(canonicals(values), func(text string) bool { return t.users[text] > 1 }) {
				t.single++
				t.always += boolInt(slices.Contains(o.required, key))
			}
		}
	}
	best := 0
	for key, t := range tallies {
		if score := t.single + t.always; key != "" && (score > best || score == best && key < tag) {
			tag = key
			best = score
		}
	}
	return tag, best == 2*len(outlines)
}
