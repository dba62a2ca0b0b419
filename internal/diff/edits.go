package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// edit is a change that validation may not show: of a field, a variant, a default or an encoding.
type edit struct {
	impact        Impact
	pointer, text string
	before, after diag.Pos
	// always lists the edit even where a rule has changed at the same place.
	always bool
}

// edits walks two versions of a schema in step.
func (s scope) edits(before, after *spec.Schema, f flow) []edit {
	w := &editWalk{scope: s, flow: f, visited: map[visit]bool{}}
	w.walk(position{}, before, after)
	return w.found
}

type editWalk struct {
	scope
	flow    flow
	visited map[visit]bool
	found   []edit
}

// visit is a pair of schemas with what else decides the verdict on it.
type visit struct {
	match[*spec.Schema]
	required, condition, surrounded bool
}

// position is a place in a value.
type position struct {
	pointer string
	// required says that the value is never absent, so that its default does not apply.
	required bool
	// condition says that the schema only tests the value, as under if or not. Its fields and defaults give no data.
	condition bool
	// around holds the new schemas that may declare fields of the value, beside the one being walked.
	around []*spec.Schema
}

// child returns the position of a field or an item.
func (at position) child(key string) position {
	return position{pointer: child(at.pointer, key), condition: at.condition}
}

// beside returns the position of a schema that applies to the same value as others.
func (at position) beside(others []*spec.Schema) position {
	at.around = slices.Concat(at.around, others)
	return at
}

// absent stands for a subschema that one version lacks.
var absent = &spec.Schema{}

func (w *editWalk) walk(at position, before, after *spec.Schema) {
	after = cmp.Or(after, absent)
	this := visit{match[*spec.Schema]{before, after}, at.required, at.condition, len(at.around) > 0}
	if before == nil || w.visited[this] || w.meanings.Equal(before, after) {
		return
	}
	w.visited[this] = true
	both := w.align(before, after)
	a := both.before
	b := both.after
	first := len(w.found)
	w.annotations(at, a, b)
	w.openValues(at, a, b)
	w.fields(at, both)
	w.variants(at, a, b)
	w.branches(at, a, b)
	w.conditionals(at, a, b)
	w.dependencies(at, a, b)
	w.items(at, a, b)
	w.otherKeys(at, a, b)
	for i := first; at.condition && i < len(w.found); i++ {
		w.found[i].impact = Compatible
	}
}

func (w *editWalk) annotations(at position, a, b *flat) {
	note := func(impact Impact, keyword, was, is string) {
		if was != is {
			text := fmt.Sprintf("the %s changed from %s to %s", keyword, cmp.Or(was, "none"), cmp.Or(is, "none"))
			w.found = append(w.found, edit{impact, at.pointer, text, a.whole.KeywordPos(keyword), b.whole.KeywordPos(keyword), true})
		}
	}
	// With two defaults, a writer that leaves the field out means one value and its reader takes another.
	was := defaults(a.whole)
	is := defaults(b.whole)
	differs := was != "" && is != "" && !at.required && at.pointer != ""
	note(breaksIf(differs), "default", was, is)
	note(Breaking, "contentEncoding", a.ContentEncoding, b.ContentEncoding)
	note(breaksIf(a.ContentMediaType != "" && b.ContentMediaType != ""), "contentMediaType", a.ContentMediaType, b.ContentMediaType)
	// The tags of a union's variants are compared as a set, so this is for a child that is used by itself.
	if a.Tag != nil && b.Tag != nil && len(at.around)+len(a.variants) == 0 {
		note(Breaking, "tag", fmt.Sprintf("%s=%q", a.Tag.Property, a.Tag.Value), fmt.Sprintf("%s=%q", b.Tag.Property, b.Tag.Value))
	}
	if !slices.EqualFunc(a.Unread, b.Unread, func(x, y *source.Node) bool { return bare(x) == bare(y) }) {
		w.found = append(w.found, edit{Unknown, at.pointer, "cannot tell what the change to a part that evgen does not check does", a.whole.Pos, b.whole.Pos, false})
	}
	if format.Lookup(a.Format) == nil && format.Lookup(b.Format) == nil && a.Format != b.Format {
		text := fmt.Sprintf("the format changed from %s to %s", cmp.Or(a.Format, "none"), cmp.Or(b.Format, "none"))
		w.found = append(w.found, edit{Compatible, at.pointer, text, a.whole.Pos, b.whole.Pos, false})
	}
}

