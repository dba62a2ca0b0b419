package compat

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/spec"
)

func itemAt(s *spec.Schema, i int) *spec.Schema {
	if i < len(s.Tuple) {
		return s.Tuple[i]
	}
	return s.Items
}

func (s shape) item(i int) (schemas []*spec.Schema) {
	for _, p := range s.parts {
		if item := itemAt(p, i); item != nil {
			schemas = append(schemas, item)
		}
	}
	return schemas
}

func never(s *spec.Schema) bool { return s.Never && !s.Nullable }

func (t *trial) array() {
	r := t.reader
	least := t.least(func(p *spec.Schema) *int { return p.MinItems })
	most := t.most(func(p *spec.Schema) *int { return p.MaxItems })
	rest := len(r.Tuple) // Every item from here on has the same rules.
	for _, p := range t.parts {
		rest = max(rest, len(p.Tuple))
		if p.Contains != nil {
			least = max(least, count(p.MinContains, 1))
		}
	}
	for i := 0; i <= rest && i < most; i++ {
		if slices.ContainsFunc(t.item(i), never) {
			most = i
			break
		}
		step := strconv.Itoa(i)
		if i == rest {
			step = "*"
		}
		t.add(t.under(step, t.within(t.item(i), itemAt(r, i))))
	}
	t.size("Items", "a length", least, most, r.MinItems, r.MaxItems)
	if r.UniqueItems && most > 1 && !slices.ContainsFunc(t.parts, func(p *spec.Schema) bool { return p.UniqueItems }) {
		t.refuse("uniqueItems", "repeated items", "requires unique ones")
	}
	if r.Contains != nil && !slices.ContainsFunc(t.parts, t.containsEnough) {
		t.doubt("contains", "an array without the item", "has a contains rule")
	}
}

func (t *trial) containsEnough(p *spec.Schema) bool {
	r := t.reader
	if p.Contains == nil || count(p.MinContains, 1) < count(r.MinContains, 1) {
		return false
	}
	if r.MaxContains != nil {
		return count(p.MaxContains, unbounded) <= *r.MaxContains && t.Equal(p.Contains, r.Contains)
	}
	return t.within([]*spec.Schema{p.Contains}, r.Contains) == nil
}
