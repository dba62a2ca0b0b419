package spec

import (
	"maps"
	"slices"
)

// ForeignTags returns the discriminating property of a child that is used by itself, and not only as a variant, with
// the tags that it refuses: those of its relatives that are neither its ancestors nor its descendants.
func (s *Schema) ForeignTags() (property string, tags []string) {
	if s.foreignTags == nil {
		return "", nil
	}
	return s.Tag.Property, s.foreignTags
}

// excludeSiblings keeps a value that is tagged as one child from passing for another, where a value's schema is that other.
func (h *hierarchy) excludeSiblings(schemas, payloads []*Schema) {
	tags := map[*Schema][]string{}
	for _, s := range schemas {
		for _, v := range s.Variants() {
			child := original(unwrapped(v.Schema))
			if own := h.inherited[child]; own != nil && own.Property == s.Discriminator.Property {
				tags[child] = append(tags[child], v.Tags...)
			}
		}
	}
	for _, s := range usedAlone(schemas, payloads) {
		switch d := s.Discriminator; {
		case s.Variants() == nil && s.Tag != nil:
			s.foreignTags = h.siblingTags(s, tags)
		case s.Variants() != nil && d.Inherited:
			d.Excluded = h.siblingTags(s, tags)
		}
	}
}

// siblingTags returns the tags of the relatives of s that are not in its line.
func (h *hierarchy) siblingTags(s *Schema, tags map[*Schema][]string) []string {
	found := map[string]bool{}
	line := slices.Clone(h.heirs[s])
	for _, part := range s.Parts() {
		line = append(line, original(part))
		for _, ancestor := range []*Schema{part, original(part)} {
			if d := h.inherited[ancestor]; d == nil || d.Property != h.inherited[s].Property {
				continue
			}
			for _, relative := range h.heirs[ancestor] {
				for _, tag := range tags[relative] {
					found[tag] = true
				}
			}
		}
	}
	for _, member := range line {
		for _, tag := range tags[member] {
			delete(found, tag)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// usedAlone returns the schemas that describe a payload, a field or an item with no discriminator to choose them.
func usedAlone(schemas, payloads []*Schema) []*Schema {
	roots := slices.Clone(payloads)
	for _, s := range schemas {
		roots = append(roots, s.memberSchemas()...)
	}
	return reach(roots, func(s *Schema) []*Schema {
		oneOf, anyOf := s.PlainUnions()
		if inner := unwrapped(s); inner != s {
			return []*Schema{inner}
		}
		return slices.Concat(oneOf, anyOf)
	})
}
