package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
)

// maxDepth is how deep filters may nest. It also ends one that contains itself.
const maxDepth = 64

// Matcher is a filter that has been checked and is ready to run.
type Matcher struct{ root test }

// Compile checks f and prepares it. Later changes to f have no effect on the result.
func (f Filter) Compile() (*Matcher, error) {
	root, err := f.compile(0)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	return &Matcher{root}, nil
}

// Matches reports whether the filter selects e. It can serve as a [bus.Filter].
func (m *Matcher) Matches(e *bus.RawEvent) bool { return m.root.holds(&view{RawEvent: e}) }

// Admits reports whether the filter can match an event of a message, going by its type, version, category, entity and action.
func (m *Matcher) Admits(info *bus.MessageInfo) bool { return m.root.can(true, info) }

type operator uint8

const (
	opAll operator = iota
	opAny
	opNot
	opText
	opSubject
	opData
)

// test is a node of a compiled filter. It is no interface, so that a view can stay on the stack.
type test struct {
	op      operator
	parts   []test
	field   field
	match   Match
	pattern Pattern
	data    *dataTest
}

func (f *Filter) compile(depth int) (test, error) {
	var all test
	if depth > maxDepth {
		return all, fmt.Errorf("it nests deeper than the limit of %d levels", maxDepth)
	}
	text := func(at field, m Match) {
		m.Exact = slices.Clone(m.Exact)
		all.parts = append(all.parts, test{op: opText, field: at, match: m})
	}
	attributes := []event.Attribute{event.AttrType, event.AttrCategory, event.AttrSource, event.AttrEntityType, event.AttrAction}
	for i, m := range []Match{f.Type, f.Category, f.Source, f.Entity, f.Action} {
		if !m.IsZero() {
			text(attributeField(attributes[i].String()), m)
		}
	}
	if f.SubjectPrefix != "" {
		text(field{kind: inAddress}, Prefix(f.SubjectPrefix))
	}
	for name, m := range f.Headers {
		text(field{kind: inHeader, name: name}, m)
	}
	for name, m := range f.Attributes {
		text(attributeField(name), m)
	}
	if f.Subject != "" {
		pattern, err := ParsePattern(f.Subject)
		if err != nil {
			return all, fmt.Errorf("subject %q: %w", f.Subject, err)
		}
		all.parts = append(all.parts, test{op: opSubject, field: field{kind: inAddress}, pattern: pattern})
	}
	group := func(op operator, filters ...Filter) (err error) {
		parts := make([]test, len(filters))
		for i := 0; i < len(parts) && err == nil; i++ {
			parts[i], err = filters[i].compile(depth + 1)
		}
		if len(parts) > 0 {
			all.parts = append(all.parts, test{op: op, parts: parts})
		}
		return err
	}
	err := errors.Join(group(opAll, f.All...), group(opAny, f.Any...))
	if f.Not != nil && err == nil {
		err = group(opNot, *f.Not)
	}
	// These come last, as they alone read the payload.
	for _, key := range slices.Sorted(maps.Keys(f.Data)) {
		data, err := newDataTest(key, f.Data[key])
		if err != nil {
			return all, fmt.Errorf("data %q: %w", key, err)
		}
		all.parts = append(all.parts, test{op: opData, data: data})
	}
	return all, err
}

func (t *test) holds(v *view) bool {
	switch t.op {
	case opText:
		text, ok := v.text(&t.field)
		return ok && t.match.Matches(text)
	case opSubject:
		return t.pattern.Matches(v.address())
	case opData:
		return t.data.holds(v.json())
	case opNot:
		return !t.parts[0].holds(v)
	}
	decisive := t.op == opAny
	for i := range t.parts {
		if t.parts[i].holds(v) == decisive {
			return decisive
		}
	}
	return !decisive
}

// can reports whether the test can come out as want for some event of a message.
func (t *test) can(want bool, m *bus.MessageInfo) bool {
	switch t.op {
	case opText:
		text := t.field.fixed(m)
		return text == "" || t.match.Matches(text) == want
	case opSubject, opData:
		return true
	case opNot:
		return t.parts[0].can(!want, m)
	}
	one := want == (t.op == opAny)
	for i := range t.parts {
		if t.parts[i].can(want, m) == one {
			return one
		}
	}
	return !one
}
