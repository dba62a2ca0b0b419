package compat

import (
	"slices"
	"unique"

	"github.com/evgen-dev/evgen/spec"
)

// inspection remembers what is known of one shape while it is compared with a reader and all of the reader's parts
// and branches. Without it, a part that allOf reaches in two ways doubles the work at each level.
type inspection struct {
	shape
	compared map[*spec.Schema][]Reason
	fields   map[string]fieldRules
	// ownKeys and exclusions are filled on first use.
	ownKeys    []string
	exclusions map[unique.Handle[string]][]*spec.Schema
}

// fieldRules is what a shape says of one key.
type fieldRules struct {
	schemas        []*spec.Schema
	sent, required bool
}

func inspect(s shape) *inspection {
	return &inspection{shape: s, compared: map[*spec.Schema][]Reason{}, fields: map[string]fieldRules{}}
}

func (c *checker) fieldOf(in *inspection, key string) fieldRules {
	f, ok := in.fields[key]
	if !ok {
		f = fieldRules{c.member(key, in.parts...), c.sends(in.shape, key), c.requires(in.shape, key)}
		in.fields[key] = f
	}
	return f
}

// keysWith lists the keys that the shape or the reader mentions.
func (in *inspection) keysWith(reader *spec.Schema) []string {
	if in.ownKeys == nil {
		in.ownKeys = in.keys()
	}
	others := slices.DeleteFunc((shape{}).with(reader).keys(), func(key string) bool { return slices.Contains(in.ownKeys, key) })
	return slices.Concat(in.ownKeys, others)
}

// excludes reports whether a schema equal to s is among the shape's exclusions.
func (c *checker) excludes(in *inspection, s *spec.Schema) bool {
	if in.exclusions == nil {
		in.exclusions = map[unique.Handle[string]][]*spec.Schema{}
		for _, e := range in.excluded {
			rules := c.outline(e).rules
			in.exclusions[rules] = append(in.exclusions[rules], e)
		}
	}
	return c.includes(in.exclusions[c.outline(s).rules], s)
}

// requiredKeys returns the keys that s and its parts require.
func (c *Comparer) requiredKeys(s *spec.Schema) []string {
	keys, ok := c.required[s]
	if !ok {
		for _, part := range s.Parts() {
			keys = append(keys, part.Required...)
		}
		c.required[s] = keys
	}
	return keys
}

// mayLackKey reports whether the shape's objects may lack a key that s requires, so that s cannot accept them all.
// It is the quick way past most branches of a union that has no tag.
func (c *checker) mayLackKey(in *inspection, s *spec.Schema) bool {
	return in.kinds == spec.TypeObject && slices.ContainsFunc(c.requiredKeys(s), func(key string) bool { return !c.requires(in.shape, key) })
}

// lacksKey reports whether they never have such a key, so that s accepts none of them.
func (c *checker) lacksKey(in *inspection, s *spec.Schema) bool {
	return in.kinds == spec.TypeObject && slices.ContainsFunc(c.requiredKeys(s), func(key string) bool { return !c.sends(in.shape, key) })
}

// leavesKeyFree reports whether the shape has no rule for a key that s gives a type, so that s is not sure to
// accept all its objects.
func (c *checker) leavesKeyFree(in *inspection, s *spec.Schema) bool {
	return in.kinds == spec.TypeObject && slices.ContainsFunc(s.Properties, func(p *spec.Property) bool {
		return p.Schema.Types != 0 && c.member(p.Name, in.parts...) == nil
	})
}
