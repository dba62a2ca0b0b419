package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/spec"
)

// This file takes the walk of edits.go into the subschemas of objects, arrays and conditions.

const lostField = "the field was removed, so its readers lose its data"

// alignment is two versions of a schema, and the fields in which they differ.
type alignment struct {
	before, after  *flat
	changed        []match[*spec.Property]
	removed, added []*spec.Property
}

func (w *editWalk) align(before, after *spec.Schema) *alignment {
	key := match[*spec.Schema]{before, after}
	if known := w.aligned[key]; known != nil {
		return known
	}
	a := flatten(before)
	b := flatten(after)
	pairs, removed, added := pairUp(a.Properties, b.Properties, by(func(p *spec.Property) string { return child("", p.Name) }))
	changed := slices.DeleteFunc(pairs, func(p match[*spec.Property]) bool {
		return w.meanings.Equal(w.together(a.declarations[p.after.Name]), w.together(b.declarations[p.after.Name]))
	})
	w.aligned[key] = &alignment{a, b, changed, removed, added}
	return w.aligned[key]
}

func (w *editWalk) fields(at position, both *alignment) {
	a := both.before
	b := both.after
	if len(both.removed) > 0 && b.whole.PossibleTypes().Has(spec.TypeObject) {
		others := declarations(slices.Concat(at.around, describing(b.whole)))
		for _, p := range both.removed {
			w.removedField(at.child(p.Name), p, others[p.Name])
		}
	}
	for _, p := range both.added {
		w.found = append(w.found, edit{impact: Compatible, pointer: child(at.pointer, p.Name), text: "the field was added", after: p.Pos})
	}
	around := declarations(at.around)
	for _, p := range both.changed {
		name := p.after.Name
		inner := at.child(name)
		inner.required = a.required[name] && b.required[name]
		inner.around = spec.Applied(around[name], nil)
		w.walk(inner, w.together(a.declarations[name]), w.together(b.declarations[name]))
	}
}

// removedField reports a field, unless other schemas of the same value still declare it.
func (w *editWalk) removedField(at position, p *spec.Property, others []*spec.Schema) {
	if len(others) > 0 {
		w.lostWithin(at.beside(spec.Applied(others, nil)), p.Schema, w.together(others))
		return
	}
	e := edit{impact: Compatible, pointer: at.pointer, text: "the field was removed", before: p.Pos}
	if w.flow&sent != 0 && !at.condition && !p.Deprecated && !p.Schema.Referent().Deprecated {
		e.impact = Breaking
		e.text = lostField
	}
	w.found = append(w.found, e)
}

// lostWithin walks two schemas that are not versions of each other, and so keeps only the fields and defaults that break.
func (w *editWalk) lostWithin(at position, before, after *spec.Schema) {
	first := len(w.found)
	w.walk(at, before, after)
	kept := slices.DeleteFunc(w.found[first:], func(e edit) bool { return e.impact == Compatible })
	w.found = w.found[:first+len(kept)]
}

func (w *editWalk) items(at position, a, b *flat) {
	longest := 0
	for _, part := range slices.Concat(a.parts, b.parts) {
		longest = max(longest, len(part.Tuple))
	}
	for i := range longest {
		w.keyword(at.child(strconv.Itoa(i)), a, b, func(s *spec.Schema) *spec.Schema {
			if i < len(s.Tuple) {
				return s.Tuple[i]
			}
			return s.Items
		})
	}
	items := func(s *spec.Schema) *spec.Schema { return s.Items }
	w.keyword(at.child("*"), a, b, items)
	w.keyword(at.child("*").beside(spec.Applied(b.each(items), nil)), a, b, func(s *spec.Schema) *spec.Schema { return s.Contains })
}

