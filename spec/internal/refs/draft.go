package refs

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// LaterDraft returns "2019-09" or "2020-12" if the nearest $schema at or around n declares that draft, and else "".
func (r *Resolver) LaterDraft(n *source.Node) string {
	for ; n != nil; n = r.Parent(n) {
		declared := n.Get("$schema")
		if !declared.Is(source.String) {
			continue
		}
		for _, draft := range []string{"2019-09", "2020-12"} {
			if strings.Contains(declared.Text, "/draft/"+draft+"/") {
				return draft
			}
		}
		break
	}
	return ""
}

// Extends reports whether n is a reference with rules beside it, in a draft where they apply. It is then a schema in
// its own right, and does not stand for its target.
func (r *Resolver) Extends(n *source.Node) bool {
	isRule := func(m source.Member) bool { return r.config.IsRule != nil && r.config.IsRule(m.Key) }
	return IsRef(n) && slices.ContainsFunc(n.Members, isRule) && r.LaterDraft(n) != ""
}
