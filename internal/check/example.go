package check

import (
	"iter"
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
	// levels holds those that were met. Most reasons share all but the last.
	levels map[levelKey]*level
}

// level is the sender's values at one place.
type level struct {
	*sample.Source
	// bases holds the answers of [search.basesOf], by the number of drawn values.
	bases map[int][]*source.Node
}

// levelKey tells trails' levels apart. It has their parts by the place of the first.
type levelKey struct {
	types spec.Types
	first **spec.Schema
	parts int
}

func (s *search) levelOf(t *compat.Trail) *level {
	key := levelKey{types: t.Type, parts: len(t.Parts)}
	if len(t.Parts) > 0 {
		key.first = &t.Parts[0]
	}
	if s.levels[key] == nil {
		s.levels[key] = &level{sample.OfSchema(levelSchema(t)), map[int][]*source.Node{}}
	}
	return s.levels[key]
}

// basesOf returns values of a level to put a refused one in. With none drawn, that is the least that it allows.
func (s *search) basesOf(l *level, drawn int) []*source.Node {
	if s.barren >= maxBarren {
		return nil
	}
	if known := l.bases[drawn]; known != nil {
		return known
	}
	if drawn == 0 {
		if least, found := l.Least(); found {
			l.bases[drawn] = []*source.Node{parse(least)}
			return l.bases[drawn]
		}
	}
	for _, value := range s.valuesOfLevel(l.Source, drawn) {
		base := parse(value)
		l.bases[drawn] = append(l.bases[drawn], trimmed(base, l.Source))
		if drawn > 0 {
			l.bases[drawn] = append(l.bases[drawn], base)
		}
	}
	return l.bases[drawn]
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
		for n := range s.valuesAlong(trail, drawn) {
			if n == nil {
				continue
			}
			if value := n.JSON(); s.confirm(value) {
				return value
			}
		}
	}
	return nil
}

// maxCandidates limits the values that one level hands to the next.
const maxCandidates = 24

// valuesAlong yields values of a level that hold a refused one at the end of the trail. A nil value is a missing field.
func (s *search) valuesAlong(t *compat.Trail, drawn int) iter.Seq[*source.Node] {
	if t.Inner == nil {
		return slices.Values(s.refusedValues(t, drawn))
	}
	return func(yield func(*source.Node) bool) {
		count := 0
		for child := range s.valuesAlong(t.Inner, drawn) {
			level := s.levelOf(t)
			bases := s.basesOf(level, drawn)
			if bases == nil {
				return
			}
			for _, base := range bases {
				for _, n := range placed(base, t, child) {
					if level.Validate(n.JSON()) != nil {
						continue
					}
					count++
					if !yield(n) || count == maxCandidates {
						return
					}
				}
			}
		}
	}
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
			if budget <= 0 {
				return n
			}
			if smaller := withMember(n, key, nil); valid(within(smaller)) {
				n = smaller
			}
		}
		for _, m := range n.Entries() {
			if budget <= 0 {
				return n
			}
			n = withMember(n, m.Key, trim(m.Value, func(child *source.Node) *source.Node { return within(withMember(n, m.Key, child)) }))
		}
		return n
	}
	return trim(root, func(whole *source.Node) *source.Node { return whole })
}
