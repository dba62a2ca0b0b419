package check

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// valuesOf returns a source's example, and then a number of drawn values.
func valuesOf(s *sample.Source, count int) [][]byte {
	example, found := s.Example()
	if !found {
		return nil
	}
	values := [][]byte{example}
	for seed := range count {
		value, found := s.Draw(uint64(seed))
		if !found {
			break
		}
		values = append(values, value)
	}
	return values
}

// search looks for the counterexamples of one pair of schemas.
type search struct {
	// confirm reports whether the sender accepts a value and the receiver refuses it.
	confirm func(value []byte) bool
	// barren counts the levels of the sender's schema for which no value was found, which takes long.
	barren int
}

// maxBarren is where a search gives up. The sender's schema then has parts with no value, such as one that requires itself.
const maxBarren = 3

// valuesOfLevel is [valuesOf] for all that the sender allows at a level.
func (s *search) valuesOfLevel(level *sample.Source, count int) [][]byte {
	if s.barren >= maxBarren {
		return nil
	}
	values := valuesOf(level, count)
	if values == nil {
		s.barren++
	}
	return values
}

// parse returns nil for what is not JSON.
func parse(value []byte) *source.Node {
	// In a list, null is a value and not an empty file.
	return source.Parse("value.json", slices.Concat([]byte("["), value, []byte("]")), new(diag.List)).Child("0")
}

// counterexample builds a value that shows a reason and that confirm passes, or returns nil.
//
// It starts at the place of the reason, with values that break the receiver's rule there, and wraps them level by
// level in the least that the sender's schemas ask for. Drawn values are tried only if that fails.
func (s *search) counterexample(trail *compat.Trail) []byte {
	for _, drawn := range []int{0, 6} {
		for _, n := range s.valuesAlong(trail, drawn) {
			if n != nil && s.confirm(n.JSON()) {
				return n.JSON()
			}
		}
	}
	return nil
}

// maxCandidates limits the values that one level hands to the next.
const maxCandidates = 24

// valuesAlong returns values of a level that hold a refused one at the end of the trail. A nil value is a missing field.
func (s *search) valuesAlong(t *compat.Trail, drawn int) []*source.Node {
	if t.Inner == nil {
		return s.refusedValues(t, drawn)
	}
	inner := s.valuesAlong(t.Inner, drawn)
	if len(inner) == 0 {
		return nil
	}
	level := sample.OfSchema(levelSchema(t))
	var bases []*source.Node
	for _, value := range s.valuesOfLevel(level, drawn) {
		base := parse(value)
		bases = append(bases, trimmed(base, level))
		if drawn > 0 {
			bases = append(bases, base)
		}
	}
	var values []*source.Node
	for _, child := range inner {
		for _, base := range bases {
			for _, n := range placed(base, t, child) {
				if len(values) < maxCandidates && level.Validate(n.JSON()) == nil {
					values = append(values, n)
				}
			}
		}
	}
	return values
}

// levelSchema returns the schema of a level's values, with the further rules given.
func levelSchema(t *compat.Trail, further ...*spec.Schema) *spec.Schema {
	schema := &spec.Schema{Types: t.Type, AllOf: further}
	if t.Type == spec.TypeNull {
		return schema // a nullable part admits it, whatever the others say
	}
	for _, part := range t.Parts {
		// The trail lists the branches that were taken.
		own := *part
		own.AllOf = nil
		own.AnyOf = nil
		own.OneOf = nil
		own.If = nil
		own.Then = nil
		own.Else = nil
		own.Discriminator = nil
		own.OpenEnum = false
		schema.AllOf = append(schema.AllOf, &own)
	}
	return schema
}

// placed returns the ways to put a child in a list or an object, under the key of a level.
func placed(base *source.Node, t *compat.Trail, child *source.Node) []*source.Node {
	if base.Is(source.Array) {
		return placedInList(base, t.Key, child)
	}
	if t.Key != "*" {
		return []*source.Node{withMember(base, t.Key, child)}
	}
	var ways []*source.Node
	for _, key := range otherKeys(t) {
		ways = append(ways, withMember(base, key, child))
	}
	return ways
}

func placedInList(base *source.Node, key string, child *source.Node) []*source.Node {
	if child == nil {
		return nil
	}
	index, err := strconv.Atoi(key)
	if err != nil {
		index = len(base.Items) // any item
	}
	var ways []*source.Node
	for _, at := range []int{index, max(index-1, 0), index + 1, index + 2} {
		items := slices.Clone(base.Items)
		for len(items) <= at {
			items = append(items, child)
		}
		items[at] = child
		ways = append(ways, &source.Node{Kind: source.Array, Items: items})
		if err == nil {
			break
		}
	}
	return ways
}

// otherKeys returns keys that the schemas of a level do not name, among them one for each of their patterns.
func otherKeys(t *compat.Trail) []string {
	keys := []string{"other"}
	for _, s := range append(slices.Clip(t.Parts), t.Reader) {
		if s == nil {
			continue
		}
		rules := []*spec.Schema{s.PropertyNames}
		for _, p := range s.PatternProperties {
			rules = append(rules, &spec.Schema{Pattern: p.Pattern})
		}
		for _, rule := range where(rules, func(rule *spec.Schema) bool { return rule != nil }) {
			for _, key := range valuesOf(sample.OfSchema(&spec.Schema{Types: spec.TypeString, AllOf: []*spec.Schema{rule}}), 1) {
				keys = append(keys, parse(key).Str())
			}
		}
	}
	return keys
}

// withMember returns an object with another value under a key, or without the key if the value is nil.
func withMember(object *source.Node, key string, value *source.Node) *source.Node {
	members := slices.Clone(object.Entries())
	i := slices.IndexFunc(members, func(m source.Member) bool { return m.Key == key })
	switch {
	case i < 0 && value != nil:
		members = append(members, source.Member{Key: key, Value: value})
	case value != nil:
		members[i].Value = value
	case i >= 0:
		members = slices.Delete(members, i, i+1)
	}
	return source.NewObject(diag.Pos{}, members)
}

// trimmed returns a value without the members and items that its schema can do without.
func trimmed(root *source.Node, schema *sample.Source) *source.Node {
	budget := 200 // validations
	valid := func(whole *source.Node) bool {
		budget--
		return budget >= 0 && schema.Validate(whole.JSON()) == nil
	}
	var trim func(n *source.Node, within func(*source.Node) *source.Node) *source.Node
	trim = func(n *source.Node, within func(*source.Node) *source.Node) *source.Node {
		for len(n.Items) > 0 {
			shorter := &source.Node{Kind: source.Array, Items: n.Items[:len(n.Items)-1]}
			if !valid(within(shorter)) {
				break
			}
			n = shorter
		}
		for _, key := range n.Keys() {
			if smaller := withMember(n, key, nil); budget > 0 && valid(within(smaller)) {
				n = smaller
			}
		}
		for _, m := range n.Entries() {
			n = withMember(n, m.Key, trim(m.Value, func(child *source.Node) *source.Node { return within(withMember(n, m.Key, child)) }))
		}
		return n
	}
	return trim(root, func(whole *source.Node) *source.Node { return whole })
}
