package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
	"github.com/evgen-dev/evgen/spec/diag"
)

// This file rewrites unevaluatedProperties and unevaluatedItems in the keywords of draft-07, so that no later stage
// needs to know of them. What counts as evaluated only for some values becomes if and else.

const (
	unevaluatedProperties = "unevaluatedProperties"
	unevaluatedItems      = "unevaluatedItems"

	// maxCovers bounds the schemas that one such keyword looks at.
	maxCovers = 10_000
	// maxOptions bounds its patterns or contains that apply only to some values, since each doubles the result.
	maxOptions = 8
)

// cover is a schema that applies to the same value as the keyword, and so evaluates keys or items for it.
type cover struct {
	*Schema
	// when accepts the values for which the schema counts. It is nil where it always does.
	when *Schema
}

// unevaluated is one use of either keyword.
type unevaluated struct {
	keyword string
	pos     diag.Pos
	// owner has the keyword, and rest is its value.
	owner, rest *Schema
	covers      []cover
}

func (l *loader) foldUnevaluated() {
	for _, s := range l.met {
		for _, keyword := range []string{unevaluatedProperties, unevaluatedItems} {
			m, ok := s.Node.Member(keyword)
			if rest := l.schemas[m.Value]; ok && rest != nil && !m.Value.True() {
				l.fold(&unevaluated{keyword: keyword, pos: m.KeyPos, owner: s, rest: rest})
			}
		}
	}
}

func (l *loader) fold(u *unevaluated) {
	draft := l.refs.LaterDraft(u.owner.Node)
	u.gather()
	if slices.ContainsFunc(u.covers, func(c cover) bool { return c.when == nil && u.coversAll(c) }) {
		return
	}
	var closure *Schema
	var certain bool
	if u.keyword == unevaluatedProperties {
		closure, certain = u.keyClosure()
	} else {
		closure, certain = u.itemClosure(draft == "2020-12")
	}
	everything := u.condition(u.coversAll)
	switch {
	case draft == "" && (u.keyword == unevaluatedItems || !certain || !everything.Never):
		l.diags.Warnf(u.pos, "%s is from a later draft of JSON Schema and is not checked here", u.keyword).
			WithFix("declare the draft in this schema or one around it: $schema: https://json-schema.org/draft/2020-12/schema")
		u.owner.Unread = append(u.owner.Unread, u.rest.Node)
	case closure == nil || len(u.covers) > maxCovers:
		l.fault(u.pos, "%s depends on the value in too many ways", u.keyword).WithFix("move it into each branch")
	case certain && everything.Never:
		u.attach(closure)
	default:
		u.owner.AllOf = append(u.owner.AllOf, &Schema{Pos: u.pos, If: everything, Else: closure})
	}
}

// attach applies a closure that is the same for all values. Where it can, it becomes a keyword of the owner.
func (u *unevaluated) attach(closure *Schema) {
	s := u.owner
	switch {
	case closure.Items == u.rest && len(closure.Tuple) == len(s.Tuple):
		s.Items = u.rest
	case closure.Items == nil && len(closure.Properties)+len(closure.PatternProperties) == len(s.Properties)+len(s.PatternProperties):
		s.AdditionalProperties = u.rest
	default:
		s.AllOf = append(s.AllOf, closure)
	}
}

// gather finds the covers. What not describes never counts as evaluated.
func (u *unevaluated) gather() {
	always := map[*Schema]bool{}
	for _, part := range u.owner.Parts() {
		always[part] = true
	}
	add := func(s, when *Schema) {
		for _, part := range s.Parts() {
			isClosure := part.Node == nil
			if !isClosure && (when == nil || !always[part]) {
				u.covers = append(u.covers, cover{part, when})
			}
		}
	}
	add(u.owner, nil)
	for i := 0; i < len(u.covers) && len(u.covers) <= maxCovers; i++ {
		c := u.covers[i]
		under := func(condition *Schema) *Schema {
			if c.when == nil {
				return condition
			}
			return &Schema{Pos: u.pos, AllOf: []*Schema{c.when, condition}}
		}
		for _, branch := range slices.Concat(c.AnyOf, c.OneOf) {
			add(branch, under(branch))
		}
		for _, d := range c.Dependencies {
			add(d.Schema, under(&Schema{Pos: u.pos, Types: TypeObject, Required: []string{d.Name}}))
		}
		if c.If != nil {
			add(c.If, under(c.If))
			add(c.Then, under(c.If))
			add(c.Else, under(&Schema{Pos: u.pos, Not: c.If}))
		}
	}
}

// coversAll reports whether a cover leaves nothing unevaluated.
func (u *unevaluated) coversAll(c cover) bool {
	switch {
	case c.Schema != u.owner && c.Node.Get(u.keyword) != nil:
		return true
	case u.keyword == unevaluatedItems:
		return c.Items != nil
	}
	return c.AdditionalProperties != nil
}

// condition returns a schema for the values under which some cover passes the test. It is nil where one always does.
func (u *unevaluated) condition(test func(cover) bool) *Schema {
	var conditions []*Schema
	for _, c := range u.covers {
		if !test(c) {
			continue
		}
		if c.when == nil {
			return nil
		}
		conditions = append(conditions, c.when)
	}
	return u.anyOf(distinct(conditions))
}

