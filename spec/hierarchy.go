package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// hierarchy works out the variants of each discriminator from how schemas inherit through allOf.
type hierarchy struct {
	// inherited holds, for each schema, the discriminator that a parent among its parts declares.
	inherited map[*Schema]*Discriminator
	// heirs holds the descendants of each schema, in the order of the document.
	heirs map[*Schema][]*Schema
	// mapped holds the schemas that some mapping names.
	mapped map[*Schema]bool
	// bases holds the Base of each parent, and resolved the unions that have their variants.
	bases    map[*Schema]*Schema
	resolved map[*Schema]bool
}

// resolveDiscriminators gives each discriminator its variants, and reports whether the document has any.
func (l *loader) resolveDiscriminators() bool {
	if !slices.ContainsFunc(l.met, func(s *Schema) bool { return s.Discriminator != nil }) {
		return false
	}
	h := newHierarchy(l.met)
	var parents []*Schema
	for _, s := range l.met {
		if h.isParent(s) {
			parents = append(parents, s)
			h.separateBase(s)
		}
	}
	for _, s := range l.met {
		if h.isSubclass(s) || extends(s) {
			h.inheritBases(s)
		}
	}
	for _, s := range parents {
		h.resolveParent(s)
	}
	// Unions with a discriminator of their own come first, since they lend it to the unions nested in them.
	for _, s := range l.met {
		if s.Discriminator != nil {
			h.resolveUnion(s, nil)
		}
	}
	for _, s := range l.met {
		h.resolveUnion(s, nil)
	}
	h.excludeSiblings(l.met, l.payloads())
	return true
}

func (l *loader) payloads() []*Schema {
	if l.doc == nil {
		return nil
	}
	var schemas []*Schema
	for _, m := range l.doc.Messages {
		schemas = append(schemas, m.Payload)
	}
	return schemas
}

func newHierarchy(schemas []*Schema) *hierarchy {
	h := &hierarchy{
		inherited: map[*Schema]*Discriminator{}, heirs: map[*Schema][]*Schema{}, mapped: map[*Schema]bool{},
		bases: map[*Schema]*Schema{}, resolved: map[*Schema]bool{},
	}
	for _, s := range schemas {
		if s.Discriminator != nil {
			for _, m := range s.Discriminator.Mapping {
				h.mapped[m.Schema] = true
			}
		}
	}
	for _, s := range schemas {
		parts := s.Parts()
		h.inherited[s] = declaredBy(parts)
		if h.isSubclass(s) {
			for _, ancestor := range parts[1:] {
				h.heirs[ancestor] = append(h.heirs[ancestor], s)
			}
		}
	}
	return h
}

// declaredBy returns a copy of the nearest discriminator that a parent among parts declares, or nil.
// Its mapping includes those of the parents above.
func declaredBy(parts []*Schema) *Discriminator {
	var d *Discriminator
	for _, part := range parts {
		if part.Discriminator == nil || hasAlternatives(part) {
			continue
		}
		if d == nil {
			d = &Discriminator{Pos: part.Discriminator.Pos, Property: part.Discriminator.Property}
		}
		d.inherit(part.Discriminator)
	}
	return d
}

// inherit adds the mapping of another discriminator, which may be nil, if it is about the same property.
func (d *Discriminator) inherit(other *Discriminator) {
	if other == nil || other.Property != d.Property {
		return
	}
	taken := map[string]bool{}
	for _, m := range d.Mapping {
		taken[m.Value] = true
	}
	for _, m := range other.Mapping {
		if !taken[m.Value] {
			d.Mapping = append(d.Mapping, m)
		}
	}
}

// alternatives returns the branches that a discriminator of s would choose among.
func alternatives(s *Schema) []*Schema {
	if len(s.OneOf) > 0 {
		return s.OneOf
	}
	return s.AnyOf
}

