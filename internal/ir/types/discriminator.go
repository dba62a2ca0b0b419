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
		unlisted := func(tag string) bool { return !slices.Contains(u.Branches[i].Tags, codec.Quote(tag)) }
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

// Fill is the tag that a union writes for a variant that is given none.
type Fill struct {
	Key, Tag string
	// Field holds the tag. It is nil where the tag is among the variant's undeclared keys.
	Field *Field
}

// tagChoice is a variant with the tags that its own rules allow.
type tagChoice struct {
	variant *Type
	key     string
	tags    []string
}

// allowedTags returns the tags of a branch that its own rules allow.
func (b *Builder) allowedTags(br branch, key string) []string {
	for _, m := range b.members(br.conjunction) {
		if m.key == key {
			return slices.DeleteFunc(slices.Clone(br.tags), func(tag string) bool { return !b.accepts(m.schemas, codec.Quote(tag)) })
		}
	}
	return br.tags
}

// planFills decides which tags a union fills in. It runs last, since the variants of a recursive union get their fields late.
func (t *Type) planFills() {
	for _, c := range t.tagChoices {
		object := c.variant
		if object.Kind == Box {
			object = object.Elem
		}
		if len(c.tags) == 0 || object.Kind != Struct || t.Fills[c.variant] != nil {
			continue
		}
		f := object.Field(c.key)
		switch {
		case f == nil && (object.Extra == nil || object.Extra.Kind != Raw):
			continue
		case f != nil && f.Type.Underlying().Kind != String && f.Type.Underlying().Kind != Raw:
			continue
		case f != nil && slices.ContainsFunc(c.tags, func(tag string) bool { return codec.Quote(tag) == f.Fill }):
			continue // the variant sees to it
		}
		if t.Fills == nil {
			t.Fills = map[*Type]*Fill{}
		}
		t.Fills[c.variant] = &Fill{Key: c.key, Tag: c.tags[0], Field: f}
		t.KeepsUntagged = t.KeepsUntagged || f == nil || !f.Required || f.Type.JSONKinds != codec.String
		if t.KeepsUntagged {
			t.Choice.Discriminator = c.key // for the decoder to look for, even where the choice needs no names
		}
	}
}

// fillOf returns, as JSON, what is written for a required string that is left empty: its only value, or the tag that the
// struct has under an inherited discriminator. It returns "" for any other field.
func (b *Builder) fillOf(t *Type, f *Field, m *member) string {
	switch {
	case !f.Required || f.Type.Kind != String:
		return ""
	case f.Type.Const != "":
		return f.Type.Const
	case t.source == nil || t.source.Tag == nil || t.source.Tag.Property != f.Key:
		return ""
	}
	tag := codec.Quote(t.source.Tag.Value)
	if !b.accepts(m.schemas, tag) {
		return ""
	}
	return tag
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
