package types

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// splitByTag spreads c over the variants that the discriminator of one of its parts selects.
func (b *Builder) splitByTag(c conjunction, owner *spec.Schema) *split {
	d := owner.Discriminator
	if owner.Variants() == nil {
		return nil
	}
	base := b.replacing(c, owner, b.undiscriminated(owner))
	s := &split{anyOf: d.AnyOf, discriminator: d.Property}
	if c.kinds&codec.Object != 0 {
		s.excluded = slices.Clone(d.Excluded)
	}
	for _, v := range owner.Variants() {
		br := branch{conjunction: base.and(b.conjoin(v.Schema)), schema: v.Schema, tags: v.Tags, tagOnly: v.TagOnly}
		if br.kinds&codec.Object == 0 {
			if c.kinds&codec.Object != 0 {
				s.excluded = append(s.excluded, v.Tags...)
			}
			if v.TagOnly {
				continue
			}
			br.tags = nil
		}
		if br.kinds != 0 {
			s.branches = append(s.branches, br)
		}
	}
	if !slices.ContainsFunc(s.branches, func(br branch) bool { return !br.tagOnly }) {
		return nil
	}
	return s
}

// undiscriminated returns the own keywords of a schema without the choice among its variants.
func (b *Builder) undiscriminated(s *spec.Schema) *spec.Schema {
	if s.Discriminator.Base != nil {
		return s.Discriminator.Base
	}
	return b.spent(s, s.Discriminator.AnyOf)
}

// variantRules returns a schema's discriminator in the runtime's form, or nil.
func variantRules(s *spec.Schema, sub func(*spec.Schema) *codec.Schema) *codec.Union {
	if property, tags := s.ForeignTags(); tags != nil {
		return &codec.Union{Discriminator: property, Excluded: tags, Branches: []codec.Branch{{}}}
	}
	if s.Variants() == nil {
		return nil
	}
	d := s.Discriminator
	u := &codec.Union{AnyOf: d.AnyOf, Discriminator: d.Property, Excluded: d.Excluded}
	for _, v := range s.Variants() {
		choice := codec.Branch{Names: v.Tags, NameOnly: v.TagOnly}
		if v.Schema != d.Base { // which asks no more than s itself
			choice.Schema = sub(v.Schema)
		}
		u.Branches = append(u.Branches, choice)
	}
	return u
}

// discriminate adds the discriminator to a union's choice, unless the choice already follows it.
func discriminate(u *codec.Union, s *split) {
	objects := 0
	tagged := 0
	implied := u.Apart && u.Tag == s.discriminator
	for i, br := range s.branches {
		objects += boolInt(br.kinds&codec.Object != 0)
		tagged += len(br.tags)
		unlisted := func(tag string) bool {
			return !slices.Contains(u.Branches[i].Tags, codec.Quote(tag)) && !slices.Contains(u.Branches[i].Tags, tag)
		}
		implied = implied && !br.tagOnly && !slices.ContainsFunc(br.tags, unlisted)
	}
	if len(s.excluded) == 0 && (implied || objects < 2 || tagged == 0) {
		return
	}
	u.Discriminator = s.discriminator
	u.Excluded = s.excluded
	for i, br := range s.branches {
		u.Branches[i].Names = br.tags
	}
}

// familyName keeps a parent and its base apart. The topmost parent leaves its name to the union, and any other to the struct.
func familyName(s *spec.Schema, name string) string {
	switch {
	case isTopBase(s):
		return name + "Base"
	case s.Discriminator != nil && s.Discriminator.Inherited:
		return "Any" + name
	}
	return name
}

// isTopBase reports whether s is the base of a parent that declares its own discriminator.
func isTopBase(s *spec.Schema) bool {
	if s.BaseOf == nil || s.BaseOf.Discriminator == nil {
		return false
	}
	return s.BaseOf.Discriminator.Base == s && !s.BaseOf.Discriminator.Inherited
}

// importOf returns the package that already declares the type of s, or "". A parent that has gained descendants in this
// document is declared again, since the other package does not know them.
func (b *Builder) importOf(s *spec.Schema) string {
	if b.Elsewhere == nil || s.Name == "" {
		return ""
	}
	path := b.Elsewhere(s)
	family := s.Variants()
	if isTopBase(s) {
		family = s.BaseOf.Variants()
	}
	if slices.ContainsFunc(family, func(v spec.Variant) bool { return v.TagOnly && b.Elsewhere(v.Schema) != path }) {
		return ""
	}
	return path
}
