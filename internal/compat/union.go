package compat

import (
	"slices"

	"github.com/evgen-dev/evgen/spec"
)

func (t *trial) applicators() {
	r := t.reader
	for _, part := range r.AllOf {
		t.add(t.compare(t.inspection, part))
	}
	if !t.namedVariants() {
		t.unions()
	}
	if r.Not != nil && !t.outside(r.Not) {
		t.doubt("not", "an excluded value", `has a "not" rule`)
	}
	if r.If != nil {
		t.condition()
	}
}

func (t *trial) unions() {
	r := t.reader
	if len(r.AnyOf) > 0 {
		t.branches("anyOf", r.AnyOf, t.rivals(t.shape, r.AnyOf))
	}
	if len(r.OneOf) > 0 {
		rivals := t.rivals(t.shape, r.OneOf)
		if i := t.branches("oneOf", r.OneOf, rivals); i >= 0 && len(rivals) > 1 && !t.settled(i) &&
			slices.ContainsFunc(rivals, func(j int) bool { return j != i && !t.outside(r.OneOf[j]) }) {
			t.doubt("oneOf", "a value that two alternatives accept", "requires exactly one")
		}
	}
}

// branches returns the index of a branch that accepts the whole shape, or else
// records why none does and returns -1.
func (t *trial) branches(keyword string, branches []*spec.Schema, rivals []int) int {
	for _, i := range rivals {
		if t.includes(t.parts, branches[i]) {
			return i
		}
	}
	for _, i := range rivals {
		if !t.mayLackKey(t.inspection, branches[i]) && t.compare(t.inspection, branches[i]) == nil {
			return i
		}
	}
	// A branch that wants only keys which the writer has is the likeliest counterpart, and has the best reasons.
	near := t.near(branches, slices.DeleteFunc(slices.Clone(rivals), func(i int) bool { return t.lacksKey(t.inspection, branches[i]) }))
	const few = 64
	if len(near) == 0 && len(rivals) <= few {
		// Each of the others refuses the shape, so their reasons help only where one stands out.
		if others := t.near(branches, rivals); len(others) == 1 {
			near = others
		}
	}
	switch len(near) {
	case 0:
		t.refuse(keyword, t.describe(), "has no alternative for it")
	case 1:
		t.add(near[0])
	default:
		// Several branches together might cover what none does alone.
		for _, r := range slices.MinFunc(near, func(a, b []Reason) int { return len(a) - len(b) }) {
			r.Unsure = true
			t.add([]Reason{r})
		}
	}
	return -1
}

// near returns the reasons of each branch at the indexes that may accept some of the shape's values.
// One that only wants a new field is among them.
func (t *trial) near(branches []*spec.Schema, indexes []int) (near [][]Reason) {
	const enough = 8 // one of many is a guess in any case
	for _, i := range indexes {
		if len(near) == enough {
			break
		}
		if !t.disjoint(t.shape, branches[i], false) {
			near = append(near, t.compare(t.inspection, branches[i]))
		}
	}
	return near
}

func (s shape) describe() string {
	for _, p := range slices.Backward(s.parts) {
		if p.Name != "" {
			return kindNames[s.kinds] + " (" + p.Name + ")"
		}
	}
	return kindNames[s.kinds]
}

// settled reports whether the reader's discriminator always picks branch i.
func (t *trial) settled(i int) bool {
	d := t.reader.Discriminator
	if d == nil || t.kinds != spec.TypeObject {
		return false
	}
	tags := d.Tags(t.reader.OneOf[i])
	// With the same discriminator on both sides, a value that only this branch
	// accepted, or that named it, still does so unless the branches have changed.
	if slices.ContainsFunc(t.parts, t.sameTagsNoWider) {
		return true
	}
	if !t.requires(t.shape, d.Property) {
		return false
	}
	for _, s := range t.shapes(shape{kinds: allKinds}, t.member(d.Property, t.parts...)...) {
		values, finite := t.values(s)
		if !finite || slices.ContainsFunc(values, func(value string) bool {
			return !slices.ContainsFunc(tags, func(tag string) bool { return quote(tag) == value })
		}) {
			return false
		}
	}
	return true
}

// sameTagsNoWider reports whether a writer's union has the reader's tags, and
// for each of them a branch that accepts the same values.
func (t *trial) sameTagsNoWider(p *spec.Schema) bool {
	r := t.reader
	if p.Discriminator == nil || p.Discriminator.Property != r.Discriminator.Property || len(p.OneOf) != len(r.OneOf) {
		return false
	}
	for i, theirs := range r.OneOf {
		ours := p.OneOf[i]
		if !slices.Equal(p.Discriminator.Tags(ours), r.Discriminator.Tags(theirs)) ||
			t.within([]*spec.Schema{ours}, theirs) != nil || t.within([]*spec.Schema{theirs}, ours) != nil {
			return false
		}
	}
	return true
}

func (t *trial) condition() {
	r := t.reader
	if !t.outside(r.If) {
		for _, s := range t.shapes(t.shape, r.If) {
			t.add(t.fits(s, r.Then))
		}
	}
	if r.Else != nil && t.fits(t.shape, r.If) != nil {
		t.add(t.fits(t.without(r.If), r.Else))
	}
}

// outside reports whether other is sure to refuse every value of the shape.
func (t *trial) outside(other *spec.Schema) bool {
	return t.lacksKey(t.inspection, other) || t.excludes(t.inspection, other) || t.disjoint(t.shape, other, true) ||
		slices.ContainsFunc(t.excluded, func(e *spec.Schema) bool { return t.within([]*spec.Schema{other}, e) == nil })
}

// disjoint reports whether each alternative of other has a rule that the shape
// always breaks. With byAbsence, lacking a required key counts.
func (c *checker) disjoint(s shape, other *spec.Schema, byAbsence bool) bool {
	if values, finite := c.values(s); finite {
		return !slices.ContainsFunc(values, func(value string) bool { _, no := c.accepts(other, value); return !no })
	}
	key := c.key(s.parts, other)
	if c.separating[key] || c.exhausted() {
		c.provisional++
		return false
	}
	c.separating[key] = true
	defer delete(c.separating, key)
	return !slices.ContainsFunc(c.shapes(s, other), func(both shape) bool { return !c.empty(both, s, byAbsence) })
}

// empty reports whether both, a narrowing of the writer's shape, has no value.
func (c *checker) empty(both, writer shape, byAbsence bool) bool {
	if values, finite := c.values(both); finite {
		return len(values) == 0
	}
	switch both.kinds {
	case spec.TypeString:
		least, most := both.lengths()
		return least > most
	case spec.TypeArray:
		return both.least(func(p *spec.Schema) *int { return p.MinItems }) > both.most(func(p *spec.Schema) *int { return p.MaxItems })
	case spec.TypeObject:
		return slices.ContainsFunc(both.keys(), func(key string) bool {
			return c.requires(both, key) && (byAbsence && !c.sends(writer, key) || c.clash(key, both, writer, byAbsence))
		})
	default:
		return false
	}
}

// clash reports whether no value of the writer's under a key suits the other parts.
func (c *checker) clash(key string, both, writer shape, byAbsence bool) bool {
	theirs := c.member(key, both.parts[len(writer.parts):]...)
	if theirs == nil {
		return false
	}
	return !slices.ContainsFunc(c.shapes(shape{kinds: allKinds}, c.member(key, writer.parts...)...), func(s shape) bool {
		return !slices.ContainsFunc(theirs, func(other *spec.Schema) bool { return c.disjoint(s, other, byAbsence) })
	})
}
