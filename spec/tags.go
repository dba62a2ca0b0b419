package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// candidate is a variant while tags are handed out.
type candidate struct {
	Variant
	// members are the variant and, if it is a union, the schemas within it.
	members []*Schema
	// listed holds the values that the variant allows as its tag. It is nil where it allows any.
	listed []string
	// lister is the part of the variant that gives that list, if one does.
	lister *Schema
	mapped bool
}

// tagger hands each tag to at most one candidate.
type tagger struct {
	candidates []*candidate
	taken      map[string]bool
}

// choose sets the variants, with their tags, and the tags of the outsiders as Excluded. A tag comes from the mapping,
// else from the values that a variant lists for the property, else from its name.
func (d *Discriminator) choose(variants, outsiders []Variant) {
	t := tagger{taken: map[string]bool{}}
	for _, v := range slices.Concat(variants, outsiders) {
		t.candidates = append(t.candidates, newCandidate(v, d.Property))
	}
	t.byMapping(d.Mapping)
	t.byName(func(c *candidate, name string) bool { return slices.Contains(c.listed, name) })
	t.byListedValue()
	t.byName(func(c *candidate, _ string) bool { return c.listed == nil })
	if len(t.taken) == 0 {
		return
	}
	for i, c := range t.candidates {
		switch {
		case i >= len(variants):
			d.Excluded = append(d.Excluded, c.Tags...)
		case len(c.Tags) > 0 || !c.TagOnly:
			d.Variants = append(d.Variants, c.Variant)
		}
	}
}

func newCandidate(v Variant, property string) *candidate {
	c := &candidate{Variant: v}
	c.members = reach([]*Schema{unwrapped(v.Schema)}, func(s *Schema) []*Schema {
		if !hasAlternatives(s) {
			return nil
		}
		return slices.Concat(alternatives(s), s.descendants())
	})
	c.listed, c.lister = v.Schema.listedTags(property)
	if c.listed != nil {
		return c
	}
	// A union lists its tags if each schema within it does.
	for _, member := range c.members[1:] {
		listed, _ := member.listedTags(property)
		if listed == nil && !hasAlternatives(member) {
			c.listed = nil
			break
		}
		c.listed = append(c.listed, listed...)
	}
	return c
}

// listedTags returns the narrowest list of tags that s allows under a key, and the part that gives it. A parent
// often lists the tags of all its children. The list is nil where any string may do, and empty where none does.
func (s *Schema) listedTags(key string) (narrowest []string, lister *Schema) {
	if !s.PossibleTypes().Has(TypeObject) {
		return []string{}, nil
	}
	takesText := true
	for _, part := range s.Parts() {
		p := part.Property(key)
		if p == nil {
			continue
		}
		takesText = takesText && p.Schema.PossibleTypes().Has(TypeString)
		for _, rule := range p.Schema.Parts() {
			texts := []string{}
			for _, n := range rule.Values() {
				if n.Is(source.String) || n.Is(source.Number) || n.Is(source.Bool) {
					texts = append(texts, n.Text)
				}
			}
			if rule.Values() != nil && (narrowest == nil || len(texts) < len(narrowest)) {
				narrowest = texts
				lister = part
			}
		}
	}
	if narrowest == nil && !takesText {
		return []string{}, nil
	}
	return narrowest, lister
}

func (t *tagger) give(c *candidate, tag string) {
	if !t.taken[tag] {
		t.taken[tag] = true
		c.Tags = append(c.Tags, tag)
	}
}

// byMapping gives each entry to the schema that it names, or else to the only variant that holds or extends that schema.
func (t *tagger) byMapping(mapping []Mapping) {
	if len(mapping) == 0 {
		return
	}
	exact := map[*Schema]*candidate{}
	holders := map[*Schema][]*candidate{}
	for _, c := range t.candidates {
		exact[original(c.Schema)] = c
		for _, s := range distinct(slices.Concat(c.members, c.Schema.Parts())) {
			holders[original(s)] = append(holders[original(s)], c)
		}
	}
	for _, m := range mapping {
		c := exact[m.Schema]
		if c == nil && len(holders[m.Schema]) == 1 {
			c = holders[m.Schema][0]
		}
		if c != nil {
			t.give(c, m.Value)
			c.mapped = len(c.members) == 1
		}
	}
}

// byName gives out the schemas' keys, then their titles and the last dotted parts of their keys, where no other variant has the same.
func (t *tagger) byName(allowed func(c *candidate, name string) bool) {
	key := func(s *Schema) []string { return []string{s.Name} }
	short := func(s *Schema) []string { return []string{s.Title, s.Name[strings.LastIndexByte(s.Name, '.')+1:]} }
	for _, namesOf := range []func(*Schema) []string{key, short} {
		names := make([][]string, len(t.candidates))
		users := map[string]int{}
		for i, c := range t.candidates {
			for _, member := range c.members {
				names[i] = append(names[i], namesOf(member)...)
			}
			names[i] = distinct(names[i])
			for _, name := range names[i] {
				users[name]++
			}
		}
		for i, c := range t.candidates {
			for _, name := range names[i] {
				if name != "" && users[name] == 1 && !c.mapped && allowed(c, name) {
					t.give(c, name)
				}
			}
		}
	}
}

// byListedValue gives each listed value to the only variant that lists it. A list that variants inherit does
// not count against the one that they inherit it from, nor against one that narrows it.
func (t *tagger) byListedValue() {
	var values []string
	listers := map[string][]*candidate{}
	parts := map[*candidate][]*Schema{}
	for _, c := range t.candidates {
		parts[c] = c.Schema.Parts()
		for _, value := range c.listed {
			values = append(values, value)
			listers[value] = append(listers[value], c)
		}
	}
	for _, value := range distinct(values) {
		best := slices.MinFunc(listers[value], func(a, b *candidate) int {
			return cmp.Or(len(a.listed)-len(b.listed), len(parts[a])-len(parts[b]))
		})
		rival := func(c *candidate) bool {
			narrowed := len(best.listed) < len(c.listed) && slices.Contains(parts[best], c.lister)
			return !narrowed && !slices.Contains(parts[c], best.Schema)
		}
		if !slices.ContainsFunc(listers[value], rival) {
			t.give(best, value)
		}
	}
}
