package types

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// Fill is the tag that a union writes for a variant that is given none.
type Fill struct {
	// Tag is the text of the string, number or boolean, and JSON the same value as JSON.
	Key, Tag, JSON string
	// Field holds the tag. It is nil where the tag is among the variant's undeclared keys.
	Field *Field
}

// tagChoice is a variant with the tags that its own rules allow.
type tagChoice struct {
	variant *Type
	key     string
	tags    []string
	// first is the first of the tags as JSON.
	first string
	// takesZero is set if the variant's rules allow 0 or false under the key.
	takesZero bool
}

// addTagChoice notes the tags of branch i: those of the discriminator, or else the one number or boolean that sets it apart.
func (b *Builder) addTagChoice(t *Type, s *split, i int) {
	br := s.branches[i]
	c := tagChoice{variant: t.Variants[i], key: s.discriminator}
	tags := br.tags
	if listed := t.Choice.Branches[i].Tags; tags == nil && t.Choice.Apart && len(listed) == 1 && !strings.HasPrefix(listed[0], `"`) {
		c.key = t.Choice.Tag
		tags = listed
	}
	if tags == nil {
		return
	}
	var rules []*spec.Schema
	for _, m := range b.members(br.conjunction) {
		if m.key == c.key {
			rules = m.schemas
		}
	}
	c.tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return b.tagJSON(rules, tag) == "" })
	if len(c.tags) > 0 {
		c.first = b.tagJSON(rules, c.tags[0])
		c.takesZero = b.accepts(rules, "0") || b.accepts(rules, "false")
		t.tagChoices = append(t.tagChoices, c)
	}
}

// tagJSON returns a tag as the JSON string, or else the number or boolean, that the rules accept. It returns "" if there is none.
func (b *Builder) tagJSON(rules []*spec.Schema, tag string) string {
	if b.accepts(rules, codec.Quote(tag)) {
		return codec.Quote(tag)
	}
	isNumber := json.Valid([]byte(tag)) && spec.Number(tag).Rat() != nil
	if (isNumber || tag == "true" || tag == "false") && b.accepts(rules, tag) {
		return tag
	}
	return ""
}

// ZeroTag returns the tag that the zero value of a Go number or boolean stands for. It returns "" for any other type.
func (t *Type) ZeroTag() string {
	switch t.Kind {
	case Bool:
		return "false"
	case Int, Uint, Float:
		return "0"
	}
	return ""
}

// canHold reports whether a tag can be assigned to a value of t.
func (t *Type) canHold(tag string) bool {
	if t.Kind == Int || t.Kind == Uint {
		return !strings.ContainsAny(tag, ".eE")
	}
	return t.ZeroTag() != "" || t.Kind == String || t.Kind == Number || t.Kind == Raw
}

// planFills decides which tags a union fills in. It runs last, since the variants of a recursive union get their fields late.
func (t *Type) planFills() {
	for _, c := range t.tagChoices {
		object := c.variant
		if object.Kind == Box {
			object = object.Elem
		}
		if object.Kind != Struct || t.Fills[c.variant] != nil {
			continue
		}
		f := object.Field(c.key)
		switch {
		case f == nil && (object.Extra == nil || object.Extra.Kind != Raw):
			continue
		case f != nil && !f.Type.Underlying().canHold(c.tags[0]):
			continue
		case f != nil && f.Fill != "" && slices.ContainsFunc(c.tags, func(tag string) bool { return f.Fill == codec.Quote(tag) || f.Fill == tag }):
			continue // the variant sees to it
		case f != nil && f.Required && f.Type.ZeroTag() != "" && slices.Contains(c.tags, f.Type.ZeroTag()):
			continue // a field that is left alone has the tag
		}
		if t.Fills == nil {
			t.Fills = map[*Type]*Fill{}
		}
		t.Fills[c.variant] = &Fill{Key: c.key, Tag: c.tags[0], JSON: c.first, Field: f}
		if c.decodesUntagged(f) {
			t.KeepsUntagged = true
			t.Choice.Discriminator = c.key // for the decoder to look for, even where the choice needs no names
		}
	}
}

// decodesUntagged reports whether a decoded value can leave the tag's field as if it had not been set.
func (c tagChoice) decodesUntagged(f *Field) bool {
	switch {
	case f == nil || !f.Required:
		return true
	case f.Type.ZeroTag() != "":
		return c.takesZero
	}
	return f.Type.JSONKinds != codec.String && f.Type.Kind != Number
}

// fillOf returns, as JSON, what is written for a required field that is left at its zero value: a string's only value, or
// the tag that the struct has under an inherited discriminator. It returns "" for any other field.
func (b *Builder) fillOf(t *Type, f *Field, m *member) string {
	zero := f.Type.ZeroTag()
	switch {
	case !f.Required || f.Type.Kind != String && f.Type.Kind != Number && zero == "":
		return ""
	case f.Type.Kind == String && f.Type.Const != "":
		return f.Type.Const
	case t.source == nil || t.source.Tag == nil || t.source.Tag.Property != f.Key:
		return ""
	case zero != "" && slices.Contains(t.source.OwnTags, zero):
		return ""
	}
	return b.tagJSON(m.schemas, t.source.Tag.Value)
}
