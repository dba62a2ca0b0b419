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
// names, prose and order of keys. It walks both graphs in step, and remembers the answer for every pair on the way.
func (c *Comparer) Equal(a, b *spec.Schema) bool {
	w := equalityWalk{Comparer: c}
	same, _ := w.visit(pair{a, b})
	// What is still open leads to the difference.
	for _, p := range w.open {
		c.same[p] = false
	}
	return same
}

// equalityWalk is a depth-first search that settles each cycle of pairs as a whole, as Tarjan's algorithm does.
type equalityWalk struct {
	*Comparer
	// open lists the pairs that are taken as equal for now, and places has their indexes.
	open   []pair
	places map[pair]int
}

// visit reports whether a pair is equal, provided that the open pairs from the index restsOn on are.
func (w *equalityWalk) visit(p pair) (same bool, restsOn int) {
	place := len(w.open)
	if p.a == p.b {
		return true, place
	}
	if same, known := w.same[p]; known {
		return same, place
	}
	if earlier, isOpen := w.places[p]; isOpen {
		return true, earlier
	}
	ours := w.outline(p.a)
	theirs := w.outline(p.b)
	if ours.rules != theirs.rules {
		return false, place
	}
	if w.places == nil {
		w.places = map[pair]int{}
	}
	w.places[p] = place
	w.open = append(w.open, p)
	restsOn = place
	for i, child := range ours.children {
		same, earliest := w.visit(pair{child, theirs.children[i]})
		if !same {
			return false, place
		}
		restsOn = min(restsOn, earliest)
	}
	if restsOn == place {
		for _, settled := range w.open[place:] {
			w.same[settled] = true
		}
		w.open = w.open[:place]
	}
	return true, restsOn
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
