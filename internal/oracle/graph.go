package oracle

import (
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// graph is a schema in jsonschema's compiled form. It is filled in directly:
// the model is resolved and checked already, and the library's compiler would
// read patterns as Go's.
type graph struct {
	validator *Validator
	root      *jsonschema.Schema
	err       error

	nodes map[*spec.Schema]*jsonschema.Schema
	// sources is indexed by a node's Location, which errors carry.
	sources []*spec.Schema

	verdicts map[visit]error
	gaveUp   error
	// notes is keyed by JSON pointer.
	notes map[string]precisionNote
}

func newGraph(v *Validator) *graph {
	g := &graph{validator: v, nodes: map[*spec.Schema]*jsonschema.Schema{}, verdicts: map[visit]error{}, notes: map[string]precisionNote{}}
	// The library drops a top-level error that has no message, as ours have none.
	g.root = g.blank(nil)
	if v.schema != nil {
		g.root.AllOf = []*jsonschema.Schema{g.node(v.schema)}
	}
	return g
}

func (g *graph) reset() {
	clear(g.verdicts)
	clear(g.notes)
	g.gaveUp = nil
}

func (g *graph) blank(s *spec.Schema) *jsonschema.Schema {
	g.sources = append(g.sources, s)
	return &jsonschema.Schema{
		Location: strconv.Itoa(len(g.sources) - 1),
		MinItems: -1, MaxItems: -1, MinLength: -1, MaxLength: -1,
		MinProperties: -1, MaxProperties: -1, MinContains: 1, MaxContains: -1,
	}
}

func (g *graph) node(s *spec.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	if n, ok := g.nodes[s]; ok {
		return g.shared(s, n)
	}
	outer := g.blank(s)
	g.nodes[s] = outer
	n := outer
	if s.Nullable {
		n = g.blank(s)
		outer.If = g.blank(s)
		outer.Else = n
		outer.If.Types = []string{"null"}
	}
	if s.Never {
		n.Always = new(false)
		return outer
	}
	g.scalars(s, n)
	g.array(s, n)
	g.object(s, n)
	oneOf, anyOf := s.PlainUnions()
	n.AllOf = g.each(s.AllOf)
	n.OneOf = g.each(oneOf)
	n.AnyOf = g.each(anyOf)
	n.Not = g.node(s.Not)
	n.If = g.node(s.If)
	n.Then = g.node(s.Then)
	n.Else = g.node(s.Else)
	extend(n, "foreignTags", g.notForeign(s))
	if s.Variants() != nil {
		extend(n, "discriminator", g.discriminated(s))
	}
	return outer
}

// eagerNodes is the size past which a graph grows only as values need it.
const eagerNodes = 128

// properties returns a function that finds the node of a declared key, or nil. In a wide object, it builds each at
// its first use, since a value may have few of them.
func (g *graph) properties(s *spec.Schema) func(key string) *jsonschema.Schema {
	nodes := map[string]*jsonschema.Schema{}
	if len(s.Properties) < eagerNodes {
		for _, p := range s.Properties {
			nodes[p.Name] = g.property(p.Schema)
		}
		return func(key string) *jsonschema.Schema { return nodes[key] }
	}
	return func(key string) *jsonschema.Schema {
		if p := s.Property(key); p != nil && nodes[key] == nil {
			nodes[key] = g.node(p.Schema)
		}
		if g.err != nil {
			g.gaveUp = g.err
			return nil
		}
		return nodes[key]
	}
}

// property is [graph.node] for the schema of a property. In a large graph, it builds a named schema at its first use.
// Otherwise each of many messages would pay for all the schemas that they share.
func (g *graph) property(s *spec.Schema) *jsonschema.Schema {
	if len(g.nodes)+len(s.Properties) < eagerNodes || g.nodes[s] != nil || s.Name == "" && len(s.Subschemas()) == 0 {
		return g.node(s)
	}
	var built *jsonschema.Schema
	wrapper := g.blank(s)
	extend(wrapper, "deferred", func(ctx jsonschema.ValidationContext, v any) error {
		if built == nil {
			built = g.node(s)
		}
		if g.err != nil {
			g.gaveUp = g.err
			return nil
		}
		return ctx.Validate(built, "", v, "")
	})
	return wrapper
}

func (g *graph) each(list []*spec.Schema) (nodes []*jsonschema.Schema) {
	for _, s := range list {
		nodes = append(nodes, g.node(s))
	}
	return nodes
}

func (g *graph) scalars(s *spec.Schema, n *jsonschema.Schema) {
	n.Types = s.Types.Names()
	if s.Const != nil {
		n.Constant = []any{g.value(s.Const)}
	}
	if len(s.Enum) > 0 {
		extend(n, "enum", g.listed(s))
	}
	n.Minimum = s.Minimum.Rat()
	n.ExclusiveMinimum = s.ExclusiveMinimum.Rat()
	n.Maximum = s.Maximum.Rat()
	n.ExclusiveMaximum = s.ExclusiveMaximum.Rat()
	if m := s.MultipleOf.Rat(); m != nil && m.Sign() != 0 {
		n.MultipleOf = m
	}
	n.MinLength = count(s.MinLength, -1)
	n.MaxLength = count(s.MaxLength, -1)
	extend(n, "fit", fitsGo(s))
	extend(n, "format", formatted(s.AssertedFormat()))
	extend(n, "precision", g.notePrecision(s))
	if s.Pattern != "" {
		extend(n, "pattern", g.matching(s))
	}
}

func (g *graph) array(s *spec.Schema, n *jsonschema.Schema) {
	n.PrefixItems = g.each(s.Tuple)
	n.Items2020 = g.node(s.Items)
	n.MinItems = count(s.MinItems, -1)
	n.MaxItems = count(s.MaxItems, -1)
	n.UniqueItems = s.UniqueItems
	n.Contains = g.node(s.Contains)
	n.MinContains = count(s.MinContains, 1)
	n.MaxContains = count(s.MaxContains, -1)
}

func (g *graph) object(s *spec.Schema, n *jsonschema.Schema) {
	n.Required = s.Required
	n.MinProperties = count(s.MinProperties, -1)
	n.MaxProperties = count(s.MaxProperties, -1)
	n.DependentRequired = map[string][]string{}
	n.DependentSchemas = map[string]*jsonschema.Schema{}
	for _, d := range s.Dependencies {
		if d.Schema != nil {
			n.DependentSchemas[d.Name] = g.node(d.Schema)
		} else {
			n.DependentRequired[d.Name] = append(n.DependentRequired[d.Name], d.Required...)
		}
	}
	if len(s.Properties)+len(s.PatternProperties) > 0 || s.AdditionalProperties != nil || s.PropertyNames != nil {
		extend(n, "members", g.members(s))
	}
}

func (g *graph) value(n *source.Node) any {
	v, err := parse(n.JSON())
	if err != nil {
		g.err = err
	}
	return v
}

func count(n *int, absent int) int {
	if n == nil {
		return absent
	}
	return *n
}
