package refs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// copyUnder returns the copy of a schema whose dynamic references lead to the outer anchors.
func (r *Resolver) copyUnder(original *source.Node, outer anchorSet) *source.Node {
	key := copyKey{original: original}
	name := r.nameOf(original) + "Of"
	// The copy is placed where the anchor is taken over, since that file's package declares its type.
	var pos diag.Pos
	for _, anchor := range slices.Sorted(maps.Keys(outer)) {
		key.anchors += fmt.Sprintf("%q %p ", anchor, outer[anchor])
		name += "_" + r.nameOf(r.resourceOf(outer[anchor]))
		if pos.File != r.main.name {
			pos = outer[anchor].Pos
		}
	}
	if r.copies[key] != nil {
		return r.copies[key]
	}
	members := r.copySchema(original, outer).Members
	members = slices.DeleteFunc(members, func(m source.Member) bool { return m.Key == "x-go-name" }) // the original keeps it
	if draft := r.declaredDraft(original); draft != nil && original.Get("$schema") == nil {
		members = append(members, source.Member{Key: "$schema", KeyPos: original.Pos, Value: draft})
	}
	root := source.NewObject(pos, members)
	r.adopt(root)
	r.roots[root] = &file{name: strings.ReplaceAll(name, "/", "_") + ".json", root: root}
	r.copies[key] = root
	return root
}

// nameOf returns the key that a schema is defined under, or else that of the message which it is written into.
func (r *Resolver) nameOf(n *source.Node) string {
	container, key := r.Place(n)
	if key == "payload" || key == "headers" {
		return container
	}
	return key
}

// copySchema leaves out what other references may lead to, since they lead to the original.
func (r *Resolver) copySchema(n *source.Node, outer anchorSet) *source.Node {
	if r.scopes[n] != nil {
		ref := &source.Node{Kind: source.String, Pos: n.Pos, Text: n.Text}
		r.copiedRefs[ref] = copiedRef{n, outer}
		return ref
	}
	if n.Kind < source.Array {
		return n
	}
	return rebuild(n, func(key string, value *source.Node) *source.Node {
		switch {
		case r.hasNames(n):
		case holdsData(key):
			return value
		case onlyDefines(key) || slices.Contains([]string{"$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"}, key):
			return nil
		}
		return r.copySchema(value, outer)
	})
}

// adopt records the places of what a copy holds.
func (r *Resolver) adopt(n *source.Node) {
	record := func(key string, child *source.Node) {
		_, isShared := r.places[child]
		_, isRef := r.copiedRefs[child]
		if isRef || child.Kind >= source.Array && !isShared {
			r.places[child] = place{n, key}
			r.adopt(child)
		}
	}
	for _, item := range n.Items {
		record("", item)
	}
	for _, m := range n.Members {
		record(m.Key, m.Value)
	}
}
