package compat

import (
	"slices"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// shape is one alternative of a writer, with its unions and conditions chosen.
// It describes at least the values of that alternative, and perhaps more.
type shape struct {
	// kinds is a single type once shapes has returned. Integers are TypeNumber.
	kinds spec.Types
	// parts all accept the value.
	parts []*spec.Schema
	// excluded all refuse it.
	excluded []*spec.Schema
	// loose marks a shape that leaves some of the writer's rules out.
	loose bool
	// partial marks one that leaves out a union, and so the keys that it mentions.
	partial bool
}

const (
	allKinds = spec.TypeNull | spec.TypeBoolean | spec.TypeNumber | spec.TypeString | spec.TypeArray | spec.TypeObject
	// maxShapes bounds the product of a writer's unions. Past it they are left out.
	maxShapes = 2048
)

func kindsOf(s *spec.Schema) spec.Types {
	switch {
	case s.Never:
		return 0
	case s.Types == 0:
		return allKinds
	case s.Types.Has(spec.TypeInteger):
		return s.Types&^spec.TypeInteger | spec.TypeNumber
	}
	return s.Types
}

func (s shape) with(part *spec.Schema) shape {
	s.parts = append(slices.Clip(s.parts), part)
	return s
}

func (s shape) without(schemas ...*spec.Schema) shape {
	s.excluded = slices.Concat(s.excluded, schemas)
	return s
}

func (s shape) pos() diag.Pos {
	for _, part := range slices.Backward(s.parts) {
		if part.Pos != (diag.Pos{}) {
			return part.Pos
		}
	}
	return diag.Pos{}
}

// shapes narrows base by all the schemas, and returns alternatives of one type each.
func (c *checker) shapes(base shape, schemas ...*spec.Schema) (split []shape) {
	list := []shape{base}
	for _, s := range schemas {
		list = c.narrowAll(list, s)
	}
	for _, s := range list {
		for kind := spec.TypeNull; kind <= spec.TypeObject; kind <<= 1 {
			if one := s; s.kinds.Has(kind) {
				one.kinds = kind
				split = append(split, one)
			}
		}
	}
	return split
}

func (c *checker) narrowAll(list []shape, by *spec.Schema) []shape {
	return fork(list, func(s shape) []shape { return c.narrow(s, by) })
}

// fork replaces each shape by its alternatives, unless they are too many.
func fork(list []shape, alternatives func(shape) []shape) (forked []shape) {
	for _, s := range list {
		forked = append(forked, alternatives(s)...)
		if len(forked) > maxShapes {
			forked = slices.Clone(list)
			for i := range forked {
				forked[i].loose = true
				forked[i].partial = true
			}
			break
		}
	}
	return forked
}

func (c *checker) narrow(s shape, by *spec.Schema) []shape {
	if by == nil || slices.Contains(s.parts, by) {
		return []shape{s}
	}
	if c.exhausted() {
		s.loose = true
		s.partial = true
		return []shape{s}
	}
	s = s.with(by)
	var null []shape
	if by.Nullable && s.kinds.Has(spec.TypeNull) {
		null = []shape{s}
		null[0].kinds = spec.TypeNull
		s.kinds = s.kinds &^ spec.TypeNull
	}
	s.kinds &= kindsOf(by)
	if s.kinds == 0 {
		return null
	}
	if by.Not != nil {
		s = s.without(by.Not)
		s.loose = true
	}
	list := []shape{s}
	for _, part := range by.AllOf {
		list = c.narrowAll(list, part)
	}
	descendants := c.descendantShapes(list, by)
	list = c.choose(list, by.AnyOf, false)
	list = c.choose(list, by.OneOf, by.Discriminator == nil)
	list = append(list, descendants...)
	if by.If != nil {
		list = fork(list, func(s shape) []shape {
			return slices.Concat(c.narrowAll(c.narrow(s, by.If), by.Then), c.narrow(s.without(by.If), by.Else))
		})
	}
	return append(null, list...)
}

func (c *checker) choose(list []shape, branches []*spec.Schema, exclusive bool) []shape {
	if len(branches) == 0 {
		return list
	}
	return fork(list, func(s shape) (chosen []shape) {
		for i, branch := range branches {
			for _, one := range c.narrow(s, branch) {
				if exclusive {
					chosen = append(chosen, c.alone(one, branches, i)...)
				} else {
					chosen = append(chosen, one)
				}
			}
		}
		return chosen
	})
}

// alone takes out of a shape of branch i what the other branches accept.
func (c *checker) alone(s shape, branches []*spec.Schema, i int) (list []shape) {
	if slices.ContainsFunc(s.parts, func(p *spec.Schema) bool { return p.Const != nil || p.Enum != nil }) {
		return []shape{s} // Each value is tried against the whole union, which is among the parts.
	}
	// Only objects have a tag.
	for _, kinds := range []spec.Types{s.kinds &^ spec.TypeObject, s.kinds & spec.TypeObject} {
		if one := s; kinds != 0 {
			one.kinds = kinds
			one.excluded = slices.Clip(s.excluded)
			for _, j := range c.rivals(one, branches) {
				if j != i {
					one.excluded = append(one.excluded, branches[j])
				}
			}
			list = append(list, one)
		}
	}
	return list
}

// values lists a shape's values as JSON, if they are few enough to try each.
func (c *checker) values(s shape) (values []string, finite bool) {
	values, finite = s.candidates()
	return slices.DeleteFunc(values, func(value string) bool {
		_, wrongKind := c.accepts(ofKind[s.kinds], value)
		return wrongKind ||
			slices.ContainsFunc(s.parts, func(p *spec.Schema) bool { _, no := c.accepts(p, value); return no }) ||
			slices.ContainsFunc(s.excluded, func(e *spec.Schema) bool { yes, _ := c.accepts(e, value); return yes })
	}), finite
}

var ofKind = map[spec.Types]*spec.Schema{
	spec.TypeNull: {Types: spec.TypeNull}, spec.TypeBoolean: {Types: spec.TypeBoolean}, spec.TypeString: {Types: spec.TypeString},
	spec.TypeArray: {Types: spec.TypeArray}, spec.TypeObject: {Types: spec.TypeObject},
	// Stated by exclusion, since the type number would refuse what no float holds.
	spec.TypeNumber: {Not: &spec.Schema{Types: allKinds &^ spec.TypeNumber}},
}

func (s shape) candidates() ([]string, bool) {
	if s.kinds == spec.TypeNull {
		return []string{"null"}, true
	}
	for _, p := range s.parts {
		if p.Const != nil {
			return []string{string(p.Const.JSON())}, true
		}
		if p.Enum != nil {
			return enumTexts(p), true
		}
	}
	if s.kinds == spec.TypeBoolean {
		return []string{"false", "true"}, true
	}
	if s.kinds == spec.TypeNumber {
		return numbersOf(s.parts...).list()
	}
	return nil, false
}

// least is the highest of the parts' lower limits on a size.
func (s shape) least(limit func(*spec.Schema) *int) (n int) {
	for _, p := range s.parts {
		n = max(n, count(limit(p), 0))
	}
	return n
}

// most is the lowest of the parts' upper limits on a size.
func (s shape) most(limit func(*spec.Schema) *int) int {
	n := unbounded
	for _, p := range s.parts {
		n = min(n, count(limit(p), unbounded))
	}
	return n
}
