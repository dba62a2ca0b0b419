package compat

import (
	"slices"

	"github.com/evgen-dev/evgen/spec"
)

// variants indexes the schemas among which a discriminator chooses.
type variants struct {
	byTag map[string]*spec.Schema
	tags  map[*spec.Schema][]string
	// descendants are those that only a tag leads to, since they are no branch of the union.
	descendants []*spec.Schema
}

func (c *Comparer) variantsOf(s *spec.Schema) *variants {
	if v := c.variants[s]; v != nil {
		return v
	}
	v := &variants{byTag: map[string]*spec.Schema{}, tags: map[*spec.Schema][]string{}}
	for _, variant := range s.Variants() {
		v.tags[variant.Schema] = variant.Tags
		for _, tag := range variant.Tags {
			if v.byTag[tag] == nil {
				v.byTag[tag] = variant.Schema
			}
		}
		if !slices.Contains(s.OneOf, variant.Schema) && !slices.Contains(s.AnyOf, variant.Schema) {
			v.descendants = append(v.descendants, variant.Schema)
		}
	}
	c.variants[s] = v
	return v
}

// descendantShapes returns the objects of each shape that name a descendant of parent.
func (c *checker) descendantShapes(list []shape, parent *spec.Schema) (named []shape) {
	if parent.Discriminator == nil {
		return nil
	}
	for _, s := range list {
		s.kinds &= spec.TypeObject
		for _, descendant := range c.variantsOf(parent).descendants {
			named = append(named, c.narrow(s, descendant)...)
		}
	}
	return named
}

// writersTags returns the values that the writer gives a discriminating property in this shape, and whether it has
// no others there. Only a strict checker doubts that a writer with a discriminator names its variants.
func (t *trial) writersTags(property string) (tags []string, only bool) {
	for i, parent := range t.parts {
		if parent.Discriminator == nil || parent.Discriminator.Property != property {
			continue
		}
		v := t.variantsOf(parent)
		for _, part := range t.parts[i:] {
			if tags, ok := v.tags[part]; ok {
				return tags, !t.strict || slices.Contains(v.descendants, part)
			}
		}
	}
	return nil, false
}

// namedVariants compares the shape with the reader's variants that its tags name. It reports whether they decide
// for all of its values, so that the reader's union has no say.
func (t *trial) namedVariants() (decided bool) {
	if t.reader.Discriminator == nil || t.kinds != spec.TypeObject {
		return false
	}
	tags, only := t.writersTags(t.reader.Discriminator.Property)
	decided = only && len(tags) > 0
	for _, tag := range tags {
		if slices.Contains(t.reader.Discriminator.Excluded, tag) {
			t.refuse("discriminator", "the variant "+quote(tag), "does not")
		}
		variant := t.variantsOf(t.reader).byTag[tag]
		t.add(t.compare(t.inspection, variant))
		decided = decided && variant != nil
	}
	return decided
}
