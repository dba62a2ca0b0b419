package refs

import (
	"github.com/evgen-dev/evgen/internal/source"
)

// Merge lays patch over base as JSON Merge Patch does, looking through references where both have an object.
func (r *Resolver) Merge(base, patch *source.Node) *source.Node {
	if r.isProse(base) || r.isProse(patch) {
		return patch
	}
	under := r.Follow(base)
	over := r.Follow(patch)
	if !under.Is(source.Object) || !over.Is(source.Object) || under == over {
		return patch
	}
	pair := [2]*source.Node{under, over}
	if n, ok := r.merged[pair]; ok {
		return n
	}
	if len(r.merged) > source.MaxAliasValues {
		r.diags.Errorf(r.main.root.Pos, "traits merge more than the limit of %d objects", source.MaxAliasValues)
		return patch
	}
	r.merged[pair] = patch // where both sides recur, the patch has the last word
	var members []source.Member
	for _, m := range under.Members {
		if winner, ok := over.Member(m.Key); ok {
			if winner.Value.Kind == source.Null {
				continue
			}
			m.KeyPos = winner.KeyPos
			m.Value = r.Merge(m.Value, winner.Value)
		}
		members = append(members, m)
	}
	for _, m := range over.Members {
		if under.Get(m.Key) == nil {
			members = append(members, m)
		}
	}
	r.merged[pair] = source.NewObject(over.Pos, members)
	return r.merged[pair]
}

// inlined is a tree with no references, and its number of values.
type inlined struct {
	node *source.Node
	size int
}

// Inline returns n with each reference replaced by its target. One that would recur is left as it is.
func (r *Resolver) Inline(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	result := r.inline(n)
	if result.size > source.MaxAliasValues {
		r.diags.Errorf(n.Pos, "references here expand to more than the limit of %d values", source.MaxAliasValues)
		return n
	}
	return result.node
}

func (r *Resolver) inline(written *source.Node) inlined {
	n := r.Follow(written)
	if n == nil {
		return inlined{written, 1}
	}
	if n.Kind < source.Array {
		return inlined{n, 1}
	}
	if done, ok := r.inlined[n]; ok {
		if done.node == nil {
			return inlined{written, 1}
		}
		return done
	}
	r.inlined[n] = inlined{}
	size := 1
	result := rebuild(n, func(_ string, value *source.Node) *source.Node {
		part := r.inline(value)
		size = min(size+part.size, source.MaxAliasValues+1)
		return part.node
	})
	r.inlined[n] = inlined{result, size}
	return r.inlined[n]
}

// rebuild returns a list or an object with each value changed. A member that is changed to nil is left out.
func rebuild(n *source.Node, change func(key string, value *source.Node) *source.Node) *source.Node {
	if n.Kind == source.Array {
		list := &source.Node{Kind: source.Array, Pos: n.Pos}
		for _, item := range n.Items {
			list.Items = append(list.Items, change("", item))
		}
		return list
	}
	var members []source.Member
	for _, m := range n.Members {
		m.Value = change(m.Key, m.Value)
		if m.Value != nil {
			members = append(members, m)
		}
	}
	return source.NewObject(n.Pos, members)
}
