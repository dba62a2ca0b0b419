package compat

import (
	"regexp"
	"slices"

	"github.com/evgen-dev/evgen/spec"
)

// The indexes here keep wide objects and unions from costing the square of their width.

// mention is what a schema's own keywords say of a key.
type mention struct {
	property *spec.Schema
	required bool
}

// mentions returns the keys that s names in any keyword.
func (c *checker) mentions(s *spec.Schema) map[string]mention {
	index, ok := c.mentioned[s]
	if ok {
		return index
	}
	index = map[string]mention{}
	for _, key := range (shape{}).with(s).keys() {
		index[key] = mention{}
	}
	for _, p := range s.Properties {
		index[p.Name] = mention{property: p.Schema}
	}
	for _, key := range s.Required {
		index[key] = mention{index[key].property, true}
	}
	c.mentioned[s] = index
	return index
}

// tagging sorts a union's branches by the key that most of them limit to a few values.
type tagging struct {
	key string
	// byTag and untagged hold indexes of branches.
	byTag    map[string][]int
	untagged []int
}

func (c *checker) tagging(branches []*spec.Schema) *tagging {
	if t := c.taggings[&branches[0]]; t != nil {
		return t
	}
	t := &tagging{byTag: map[string][]int{}}
	distinct := map[string]map[string]bool{}
	for _, branch := range branches {
		parts := branch.Parts()
		for _, key := range (shape{parts: parts}).keys() {
			for _, tag := range c.tags(key, parts) {
				if distinct[key] == nil {
					distinct[key] = map[string]bool{}
				}
				distinct[key][tag] = true
				if len(distinct[key]) > len(distinct[t.key]) {
					t.key = key
				}
			}
		}
	}
	for i, branch := range branches {
		tags := c.tags(t.key, branch.Parts())
		for _, tag := range tags {
			t.byTag[tag] = append(t.byTag[tag], i)
		}
		if tags == nil {
			t.untagged = append(t.untagged, i)
		}
	}
	c.taggings[&branches[0]] = t
	return t
}

// oneSpelling matches the JSON of a value that is written in no other way.
var oneSpelling = regexp.MustCompile(`^("|(0|-?[1-9]\d*)$)`)

// tags returns the shortest list that holds every value which the parts allow under a key, or nil.
func (c *checker) tags(key string, parts []*spec.Schema) (fewest []string) {
	for _, member := range c.member(key, parts...) {
		all := member.Parts()
		if slices.ContainsFunc(all, func(s *spec.Schema) bool { return s.Nullable }) {
			continue
		}
		for _, s := range all {
			texts, _ := shape{parts: []*spec.Schema{s}}.candidates()
			if len(texts) > 0 && (fewest == nil || len(texts) < len(fewest)) &&
				!slices.ContainsFunc(texts, func(text string) bool { return !oneSpelling.MatchString(text) }) {
				fewest = texts
			}
		}
	}
	return fewest
}

// rivals returns the indexes of the branches that a shape's tag does not rule out, in order.
func (c *checker) rivals(s shape, branches []*spec.Schema) (found []int) {
	if t := c.tagging(branches); s.kinds == spec.TypeObject && c.requires(s, t.key) {
		if tags := c.tags(t.key, s.parts); tags != nil {
			found = slices.Clone(t.untagged)
			for _, tag := range tags {
				found = append(found, t.byTag[tag]...)
			}
			slices.Sort(found)
			return slices.Compact(found)
		}
	}
	for i := range branches {
		found = append(found, i)
	}
	return found
}
