package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
)

// inPlace returns the slots of the schemas that apply to the same value as s: always, and only sometimes.
func (s *Schema) inPlace() (always, sometimes []**Schema) {
	for i := range s.AllOf {
		always = append(always, &s.AllOf[i])
	}
	for _, list := range [][]*Schema{s.AnyOf, s.OneOf} {
		for i := range list {
			sometimes = append(sometimes, &list[i])
		}
	}
	for _, d := range s.Dependencies {
		sometimes = append(sometimes, &d.Schema)
	}
	for i, v := range s.Variants() {
		if v.TagOnly {
			sometimes = append(sometimes, &s.Discriminator.Variants[i].Schema)
		}
	}
	sometimes = append(sometimes, &s.Not, &s.If, &s.Then, &s.Else)
	return always, slices.DeleteFunc(sometimes, func(slot **Schema) bool { return *slot == nil })
}

// loops calls found with each slot that leads back to a schema that is already being applied to the same value.
func (l *loader) loops(found func(slot **Schema)) {
	const open, done = 1, 2
	state := make(map[*Schema]uint8, len(l.met))
	var visit func(s *Schema)
	visit = func(s *Schema) {
		state[s] = open
		always, sometimes := s.inPlace()
		for _, slot := range append(always, sometimes...) {
			switch state[*slot] {
			case open:
				found(slot)
			case 0:
				visit(*slot)
			}
		}
		state[s] = done
	}
	for _, s := range l.met {
		if state[s] == 0 {
			visit(s)
		}
	}
}

// breakCycles leaves no cycle that validation would go round without moving into the value.
func (l *loader) breakCycles() {
	looped := false
	l.loops(func(**Schema) { looped = true })
	if !looped {
		return
	}
	for _, s := range l.met {
		detachHeirs(s)
	}
	l.refuseLoops()
}

func (l *loader) refuseLoops() {
	l.loops(func(slot **Schema) {
		l.diags.Errorf((*slot).Pos, "this schema is defined by itself, so checking a value would never end").
			WithFix("a schema may refer to itself only within properties or items")
		*slot = &Schema{Pos: (*slot).Pos}
	})
}

// limitComposition bounds how deep schemas apply to one value through references. Whatever merges a schema's parts
// does work in proportion to that depth, for each schema.
func (l *loader) limitComposition() {
	depths := make(map[*Schema]int, len(l.met))
	var depth func(s *Schema) int
	depth = func(s *Schema) int {
		if depths[s] == 0 {
			deepest := 0
			always, sometimes := s.inPlace()
			for _, slot := range append(always, sometimes...) {
				if depth(*slot) >= source.MaxDepth {
					l.diags.Errorf(s.Pos, "schemas are composed deeper than the limit of %d levels", source.MaxDepth)
					*slot = &Schema{Pos: s.Pos}
				}
				deepest = max(deepest, depth(*slot))
			}
			depths[s] = deepest + 1
		}
		return depths[s]
	}
	for _, s := range l.met {
		depth(s)
	}
}

// detachHeirs reads the inheritance that OpenAPI tools write: a parent is a oneOf of its children, and each child an
// allOf of the parent. What a child inherits is the parent without the choice.
func detachHeirs(parent *Schema) {
	if len(parent.OneOf)+len(parent.AnyOf) == 0 {
		return
	}
	base := *parent
	base.Name = ""
	base.GoName = ""
	base.OneOf = nil
	base.AnyOf = nil
	base.BaseOf = parent
	seen := map[*Schema]bool{parent: true}
	var visit func(s *Schema)
	visit = func(s *Schema) {
		if seen[s] {
			return
		}
		seen[s] = true
		for i, part := range s.AllOf {
			if part == parent {
				s.AllOf[i] = &base
			} else {
				visit(part)
			}
		}
	}
	for _, child := range slices.Concat(parent.OneOf, parent.AnyOf) {
		visit(child)
	}
}
