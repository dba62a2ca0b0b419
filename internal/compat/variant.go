package compat

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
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

// strayTags checks the objects that have a tag which means something only to the reader.
func (t *trial) strayTags() {
	d := t.reader.Discriminator
	tags := slices.Clone(d.Excluded)
	for _, variant := range t.reader.Variants() {
		tags = append(tags, variant.Tags...)
	}
	for _, tag := range tags {
		if t.enough(t.reasons) || t.writerKnows(d.Property, tag) {
			continue
		}
		value := (&spec.Schema{AllOf: t.parts}).TagValue(spec.Tag{Property: d.Property, Value: tag})
		tagged := t.with(t.tagSchema(d.Property, value))
		variant := t.variantsOf(t.reader).byTag[tag]
		switch {
		case !t.sends(t.shape, d.Property) || t.clash(d.Property, tagged, t.shape, false):
		case variant == nil:
			t.doubt("discriminator", "the tag "+quote(tag), "does not")
		case slices.Contains(t.parts, tagged.parts[len(t.parts)]): // a variant has led back to its parent
			t.add(t.compare(t.inspection, variant))
		default:
			t.add(t.fits(tagged, variant))
		}
	}
}

// writerKnows reports whether a discriminator of the writer's has a variant for a tag, or refuses it.
func (t *trial) writerKnows(property, tag string) bool {
	return slices.ContainsFunc(t.parts, func(p *spec.Schema) bool {
		d := p.Discriminator
		return d != nil && d.Property == property && (t.variantsOf(p).byTag[tag] != nil || slices.Contains(d.Excluded, tag))
	})
}

// tagSchema returns the one schema of the objects that have a tag.
func (c *Comparer) tagSchema(property string, written *source.Node) *spec.Schema {
	tag := spec.Tag{Property: property, Value: string(written.JSON())}
	if c.tagSchemas[tag] == nil {
		value := &spec.Schema{Const: written}
		c.tagSchemas[tag] = &spec.Schema{Required: []string{tag.Property}, Properties: []*spec.Property{{Name: tag.Property, Schema: value}}}
	}
	return c.tagSchemas[tag]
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