// hasAlternatives reports whether s has branches that are more than rules such as required.
func hasAlternatives(s *Schema) bool {
	return slices.ContainsFunc(alternatives(s), func(branch *Schema) bool {
		return branch.Name != "" || len(branch.Properties)+len(branch.AllOf)+len(alternatives(branch)) > 0
	})
}

// isSubclass reports whether s may be a variant of the schemas in its allOf. A $ref with nullable beside it is not.
func (h *hierarchy) isSubclass(s *Schema) bool {
	return h.mapped[s] || s.Name != "" && (!refs.IsRef(s.Node) || extends(s))
}

// extends reports whether s adds to what its allOf refers to, and does not only wrap it.
func extends(s *Schema) bool {
	named := 0
	for _, part := range s.AllOf {
		if part.Name != "" {
			named++
		} else if extends(part) {
			return true
		}
	}
	return named > 1 || len(s.Properties) > 0 || hasAlternatives(s)
}

// unwrapped returns the named schema that s only wraps, or else s.
func unwrapped(s *Schema) *Schema {
	for _, inner := range s.Wrapped() {
		if inner.Name != "" {
			return inner
		}
		if extends(inner) {
			break
		}
	}
	return s
}

// isParent reports whether the variants of s are its descendants or what it maps, since it lists no alternatives.
func (h *hierarchy) isParent(s *Schema) bool {
	d := h.inherited[s]
	switch {
	case d == nil || hasAlternatives(s):
		return false
	case len(h.heirs[s]) > 0:
		return s.Name != ""
	}
	// Some tools repeat a union's mapping on each of its branches.
	return s.Discriminator != nil && len(s.Discriminator.Mapping) > 0 && !h.mapped[s] && !h.hasParent(s)
}

// hasParent reports whether s has its discriminator from a schema above it, and not from a part written within it.
func (h *hierarchy) hasParent(s *Schema) bool {
	return slices.ContainsFunc(s.Parts()[1:], func(part *Schema) bool {
		above := part.Name != "" || part.BaseOf != nil
		d := declaredBy(part.Parts())
		return above && d != nil && d.Property == h.inherited[s].Property
	})
}

func (h *hierarchy) separateBase(parent *Schema) {
	base := *parent
	base.Discriminator = nil
	base.BaseOf = parent
	h.bases[parent] = &base
	h.inherited[parent].Base = &base
	h.inherited[parent].Inherited = h.hasParent(parent)
}

// inheritBases makes s inherit from each parent without its choice of variants. A base shares the list with its parent.
func (h *hierarchy) inheritBases(s *Schema) {
	for i, part := range s.AllOf {
		if base := h.bases[part]; base != nil {
			s.AllOf[i] = base
		} else if part.Name == "" {
			h.inheritBases(part)
		}
	}
}

// variant returns what stands for s among the variants of a discriminator. That is the base of a parent, whose
// descendants are variants beside it, unless the parent chooses among them by another property.
func (h *hierarchy) variant(s *Schema, d *Discriminator) *Schema {
	if base := h.bases[s]; base != nil && h.inherited[s].Property == d.Property {
		return base
	}
	return s
}

// withTagOnly adds the schemas that variants does not hold yet.
func (h *hierarchy) withTagOnly(variants []Variant, schemas []*Schema, d *Discriminator) []Variant {
	held := map[*Schema]bool{}
	for _, v := range variants {
		held[original(unwrapped(v.Schema))] = true
	}
	for _, s := range schemas {
		if !held[s] {
			held[s] = true
			variants = append(variants, Variant{Schema: h.variant(s, d), TagOnly: true})
		}
	}
	return variants
}

// original returns the parent that s is the base of, or else s.
func original(s *Schema) *Schema {
	if s.BaseOf != nil {
		return s.BaseOf
	}
	return s
}

func (h *hierarchy) resolveParent(parent *Schema) {
	d := h.inherited[parent]
	relatives := slices.Clone(h.heirs[parent])
	if !d.Inherited {
		for _, m := range d.Mapping {
			relatives = append(relatives, m.Schema)
		}
	}
	d.choose(h.withTagOnly([]Variant{{Schema: d.Base}}, relatives, d), nil)
	parent.Discriminator = d
	h.resolved[parent] = true
	if !d.Inherited {
		h.recordTags(d)
	}
}

