package spec

import (
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// dynamicTargets returns the schemas that the $recursiveRef and $dynamicRef of n lead to.
func (l *loader) dynamicTargets(n *source.Node) []*Schema {
	var schemas []*Schema
	for _, keyword := range refs.DynamicKeywords {
		if n.Get(keyword) == nil || l.refs.LaterDraft(n) == "" || l.keyword(n, keyword, source.String) == nil {
			continue
		}
		if target := l.refs.Target(n.Get(keyword)); target != nil {
			schemas = append(schemas, l.schema(target))
		}
	}
	return schemas
}
