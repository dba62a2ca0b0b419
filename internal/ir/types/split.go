package types

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// split is a conjunction as alternatives, each of which carries all that stood beside the union.
type split struct {
	anyOf bool
	// discriminator is the key whose value selects a branch by its tags, or is refused if it is excluded. It may be empty.
	discriminator string
	excluded      []string
	branches      []branch
}

type branch struct {
	conjunction
	// schema is the branch as written. It is nil in a split by kind.
	schema *spec.Schema
	// tags name the branch to a discriminator. With tagOnly, nothing else selects it.
	tags    []string
	tagOnly bool
}

// single reports whether the split leaves nothing to choose or to refuse.
func (s *split) single() bool { return len(s.branches) == 1 && len(s.excluded) == 0 }

// maxCombinations is the most variants that several unions over one value may multiply into.
const maxCombinations = 32

// split returns the oneOf or anyOf of c that is best made a sum type, or nil if they all are mere constraints.
func (b *Builder) split(c conjunction) *split {
	var first *split
	combinations := 1
	for _, part := range c.parts {
		for _, s := range []*split{b.splitByTag(c, part), b.splitAt(c, part, false), b.splitAt(c, part, true)} {
			switch {
			case s == nil:
			case s.single():
				return s
			case b.givesTypes(s, c.kinds):
				if first == nil {
					first = s
				} else if combinations*len(s.branches) > maxCombinations {
					return nil
				}
				combinations *= len(s.branches)
			}
		}
	}
	return first
}

// splitAt spreads c over the branches of one of its parts, leaving out those that can accept nothing but null.
func (b *Builder) splitAt(c conjunction, owner *spec.Schema, anyOf bool) *split {
	schemas, others := owner.PlainUnions()
	if anyOf {
		schemas = others
	}
	if schemas == nil {
		return nil
	}
	base := b.replacing(c, owner, b.spent(owner, anyOf))
	s := &split{anyOf: anyOf}
	for _, schema := range schemas {
		if both := base.and(b.conjoin(schema)); both.kinds != 0 {
			s.branches = append(s.branches, branch{conjunction: both, schema: schema})
		}
	}
	if len(s.branches) == 0 {
		return nil
	}
	return s
}

// replacing returns the parts of c that ask anything, with another schema in place of one of them.
func (b *Builder) replacing(c conjunction, old, with *spec.Schema) conjunction {
	base := conjunction{kinds: c.kinds}
	for _, part := range c.parts {
		if part == old {
			part = with
		}
		if b.factsOf(part).constrains && !slices.Contains(base.parts, part) {
			base.parts = append(base.parts, part)
		}
	}
	return base
}

// spent returns the own keywords of a schema without one of its unions.
func (b *Builder) spent(s *spec.Schema, anyOf bool) *spec.Schema {
	slot := &b.factsOf(s).spent[boolInt(anyOf)]
	if *slot == nil {
		rest := *s
		rest.Name = ""
		rest.GoName = ""
		rest.Title = ""
		rest.Description = ""
		rest.AllOf = nil
		if d := s.Discriminator; d != nil && d.Base == nil && d.AnyOf == anyOf {
			rest.Discriminator = nil
		}
		if anyOf {
			rest.AnyOf = nil
		} else {
			rest.OneOf = nil
		}
		*slot = &rest
	}
	return *slot
}

// givesTypes reports whether the branches differ in Go type: by their keys or items, or each by its kind.
func (b *Builder) givesTypes(s *split, kinds codec.Kind) bool {
	if kinds&(codec.Array|codec.Object) != 0 && slices.ContainsFunc(s.branches, func(br branch) bool { return b.factsOf(br.schema).shaped }) {
		return true
	}
	if slices.ContainsFunc(s.branches, func(br branch) bool { return br.tagOnly }) {
		return true
	}
	var seen codec.Kind
	for _, br := range s.branches {
		if seen&br.kinds != 0 {
			return false
		}
		seen |= br.kinds
	}
	return len(groups(kinds)) > 1
}

// splitByKind makes a branch for each kind of c. A schema that only describes
// items, and so takes any other kind too, gets a single branch for all of those.
func (b *Builder) splitByKind(c conjunction) *split {
	kinds := groups(c.kinds)
	if c.kinds == notNull && c.any(shapesArray) {
		kinds = []codec.Kind{codec.Array, notNull &^ codec.Array}
	}
	s := &split{}
	for _, kind := range kinds {
		s.branches = append(s.branches, branch{conjunction: conjunction{c.parts, kind}})
	}
	return s
}
