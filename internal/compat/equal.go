package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/spec"
)

type pair struct{ a, b *spec.Schema }

// Equal reports whether two schemas are made of the same rules, whatever their
// names, prose and order of keys. It walks both graphs in step until it has seen every pair.
func (c *Comparer) Equal(a, b *spec.Schema) bool {
	start := pair{a, b}
	if same, known := c.same[start]; known || c.outline(a).rules != c.outline(b).rules {
		return same
	}
	seen := map[pair]bool{}
	for todo := []pair{start}; len(todo) > 0; todo = todo[1:] {
		p := todo[0]
		same, known := c.same[p]
		if p.a == p.b || same || seen[p] {
			continue
		}
		seen[p] = true
		ours := c.outline(p.a)
		theirs := c.outline(p.b)
		if known || ours.rules != theirs.rules {
			c.same[p] = false
			c.same[start] = false
			return false
		}
		for i, child := range ours.children {
			todo = append(todo, pair{child, theirs.children[i]})
		}
	}
	for p := range seen {
		c.same[p] = true
	}
	return true
}

// outline is a schema's own rules as text, and its subschemas in an order that the text fixes.
type outline struct {
	rules    unique.Handle[string]
	children []*spec.Schema
}

func (c *Comparer) outline(s *spec.Schema) outline {
	o, ok := c.outlines[s]
	if !ok {
		o = outlineOf(cmp.Or(s, anything), c.annotations)
		c.outlines[s] = o
	}
	return o
}

func outlineOf(s *spec.Schema, annotations bool) outline {
	var b strings.Builder
	add := func(texts ...string) {
		for _, text := range texts {
			b.WriteString(strconv.Itoa(len(text)))
			b.WriteByte(':')
			b.WriteString(text)
		}
		b.WriteByte(';')
	}
	add(s.Pattern, fmt.Sprint(s.Never, int(s.Types), s.Nullable, s.UniqueItems))
	add(slices.Sorted(slices.Values(s.Required))...)
	add(string(s.Minimum), string(s.Maximum), string(s.ExclusiveMinimum), string(s.ExclusiveMaximum), string(s.MultipleOf))
	for _, n := range []*int{s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinContains, s.MaxContains, s.MinProperties, s.MaxProperties} {
		add(strconv.Itoa(count(n, -1)))
	}
	if lo, hi := s.IntegerRange(); lo != nil {
		add("range", lo.String(), hi.String())
	}
	if format.Lookup(s.Format) != nil {
		add("format", s.Format)
	}
	if s.Const != nil {
		add("const", string(s.Const.JSON()))
	}
	add(slices.Sorted(slices.Values(enumTexts(s)))...)
	if annotations {
		add(s.Format, s.ContentEncoding, s.ContentMediaType, fmt.Sprint(s.OpenEnum, s.LenientTime))
		if s.Tag != nil {
			add("tag", s.Tag.Property, s.Tag.Value)
		}
		for _, unread := range s.Unread {
			add("unread", string(unread.Canonical()))
		}
		for _, known := range s.KnownValues {
			add("known", string(known.Canonical()))
		}
	}
	if annotations && s.Default != nil {
		add("default", string(s.Default.Canonical()))
	}

	add(fmt.Sprint(len(s.Tuple), len(s.AllOf), len(s.AnyOf), len(s.OneOf), s.Contains == nil, s.Not == nil, s.If == nil))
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
		add(append([]string{"dependency", d.Name}, d.Required...)...)
		children = append(children, d.Schema)
	}
	if s.Variants() != nil {
		add(append([]string{"excluded"}, s.Discriminator.Excluded...)...)
	}
	for _, variant := range s.Variants() {
		add(append([]string{"variant", s.Discriminator.Property}, variant.Tags...)...)
		children = append(children, variant.Schema)
	}
	return outline{unique.Make(b.String()), children}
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
