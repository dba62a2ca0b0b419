package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/oracle"
)

type pair struct{ a, b *spec.Schema }

// equal walks both graphs in step until it has seen every pair.
func (c *checker) equal(a, b *spec.Schema) bool {
	start := pair{a, b}
	seen := map[pair]bool{}
	for todo := []pair{start}; len(todo) > 0; todo = todo[1:] {
		p := todo[0]
		same, known := c.same[p]
		if p.a == p.b || same || seen[p] {
			continue
		}
		seen[p] = true
		rulesA, childrenA := outline(cmp.Or(p.a, anything))
		rulesB, childrenB := outline(cmp.Or(p.b, anything))
		if known || rulesA != rulesB {
			c.same[p], c.same[start] = false, false
			return false
		}
		for i := range childrenA {
			todo = append(todo, pair{childrenA[i], childrenB[i]})
		}
	}
	for p := range seen {
		c.same[p] = true
	}
	return true
}

// outline returns a schema's own rules as text, and its subschemas in an order
// that the text fixes.
func outline(s *spec.Schema) (string, []*spec.Schema) {
	var b strings.Builder
	add := func(values ...any) { fmt.Fprintf(&b, "%#v", values) }
	add(s.Never, s.Types, s.Nullable, s.Pattern, s.UniqueItems, slices.Sorted(slices.Values(s.Required)))
	add(s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum, s.MultipleOf)
	for _, n := range []*int{s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinContains, s.MaxContains, s.MinProperties, s.MaxProperties} {
		add(count(n, -1))
	}
	if lo, hi := oracle.IntegerRange(s); lo != nil {
		add(lo.String(), hi.String())
	}
	if format.Lookup(s.Format) != nil {
		add(s.Format)
	}
	if s.Const != nil {
		add("const", string(s.Const.JSON()))
	}
	add(slices.Sorted(slices.Values(enumTexts(s))))
	if s.Discriminator != nil {
		for _, branch := range s.OneOf {
			add(s.Discriminator.Property, oracle.Tags(s.Discriminator, branch))
		}
	}

	add(len(s.Tuple), len(s.AllOf), len(s.AnyOf), len(s.OneOf), s.Contains == nil, s.Not == nil, s.If == nil)
	children := slices.Concat(s.Tuple, s.AllOf, s.AnyOf, s.OneOf,
		[]*spec.Schema{s.Items, s.Contains, s.AdditionalProperties, s.PropertyNames, s.Not, s.If, s.Then, s.Else})
	for _, p := range slices.SortedFunc(slices.Values(s.Properties), func(p, q *spec.Property) int { return cmp.Compare(p.Name, q.Name) }) {
		add("property", p.Name)
		children = append(children, p.Schema)
	}
	for _, p := range s.PatternProperties {
		add("pattern", p.Pattern)
		children = append(children, p.Schema)
	}
	for _, d := range s.Dependencies {
		add("dependency", d.Name, d.Required)
		children = append(children, d.Schema)
	}
	return b.String(), children
}

func enumTexts(s *spec.Schema) (texts []string) {
	for _, n := range s.Enum {
		texts = append(texts, string(n.JSON()))
	}
	return texts
}

func count(n *int, absent int) int {
	if n == nil {
		return absent
	}
	return *n
}
