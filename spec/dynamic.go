package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
)

// A $recursiveRef or $dynamicRef is read as a $ref. That is exact unless a second schema has its target's
// anchor, and so would take the target's place for the values that pass through it.

// dynamicAnchors gives, for each keyword of a dynamic reference, that of its anchor.
var dynamicAnchors = []struct{ ref, anchor string }{{"$recursiveRef", "$recursiveAnchor"}, {"$dynamicRef", "$dynamicAnchor"}}

// dynamicRef is a reference whose target has an anchor.
type dynamicRef struct {
	source.Member
	anchor string
	target *source.Node
}

// dynamicTargets returns the schemas that the dynamic references of n lead to.
func (l *loader) dynamicTargets(n *source.Node) []*Schema {
	var schemas []*Schema
	for _, keywords := range dynamicAnchors {
		m, ok := n.Member(keywords.ref)
		if !ok || l.refs.LaterDraft(n) == "" || l.keyword(n, m.Key, source.String) == nil {
			continue
		}
		target := l.refs.Target(m.Value)
		if target == l.root && l.root.Get("asyncapi") != nil {
			target = l.declaringDraft(n) // a schema that is written into the document and has no $id
		}
		if target == nil {
			continue
		}
		schemas = append(schemas, l.schema(target))
		if target.Get(keywords.anchor) != nil {
			l.dynamicRefs = append(l.dynamicRefs, dynamicRef{m, keywords.anchor, target})
		}
	}
	return schemas
}

// declaringDraft returns the nearest schema at or around n that has a $schema.
func (l *loader) declaringDraft(n *source.Node) *source.Node {
	for n != nil && n.Get("$schema") == nil {
		n = l.refs.Parent(n)
	}
	return n
}

// checkDynamicRefs warns of each reference whose target is extended by a schema with the same anchor.
func (l *loader) checkDynamicRefs() {
	for _, ref := range l.dynamicRefs {
		name := ref.target.Get(ref.anchor).Text
		for _, s := range l.met {
			own := s.Node.Get(ref.anchor)
			if own != nil && own.Text == name && s.Node != ref.target && leadsTo(s, l.schemas[ref.target]) {
				l.diags.Warnf(ref.KeyPos, "%s is checked against its own schema, and not against the one at %s that extends it", ref.Key, s.Pos).
					WithFix("repeat the recursive property in the extending schema, with a $ref to that schema")
				break
			}
		}
	}
}

func leadsTo(from, to *Schema) bool {
	return slices.Contains(reach([]*Schema{from}, (*Schema).Subschemas), to)
}
