package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
		if only := nullableOf(part); only != nil && !slices.Contains(f.parts, only) {
			f.addParts(only)
		} else {
			f.AnyOf = append(f.AnyOf, branchesOf(part)...)
		}
	}
}

// branchesOf returns the branches of s that are not null.
func branchesOf(s *spec.Schema) []*spec.Schema {
	return slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf), func(branch *spec.Schema) bool { return branch.Types == spec.TypeNull })
}

// nullableOf returns the other branch of a union of null and one schema, which is another way to write that schema. Else it returns nil.
func nullableOf(s *spec.Schema) *spec.Schema {
	if branches := branchesOf(s); len(branches) == 1 && len(s.AnyOf)+len(s.OneOf) > 1 {
		return branches[0]
	}
	return nil
}

// defaults spells the default of s, or else those of its parts, which may differ.
func defaults(s *spec.Schema) string {
	texts := map[string]bool{}
	seen := map[*spec.Schema]bool{nil: true}
	for todo := []*spec.Schema{s}; len(todo) > 0; todo = todo[1:] {
		next := todo[0]
		switch {
		case seen[next]:
		case next.Default != nil:
			texts[spelling(next.Default)] = true
		default:
			todo = append(todo, next.AllOf...)
			todo = append(todo, nullableOf(next))
		}
		seen[next] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(texts)), " and ")
}

// each returns the subschemas that the parts have under one keyword.
func (f *flat) each(keyword func(*spec.Schema) *spec.Schema) []*spec.Schema {
	var all []*spec.Schema
	for _, part := range f.parts {
		if s := keyword(part); s != nil {
			all = append(all, s)
		}
	}
	return all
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
	if f.Enum == nil {
		f.Enum = slices.Concat(part.Enum, part.KnownValues)
	}
	f.OpenEnum = f.OpenEnum || part.OpenEnum
	f.LenientTime = f.LenientTime || part.LenientTime
	f.Discriminator = cmp.Or(f.Discriminator, part.Discriminator)
	f.Tag = cmp.Or(f.Tag, part.Tag)
	f.Unread = append(f.Unread, part.Unread...)
	f.Format = cmp.Or(f.Format, part.Format)
	f.ContentEncoding = cmp.Or(f.ContentEncoding, part.ContentEncoding)
	f.ContentMediaType = cmp.Or(f.ContentMediaType, part.ContentMediaType)
}
