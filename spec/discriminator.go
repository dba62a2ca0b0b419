package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
)

// Variant is a schema that a discriminator can select.
type Variant struct {
	Schema *Schema
	// Tags are the values of the discriminating property that name the variant.
	Tags []string
}

// Variants returns the schemas among which the discriminator of s chooses, or nil if it has none.
func (s *Schema) Variants() []Variant {
	if s.Discriminator == nil {
		return nil
	}
	var variants []Variant
	for _, branch := range slices.Concat(s.OneOf, s.AnyOf) {
		variants = append(variants, Variant{branch, s.Discriminator.Tags(branch)})
	}
	return variants
}

// Tags returns the values of the discriminating property that name a variant: those that the mapping gives it, else its
// constants, else its name.
func (d *Discriminator) Tags(variant *Schema) []string {
	var tags []string
	for _, m := range d.Mapping {
		if m.Schema == variant {
			tags = append(tags, m.Value)
		}
	}
	if tags == nil {
		tags = variant.listedTags(d.Property)
	}
	if tags == nil && variant.Name != "" {
		tags = []string{variant.Name}
	}
	return tags
}

// listedTags returns the narrowest list of strings that s allows under a key, since a parent often lists the tags of all
// its children.
func (s *Schema) listedTags(key string) (narrowest []string) {
	for _, part := range s.Parts() {
		p := part.Property(key)
		if p == nil {
			continue
		}
		for _, part := range p.Schema.Parts() {
			var texts []string
			for _, n := range part.Values() {
				if n.Is(source.String) {
					texts = append(texts, n.Text)
				}
			}
			if texts != nil && (narrowest == nil || len(texts) < len(narrowest)) {
				narrowest = texts
			}
		}
	}
	return narrowest
}
