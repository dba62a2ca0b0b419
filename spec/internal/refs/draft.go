package refs

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// LaterDraft returns "2019-09" or "2020-12" if the nearest $schema at or around n declares that draft, and else "".
func (r *Resolver) LaterDraft(n *source.Node) string { return LaterDraft(r.declaredDraft(n).Str()) }

// LaterDraft returns "2019-09" or "2020-12" if that is the draft which a value of $schema declares, and else "".
func LaterDraft(declared string) string {
	for _, draft := range []string{"2019-09", "2020-12"} {
		if strings.Contains(declared, "/draft/"+draft+"/") {
			return draft
		}
	}
	return ""
}

// declaredDraft returns the value of the nearest $schema at or around n, or nil.
func (r *Resolver) declaredDraft(n *source.Node) *source.Node {
	for ; n != nil; n = r.Parent(n) {
		if declared := n.Get("$schema"); declared.Is(source.String) {
			return declared
		}
	}
	return nil
}

// Extends reports whether n is a reference with rules beside it, in a draft where they apply. It is then a schema in
// its own right, and does not stand for its target.
func (r *Resolver) Extends(n *source.Node) bool {
	isRule := func(m source.Member) bool { return r.config.IsRule != nil && r.config.IsRule(m.Key) }
	return IsRef(n) && slices.ContainsFunc(n.Members, isRule) && r.LaterDraft(n) != ""
}