// otherKeys walks what describes the keys that have no field.
func (w *editWalk) otherKeys(at position, a, b *flat) {
	inner := at.child("*")
	additional := func(s *spec.Schema) *spec.Schema { return s.AdditionalProperties }
	w.keyword(inner, a, b, additional)

	before := byPattern(a)
	after := byPattern(b)
	// The keys of a pattern that has gone may be those of a new one, or of none.
	successors := b.each(additional)
	for _, pattern := range slices.Sorted(maps.Keys(after)) {
		if before[pattern] == nil {
			successors = append(successors, after[pattern]...)
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(before)) {
		w.walk(inner, w.together(before[pattern]), cmp.Or(w.together(after[pattern]), w.together(successors)))
	}

	inner.condition = true
	w.keyword(inner, a, b, func(s *spec.Schema) *spec.Schema { return s.PropertyNames })
}

func byPattern(f *flat) map[string][]*spec.Schema {
	schemas := map[string][]*spec.Schema{}
	for _, part := range f.parts {
		for _, p := range part.PatternProperties {
			schemas[p.Pattern] = append(schemas[p.Pattern], p.Schema)
		}
	}
	return schemas
}

func (w *editWalk) dependencies(at position, a, b *flat) {
	before := byDependency(a)
	after := byDependency(b)
	if len(before) == 0 {
		return
	}
	inner := at.beside(describing(b.whole))
	for _, name := range slices.Sorted(maps.Keys(before)) {
		w.walk(inner, w.together(before[name]), w.together(after[name]))
	}
}

func byDependency(f *flat) map[string][]*spec.Schema {
	schemas := map[string][]*spec.Schema{}
	for _, part := range f.parts {
		for _, d := range part.Dependencies {
			if d.Schema != nil {
				schemas[d.Name] = append(schemas[d.Name], d.Schema)
			}
		}
	}
	return schemas
}

// conditionals walks not, and each if with its then and else.
func (w *editWalk) conditionals(at position, a, b *flat) {
	test := at
	test.condition = true
	w.keyword(test, a, b, func(s *spec.Schema) *spec.Schema { return s.Not })

	withIf := func(s *spec.Schema) *spec.Schema {
		if s.If == nil {
			return nil
		}
		return s
	}
	before := a.each(withIf)
	after := b.each(withIf)
	if len(before) == 0 {
		return
	}
	sameIf := func(x, y *spec.Schema) bool { return w.schemas.Equal(x.If, y.If) }
	byIf := by(func(s *spec.Schema) string { return w.schemas.Digest(s.If) }).and(sameIf)
	inOrder := by(func(*spec.Schema) string { return "any" })
	pairs, removed, _ := pairUp(before, after, byIf.and(w.meanings.Equal), byIf, inOrder)
	for _, s := range removed {
		pairs = append(pairs, match[*spec.Schema]{s, absent})
	}
	for _, p := range pairs {
		inner := at.beside(b.parts)
		if !sameIf(p.before, p.after) {
			inner = at.beside(describing(b.whole)) // its fields may have moved under another condition
		}
		w.walk(test, p.before.If, p.after.If)
		w.walk(inner, p.before.Then, p.after.Then)
		w.walk(inner, p.before.Else, p.after.Else)
	}
}

// keyword walks all that the parts of a and of b have under one keyword.
func (w *editWalk) keyword(at position, a, b *flat, get func(*spec.Schema) *spec.Schema) {
	w.walk(at, w.together(a.each(get)), w.together(b.each(get)))
}

// together returns the one schema that stands for a list of them, so that a walk of a recursive schema ends. It returns nil for none.
func (w *editWalk) together(schemas []*spec.Schema) *spec.Schema {
	switch len(schemas) {
	case 0:
		return nil
	case 1:
		return schemas[0]
	}
	var addresses []byte
	for _, s := range schemas {
		addresses = fmt.Appendf(addresses, "%p ", s)
	}
	key := string(addresses)
	if w.joined[key] == nil {
		w.joined[key] = &spec.Schema{Pos: schemas[0].Pos, AllOf: schemas}
	}
	return w.joined[key]
}

// describing returns the schemas that may declare fields of a value of s.
func describing(s *spec.Schema) []*spec.Schema {
	return spec.Applied([]*spec.Schema{s}, func(s *spec.Schema) []*spec.Schema {
		branches := slices.Clone(s.OneOf)
		for _, d := range s.Dependencies {
			branches = append(branches, d.Schema)
		}
		return branches
	})
}

// declarations returns, by a field's name, the schemas that a list of objects give it.
func declarations(objects []*spec.Schema) map[string][]*spec.Schema {
	found := map[string][]*spec.Schema{}
	seen := map[*spec.Property]bool{}
	for _, s := range objects {
		for _, p := range s.Properties {
			if !p.Schema.Never && !seen[p] {
				seen[p] = true
				found[p.Name] = append(found[p.Name], p.Schema)
			}
		}
	}
	return found
}
