package broker

import (
	"cmp"
	"slices"
)

// index finds the triggers that an event may match, at a cost that does not grow with those that it cannot.
//
// A filter is read as alternatives, each a list of keys that must all hold. An alternative is a path of nested
// indexes, one step a key, so that triggers which share a type and differ in source are told apart as cheaply as
// any. What no key expresses (not, data) is left to the filter itself, which has the last word on every candidate.
type index struct {
	triggers []int32
	branches []*branch
}

// branch holds the keys on one field.
type branch struct {
	field field
	exact map[string]*index
	// forward holds prefixes and patterns; backward, suffixes.
	forward, backward trie
}

// trie has one edge for each byte.
type trie struct {
	labels []byte
	next   []*trie
	stars  []star
	// open is reached by any text that gets this far, and closed by one that ends here.
	open, closed *index
}

// star is the edge of a wildcard.
type star struct {
	separator byte
	next      *trie
}

// key is one thing that a field must satisfy.
type key struct {
	field field
	how   keyKind
	text  string
}

type keyKind uint8

const (
	keyExact keyKind = iota
	keyPrefix
	keySuffix
	keyPattern
)

// These bound the product of a filter's choices, and the length of each. Keys that would pass them are left out.
const (
	maxAlternatives = 64
	maxKeys         = 16
)

// alternatives returns lists of keys, of which one holds whenever t does.
func (t *test) alternatives() (choices [][]key) {
	switch t.op {
	case opAny:
		for i := range t.parts {
			choices = append(choices, t.parts[i].alternatives()...)
		}
		return choices
	case opAll:
		choices = [][]key{nil}
		for i := range t.parts {
			choices = product(choices, t.parts[i].alternatives())
		}
		return choices
	case opSubject:
		return [][]key{{{t.field, keyPattern, t.pattern.text}}}
	case opText:
		for _, text := range t.match.Exact {
			choices = append(choices, []key{{t.field, keyExact, text}})
		}
		if choices != nil {
			return choices
		}
		return [][]key{{{t.field, keyPrefix, t.match.Prefix}, {t.field, keySuffix, t.match.Suffix}}}
	}
	return [][]key{nil}
}

func product(left, right [][]key) (both [][]key) {
	if len(left)*len(right) > max(maxAlternatives, len(left), len(right)) || len(left[0]) >= maxKeys {
		return left
	}
	for _, l := range left {
		for _, r := range right {
			both = append(both, slices.Concat(l, r))
		}
	}
	return both
}

func (x *index) add(trigger int32, t *test) {
	for _, keys := range t.alternatives() {
		// One order for all, so that triggers share their first steps.
		slices.SortStableFunc(keys, func(a, b key) int {
			return cmp.Or(cmp.Compare(a.field.kind, b.field.kind), cmp.Compare(a.field.attribute, b.field.attribute), cmp.Compare(a.field.name, b.field.name))
		})
		at := x
		for _, k := range keys {
			if k.text != "" || k.how == keyExact {
				at = at.step(k)
			}
		}
		at.triggers = append(at.triggers, trigger)
	}
}

// step returns the index behind a key, which it makes if need be.
func (x *index) step(k key) *index {
	i := slices.IndexFunc(x.branches, func(b *branch) bool { return b.field == k.field })
	if i < 0 {
		i = len(x.branches)
		x.branches = append(x.branches, &branch{field: k.field, exact: map[string]*index{}})
	}
	b := x.branches[i]
	if k.how == keyExact {
		if b.exact[k.text] == nil {
			b.exact[k.text] = new(index)
		}
		return b.exact[k.text]
	}
	t := &b.forward
	open := k.how != keyPattern
	if k.how == keySuffix {
		t = &b.backward
	}
	for i := range len(k.text) {
		switch c := k.text[i]; {
		case k.how == keySuffix:
			t = t.grow(k.text[len(k.text)-1-i])
		case k.how == keyPattern && c == '>':
			open = true
		case k.how == keyPattern && c == '*':
			t = t.growStar(Pattern{k.text}.Separator(i))
		default:
			t = t.grow(c)
		}
	}
	end := &t.closed
	if open {
		end = &t.open
	}
	if *end == nil {
		*end = new(index)
	}
	return *end
}

func (t *trie) child(c byte) *trie {
	for i, label := range t.labels {
		if label == c {
			return t.next[i]
		}
	}
	return nil
}

func (t *trie) grow(c byte) *trie {
	if t.child(c) == nil {
		t.labels = append(t.labels, c)
		t.next = append(t.next, new(trie))
	}
	return t.child(c)
}

func (t *trie) growStar(separator byte) *trie {
	i := slices.IndexFunc(t.stars, func(s star) bool { return s.separator == separator })
	if i < 0 {
		i = len(t.stars)
		t.stars = append(t.stars, star{separator, new(trie)})
	}
	return t.stars[i].next
}

// collect appends the candidates for an event, in no order and perhaps repeated.
func (x *index) collect(found []int32, v *view) []int32 {
	if x == nil {
		return found
	}
	found = append(found, x.triggers...)
	for _, b := range x.branches {
		text, ok := v.text(&b.field)
		if !ok {
			continue
		}
		found = b.forward.collect(b.exact[text].collect(found, v), v, text)
		for t, i := &b.backward, len(text)-1; i >= 0; i-- {
			t = t.child(text[i])
			if t == nil {
				break
			}
			found = t.open.collect(found, v)
		}
	}
	return found
}

func (t *trie) collect(found []int32, v *view, text string) []int32 {
	for ; t != nil; t, text = t.child(text[0]), text[1:] {
		if t.open != nil {
			found = t.open.collect(found, v)
		}
		if text == "" {
			return t.closed.collect(found, v)
		}
		for _, s := range t.stars {
			found = s.next.collect(found, v, text[level(text, s.separator):])
		}
	}
	return found
}