// resolveUnion finds the variants of a oneOf or an anyOf. Outer is the discriminator of a union around it, or nil.
func (h *hierarchy) resolveUnion(s *Schema, outer *Discriminator) {
	branches := alternatives(s)
	if h.resolved[s] || len(branches) == 0 {
		return
	}
	d := h.discriminatorOf(s, outer)
	if d == nil {
		return
	}
	h.resolved[s] = true
	d.AnyOf = len(s.OneOf) == 0
	var variants []Variant
	var descendants []*Schema
	for i, branch := range branches {
		h.resolveUnion(branch, d)
		d.inherit(h.inherited[branch])
		descendants = append(descendants, h.heirs[unwrapped(branch)]...)
		branches[i] = h.variant(branch, d)
		variants = append(variants, Variant{Schema: branches[i]})
	}
	variants = h.withTagOnly(variants, descendants, d)
	relatives := h.withTagOnly(slices.Clip(variants), h.relatives(branches, d), d)
	d.choose(variants, relatives[len(variants):])
	if d.Variants != nil {
		s.Discriminator = d
		h.recordTags(d)
	}
}

// discriminatorOf returns a new discriminator for a union: its own, its parent's, the one that its branches inherit, or
// the one around it. It returns nil if there is none.
func (h *hierarchy) discriminatorOf(s *Schema, outer *Discriminator) *Discriminator {
	var d *Discriminator
	for _, from := range []*Discriminator{s.Discriminator, h.inherited[s], h.sharedBy(alternatives(s)), outer} {
		if d == nil && from != nil {
			d = &Discriminator{Pos: from.Pos, Property: from.Property}
		}
		if d != nil {
			d.inherit(from)
		}
	}
	return d
}

// sharedBy returns the discriminator that two or more branches inherit, if they all agree on its property.
func (h *hierarchy) sharedBy(branches []*Schema) *Discriminator {
	var found []*Discriminator
	for _, branch := range branches {
		if d := h.inherited[branch]; d != nil {
			found = append(found, d)
		}
	}
	if len(found) < 2 || slices.ContainsFunc(found, func(d *Discriminator) bool { return d.Property != found[0].Property }) {
		return nil
	}
	return found[0]
}

// relatives returns the descendants of the parents that the branches have their discriminator from. Where an object is
// written in place, it may be a copy of any of them, so there are none.
func (h *hierarchy) relatives(branches []*Schema, d *Discriminator) []*Schema {
	var found []*Schema
	seen := map[*Schema]bool{}
	for _, branch := range branches {
		if (unwrapped(branch).Name == "" || hasAlternatives(branch)) && branch.PossibleTypes().Has(TypeObject) {
			return nil
		}
		for _, part := range branch.Parts() {
			parent := original(part)
			if !seen[parent] && h.bases[parent] != nil && h.inherited[parent].Property == d.Property {
				seen[parent] = true
				found = append(found, h.heirs[parent]...)
			}
		}
	}
	return slices.DeleteFunc(found, hasAlternatives)
}

// recordTags tells each variant that inherits the discriminator its preferred tag, which then holds wherever it is used.
// Where the parent has no mapping, that of a union comes before the variant's name.
func (h *hierarchy) recordTags(d *Discriminator) {
	for _, v := range d.Variants {
		own := h.inherited[original(v.Schema)]
		if len(v.Tags) == 0 || own == nil || own.Property != d.Property {
			continue
		}
		v.Schema.OwnTags = distinct(append(v.Schema.OwnTags, v.Tags...))
		if v.Schema.Tag == nil || len(own.Mapping) == 0 && len(d.Mapping) > 0 {
			v.Schema.Tag = &Tag{d.Property, v.Tags[0]}
		}
	}
}
