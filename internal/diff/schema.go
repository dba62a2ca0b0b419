package diff

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec"
)

// schema judges a change by direction: what is sent may narrow, and what is received may widen.
func (s scope) schema(kind, subject string, before, after *spec.Schema, f flow) {
	if s.schemas.Equal(before, after) {
		return
	}
	told := map[string]bool{}
	report := func(r compat.Reason, s scope, direction flow, text string) {
		impact := Compatible
		switch {
		case f&direction == 0 && (r.Unsure || told[r.Pointer]):
			return
		case f&direction == 0:
			direction = f
		case r.Unsure:
			impact = Unknown
		default:
			impact = Breaking
		}
		s.Pointer = r.Pointer
		s.add(impact, kind, "%s, %s: %s", place(subject, r.Pointer), direction, text)
	}
	wider, narrower := s.schemas.Check(after, before).Reasons, s.schemas.Check(before, after).Reasons
	// A place that breaks is not also listed as compatible from the other side.
	for direction, reasons := range map[flow][]compat.Reason{sent: wider, received: narrower} {
		for _, r := range reasons {
			told[r.Pointer] = told[r.Pointer] || f&direction != 0
		}
	}
	count := len(*s.report)
	for _, r := range wider {
		report(r, s.at(r.Reader, r.Writer), sent, r.Explain("the new schema", "the old"))
	}
	for _, r := range narrower {
		report(r, s.at(r.Writer, r.Reader), received, r.Explain("the old schema", "the new"))
	}
	// A field whose fault was cut from the list must not be called compatible.
	if f&sent != 0 && len(wider) == compat.MaxReasons || f&received != 0 && len(narrower) == compat.MaxReasons {
		s.at(before.Pos, after.Pos).add(Unknown, kind, "%s: only the first %d changes in a direction are listed", subject, compat.MaxReasons)
		return
	}
	for _, c := range (*s.report)[count:] {
		told[c.Pointer] = true
	}
	w := fieldWalk{scope: s, kind: kind, subject: subject, told: told, visited: map[match[*spec.Schema]]bool{}}
	w.walk("", before, after)
}

func place(subject, pointer string) string { return strings.TrimSpace(subject + " " + pointer) }

func child(pointer, key string) string { return pointer + jsonpointer.Of(key) }

// fieldWalk lists the fields that came or went without breaking either direction.
type fieldWalk struct {
	scope
	kind, subject string
	told          map[string]bool
	visited       map[match[*spec.Schema]]bool
}

func (w fieldWalk) walk(pointer string, before, after *spec.Schema) {
	if before == nil || after == nil || w.visited[match[*spec.Schema]{before, after}] || w.schemas.Equal(before, after) {
		return
	}
	w.visited[match[*spec.Schema]{before, after}] = true
	a, b := flatten(before), flatten(after)
	pairs, removed, added := pairUp(a.Properties, b.Properties, by(func(p *spec.Property) string { return child("", p.Name) }))
	for _, p := range removed {
		w.note(w.at(p.Pos, nowhere), child(pointer, p.Name), "removed")
	}
	for _, p := range added {
		w.note(w.at(nowhere, p.Pos), child(pointer, p.Name), "added")
	}
	for _, p := range pairs {
		w.walk(child(pointer, p.after.Name), p.before.Schema, p.after.Schema)
	}
	w.walk(pointer+"/*", a.Items, b.Items)
	w.walk(pointer+"/*", a.AdditionalProperties, b.AdditionalProperties)
	named := by(func(s *spec.Schema) string { return s.Name + " of type " + s.Types.String() })
	branches, _, _ := pairUp(a.AnyOf, b.AnyOf, by(w.schemas.Digest).and(w.schemas.Equal), named)
	for _, p := range branches {
		w.walk(pointer, p.before, p.after)
	}
}

func (w fieldWalk) note(s scope, pointer, verb string) {
	if s.Pointer = pointer; !w.told[pointer] {
		s.add(Compatible, w.kind, "%s: the field was %s", place(w.subject, pointer), verb)
	}
}

// flatten gathers the children of a schema and of its allOf, with all branches as AnyOf.
func flatten(s *spec.Schema) (flat spec.Schema) {
	named := map[string]bool{}
	for _, part := range s.Parts() {
		for _, p := range part.Properties {
			if !named[p.Name] {
				flat.Properties, named[p.Name] = append(flat.Properties, p), true
			}
		}
		flat.AnyOf = slices.Concat(flat.AnyOf, part.AnyOf, part.OneOf)
		if part.Items != nil {
			flat.Items = part.Items
		}
		if part.AdditionalProperties != nil {
			flat.AdditionalProperties = part.AdditionalProperties
		}
	}
	return flat
}