func (u *unevaluated) anyOf(schemas []*Schema) *Schema {
	if len(schemas) == 1 {
		return schemas[0]
	}
	return &Schema{Pos: u.pos, AnyOf: schemas, Never: len(schemas) == 0}
}

// decide returns a schema that finds out which options count for a value, and then applies the leaf for those. It
// returns nil if there are too many.
func decide[T comparable](u *unevaluated, optionsOf func(cover) []T, leaf func(active []T) *Schema) (tree *Schema, certain bool) {
	var options, always, sometimes []T
	var conditions []*Schema
	for _, c := range u.covers {
		options = append(options, optionsOf(c)...)
	}
	for _, option := range distinct(options) {
		if when := u.condition(func(c cover) bool { return slices.Contains(optionsOf(c), option) }); when == nil {
			always = append(always, option)
		} else {
			sometimes = append(sometimes, option)
			conditions = append(conditions, when)
		}
	}
	if len(sometimes) > maxOptions {
		return nil, false
	}
	var from func(i int, active []T) *Schema
	from = func(i int, active []T) *Schema {
		if i == len(sometimes) {
			return leaf(active)
		}
		return &Schema{Pos: u.pos, If: conditions[i], Then: from(i+1, append(slices.Clip(active), sometimes[i])), Else: from(i+1, active)}
	}
	return from(0, always), len(sometimes) == 0
}

// keyClosure returns a schema that applies rest to the unevaluated keys, and whether those are the same for all values.
func (u *unevaluated) keyClosure() (closure *Schema, certain bool) {
	var declared []*Property
	// when holds the conditions under which each key is declared. A nil among them stands for always.
	when := map[string][]*Schema{}
	for _, c := range u.covers {
		for _, p := range c.Properties {
			if when[p.Name] == nil {
				declared = append(declared, &Property{Pos: p.Pos, Name: p.Name, Schema: &Schema{Pos: p.Pos}})
			}
			when[p.Name] = append(when[p.Name], c.when)
		}
	}
	doubtful := slices.DeleteFunc(slices.Clone(declared), func(p *Property) bool { return slices.Contains(when[p.Name], nil) })
	patternsOf := func(c cover) (patterns []string) {
		for _, p := range c.PatternProperties {
			patterns = append(patterns, p.Pattern)
		}
		return patterns
	}
	closure, certain = decide(u, patternsOf, func(patterns []string) *Schema {
		leaf := &Schema{Pos: u.pos, Properties: declared, AdditionalProperties: u.rest}
		for _, pattern := range patterns {
			leaf.PatternProperties = append(leaf.PatternProperties, &PatternProperty{Pos: u.pos, Pattern: pattern, Schema: &Schema{Pos: u.pos}})
		}
		// Keys that are declared under the same conditions share one rule.
		rules := map[string]*Schema{}
		for _, p := range doubtful {
			if matchesAny(patterns, p.Name) {
				continue
			}
			conditions := distinct(slices.Clone(when[p.Name]))
			id := identity(conditions)
			if rules[id] == nil {
				rules[id] = &Schema{Pos: u.pos}
				leaf.AllOf = append(leaf.AllOf, &Schema{Pos: u.pos, If: u.anyOf(conditions), Else: rules[id]})
			}
			rules[id].Properties = append(rules[id].Properties, &Property{Pos: p.Pos, Name: p.Name, Schema: u.rest})
		}
		return leaf
	})
	return closure, certain && len(doubtful) == 0
}

// identity returns a text that is the same for two lists of the same pointers.
func identity(schemas []*Schema) string {
	var id []byte
	for _, s := range schemas {
		id = fmt.Appendf(id, "%p ", s)
	}
	return string(id)
}

// matchesAny takes a pattern that does not compile, which lint reports, for one that matches nothing.
func matchesAny(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(source string) bool {
		pattern, err := backtrack.Compile(source)
		return err == nil && pattern.Match(key)
	})
}

// itemClosure is keyClosure for items. From draft 2020-12 on, an item that matches contains counts as evaluated.
func (u *unevaluated) itemClosure(countContains bool) (closure *Schema, certain bool) {
	shortest := 0
	for _, c := range u.covers {
		if c.when == nil {
			shortest = max(shortest, len(c.Tuple))
		}
	}
	longer := slices.DeleteFunc(slices.Clone(u.covers), func(c cover) bool { return len(c.Tuple) <= shortest })
	slices.SortStableFunc(longer, func(a, b cover) int { return cmp.Compare(len(a.Tuple), len(b.Tuple)) })
	containsOf := func(c cover) []*Schema {
		if c.Contains == nil || !countContains {
			return nil
		}
		return []*Schema{c.Contains}
	}
	closure, certain = decide(u, containsOf, func(contains []*Schema) *Schema {
		rest := u.rest
		if len(contains) > 0 {
			rest = &Schema{Pos: u.pos, If: u.anyOf(contains), Else: rest}
		}
		after := func(count int) *Schema {
			tail := &Schema{Pos: u.pos, Items: rest}
			for range count {
				tail.Tuple = append(tail.Tuple, &Schema{Pos: u.pos})
			}
			return tail
		}
		leaf := after(shortest)
		for _, c := range longer { // the longest ends up outermost
			leaf = &Schema{Pos: u.pos, If: c.when, Then: after(len(c.Tuple)), Else: leaf}
		}
		return leaf
	})
	return closure, certain && len(longer) == 0
}
