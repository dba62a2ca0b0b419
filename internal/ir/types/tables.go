package types

import (
	"cmp"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// Table is a variable that holds a schema for the runtime to check.
type Table struct {
	Name   string
	Schema *codec.Schema
	// Cyclic marks one that refers to itself, which Go allows only in an init function.
	Cyclic bool
}

// gatherer finds the schemas and patterns that generated code needs, and names them after their first user.
type gatherer struct {
	scope *naming.Scope
	set   *Set
	// names holds the names that the document gives.
	names map[*codec.Schema]string
	// place holds where each schema was first met, and open those being walked.
	place map[*codec.Schema]string
	open  map[*codec.Schema]bool
}

func (b *Builder) gatherTables(set *Set, types []*Type) {
	set.TableOf = map[*codec.Schema]*Table{}
	g := gatherer{b.scope, set, map[*codec.Schema]string{}, map[*codec.Schema]string{}, map[*codec.Schema]bool{}}
	for s, f := range b.facts {
		if f.whole != nil && s.Name != "" {
			g.names[f.whole] = naming.Exported(cmp.Or(s.ShortName, s.Name))
		}
	}
	for _, t := range types {
		if t.Import != "" {
			continue
		}
		for _, c := range t.Checks {
			g.pattern(c.Pattern, t.path())
		}
		if t.Rest != nil {
			g.walk(t.Rest, t.path())
			g.table(t.Rest)
			t.Rest.Passes = passingKinds(t.Rest, passDepth) & t.JSONKinds
		}
		for i, variant := range t.Variants {
			g.walk(t.Choice.Branches[i].Schema, variant.path())
		}
	}
	slices.SortFunc(set.Tables, func(x, y *Table) int { return cmp.Compare(x.Name, y.Name) })
	slices.SortFunc(set.Patterns, func(x, y *Pattern) int { return cmp.Compare(x.Name, y.Name) })
}

func (g *gatherer) pattern(p *Pattern, place string) {
	if p != nil && p.Name == "" {
		p.Name = g.scope.Claim("pattern" + place)
		g.set.Patterns = append(g.set.Patterns, p)
	}
}

func (g *gatherer) table(s *codec.Schema) *Table {
	if g.set.TableOf[s] == nil {
		g.set.TableOf[s] = &Table{Name: g.scope.Claim("schema" + g.place[s]), Schema: s}
		g.set.Tables = append(g.set.Tables, g.set.TableOf[s])
	}
	return g.set.TableOf[s]
}

func (g *gatherer) walk(s *codec.Schema, place string) {
	if s == nil {
		return
	}
	if _, met := g.place[s]; met {
		table := g.table(s)
		table.Cyclic = table.Cyclic || g.open[s]
		s.Shared = len(subschemas(s)) > 0
		return
	}
	place = cmp.Or(g.names[s], place)
	g.place[s] = place
	g.open[s] = true
	s.Shared = false
	if p, ok := s.Pattern.(*Pattern); ok {
		g.pattern(p, place)
	}
	for _, p := range s.PatternProperties {
		g.pattern(p.Pattern.(*Pattern), place+"Key")
	}
	keys := map[*codec.Schema]string{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		keys[s.Properties[key]] = naming.Suffix(key)
	}
	for _, sub := range subschemas(s) {
		g.walk(sub, place+keys[sub])
	}
	g.open[s] = false
}

func subschemas(s *codec.Schema) []*codec.Schema {
	all := slices.Concat(s.Tuple, s.AllOf, s.AnyOf,
		[]*codec.Schema{s.Items, s.Contains, s.AdditionalProperties, s.PropertyNames, s.Not, s.If, s.Then, s.Else})
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		all = append(all, s.Properties[key])
	}
	for _, p := range s.PatternProperties {
		all = append(all, p.Schema)
	}
	for _, d := range s.Dependencies {
		all = append(all, d.Schema)
	}
	for _, u := range []*codec.Union{s.OneOf, s.Variants} {
		if u == nil {
			continue
		}
		for _, branch := range u.Branches {
			all = append(all, branch.Schema)
		}
	}
	return slices.DeleteFunc(all, func(sub *codec.Schema) bool { return sub == nil })
}