// openValues lists the changes to enums and times that accept more than they name, which validation does not show.
func (w *editWalk) openValues(at position, a, b *flat) {
	note := func(impact Impact, text string) {
		w.found = append(w.found, edit{impact, at.pointer, text, a.whole.Pos, b.whole.Pos, false})
	}
	if a.LenientTime && !b.LenientTime && w.flow&received != 0 {
		note(Breaking, "times are no longer read leniently")
	}
	if a.OpenEnum && !b.OpenEnum && b.Enum != nil && w.flow&received != 0 {
		note(Breaking, "the enum is no longer open")
	}
	if a.Enum == nil || b.Enum == nil {
		return
	}
	_, removed, added := pairUp(a.Enum, b.Enum, by(spelling))
	if len(added) > 0 {
		// The setting enums: open is this application's own, and does not open its readers' enums.
		note(breaksIf(a.OpenEnum && w.flow&sent != 0), "the enum gained "+someOf(added))
	}
	if len(removed) > 0 {
		note(Compatible, "the enum lost "+someOf(removed))
	}
}

func someOf(values []*source.Node) string {
	if len(values) == 1 {
		return spelling(values[0])
	}
	return fmt.Sprintf("%s and %d more", spelling(values[0]), len(values)-1)
}

func spelling(n *source.Node) string {
	if n == nil {
		return ""
	}
	return string(n.Canonical())
}

// variants compares what a discriminator chooses among, by tag.
func (w *editWalk) variants(at position, a, b *flat) {
	note := func(impact Impact, before, after diag.Pos, format string, args ...any) {
		w.found = append(w.found, edit{impact, at.pointer, fmt.Sprintf(format, args...), before, after, false})
	}
	if a.Discriminator != nil && b.Discriminator != nil && a.Discriminator.Property != b.Discriminator.Property {
		note(Breaking, a.Discriminator.Pos, b.Discriminator.Pos, "the discriminator changed from %q to %q", a.Discriminator.Property, b.Discriminator.Property)
	}
	// With no discriminator on one side, the branches of a union are told apart by their rules, which are compared.
	both := a.Discriminator != nil && b.Discriminator != nil
	inner := at.beside(b.parts)
	for _, tag := range slices.Sorted(maps.Keys(a.variants)) {
		if now := b.variants[tag]; now != nil {
			w.walk(inner, a.variants[tag], now)
		} else {
			note(breaksIf(w.flow&received != 0 && (both || b.AnyOf == nil)), a.variants[tag].Pos, nowhere, "the variant %q was removed", tag)
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(b.variants)) {
		if a.variants[tag] == nil {
			// A reader of a parent with no union takes an unknown variant as the parent.
			note(breaksIf(w.flow&sent != 0 && both && a.AnyOf != nil), nowhere, b.variants[tag].Pos, "the variant %q was added", tag)
		}
	}
}

func (w *editWalk) branches(at position, a, b *flat) {
	inner := at.beside(b.parts)
	pairs, removed, added := pairUp(a.AnyOf, b.AnyOf,
		by(w.meanings.Digest).and(w.meanings.Equal),
		byUnique(constants, a.AnyOf, b.AnyOf), byUnique(func(s *spec.Schema) string { return s.Name }, a.AnyOf, b.AnyOf))
	for _, p := range pairs {
		w.walk(inner, p.before, p.after)
	}
	// These pairs are guesses, so a field counts as removed only if none of the branches that are left has it.
	inner = inner.beside(spec.Applied(added, nil))
	types := func(s *spec.Schema) string { return s.PossibleTypes().String() }
	ofType := by(types)
	pairs, removed, added = pairUp(removed, added, by(requirements), ofType.and(shareField), ofType.and(haveNoFields), byUnique(types, a.AnyOf, b.AnyOf))
	for _, p := range pairs {
		w.walk(inner, p.before, p.after)
	}
	for _, branch := range removed {
		// One that requires nothing is no kind of value that may stop being sent, but only adds fields.
		if len(b.AnyOf) == 0 && len(a.variants) == 0 && requirements(branch) == "" && constants(branch) == "" {
			w.lostWithin(inner, branch, absent)
		}
	}
	if len(removed)+len(added) > 0 && len(a.AnyOf) > 0 && len(b.AnyOf) > 0 && len(a.variants)+len(b.variants) == 0 {
		text := fmt.Sprintf("the alternatives changed: %d added, %d removed", len(added), len(removed))
		w.found = append(w.found, edit{Compatible, at.pointer, text, a.whole.Pos, b.whole.Pos, false})
	}
}

// constants spells the fields of a branch that have one value, which usually tell it from the others.
func constants(s *spec.Schema) string {
	var texts []string
	for _, p := range flatten(s).Properties {
		if values := p.Schema.Referent().Values(); len(values) == 1 {
			texts = append(texts, p.Name+"="+spelling(values[0]))
		}
	}
	return sortedText(texts)
}

func requirements(s *spec.Schema) string {
	return sortedText(slices.Collect(maps.Keys(flatten(s).required)))
}

func sortedText(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", slices.Sorted(slices.Values(texts)))
}

func shareField(a, b *spec.Schema) bool {
	theirs := declarations(b.Parts())
	return slices.ContainsFunc(flatten(a).Properties, func(p *spec.Property) bool { return theirs[p.Name] != nil })
}

func haveNoFields(a, b *spec.Schema) bool {
	return len(declarations(a.Parts()))+len(declarations(b.Parts())) == 0
}
