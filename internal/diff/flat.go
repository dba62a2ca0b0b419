package diff

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/spec"
)

// flat holds the keywords of a schema and of its parts together, with all branches as AnyOf.
type flat struct {
	spec.Schema
	whole *spec.Schema
	parts []*spec.Schema
	// declarations holds, by a field's name, the schema that each part gives it.
	declarations map[string][]*spec.Schema
	required     map[string]bool
	variants     map[string]*spec.Schema
}

func flatten(s *spec.Schema) *flat {
	f := &flat{whole: s, declarations: map[string][]*spec.Schema{}, required: map[string]bool{}, variants: map[string]*spec.Schema{}}
	f.addParts(s)
	return f
}

func (f *flat) addParts(s *spec.Schema) {
	for _, part := range s.Parts() {
		f.add(part)
		branches := slices.DeleteFunc(slices.Concat(part.AnyOf, part.OneOf), func(branch *spec.Schema) bool { return branch.Types == spec.TypeNull })
		// A union of null and one schema is another way to write that schema.
		if len(branches) == 1 && len(part.AnyOf)+len(part.OneOf) > 1 && !slices.Contains(f.parts, branches[0]) {
			f.addParts(branches[0])
		} else {
			f.AnyOf = append(f.AnyOf, branches...)
		}
	}
}

func (f *flat) add(part *spec.Schema) {
	f.parts = append(f.parts, part)
	for _, p := range part.Properties {
		if p.Schema.Never {
			continue
		}
		if f.declarations[p.Name] == nil {
			f.Properties = append(f.Properties, p)
		}
		f.declarations[p.Name] = append(f.declarations[p.Name], p.Schema)
	}
	for _, name := range part.Required {
		f.required[name] = true
	}
	for _, variant := range part.Variants() {
		for _, tag := range variant.Tags {
			f.variants[tag] = cmp.Or(f.variants[tag], variant.Schema)
		}
	}
	if f.Tuple == nil {
		f.Tuple = part.Tuple
	}
	if f.Enum == nil {
		f.Enum = slices.Concat(part.Enum, part.KnownValues)
	}
	f.OpenEnum = f.OpenEnum || part.OpenEnum
	f.LenientTime = f.LenientTime || part.LenientTime
	f.PatternProperties = append(f.PatternProperties, part.PatternProperties...)
	f.Items = cmp.Or(f.Items, part.Items)
	f.AdditionalProperties = cmp.Or(f.AdditionalProperties, part.AdditionalProperties)
	f.Then = cmp.Or(f.Then, part.Then)
	f.Else = cmp.Or(f.Else, part.Else)
	f.Discriminator = cmp.Or(f.Discriminator, part.Discriminator)
	f.Default = cmp.Or(f.Default, part.Default)
	f.Format = cmp.Or(f.Format, part.Format)
	f.ContentEncoding = cmp.Or(f.ContentEncoding, part.ContentEncoding)
	f.ContentMediaType = cmp.Or(f.ContentMediaType, part.ContentMediaType)
}
