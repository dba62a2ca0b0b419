package refs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// A $dynamicRef or $recursiveRef leads to the outermost schema resource on the way to it that has its anchor. So a
// schema means something else where an outer resource takes over one of its anchors. A reference from such a resource
// gets a copy of its target, in which the dynamic references are settled. The copy is a file of its own, also in a bundle.

// DynamicKeywords are those of dynamic references.
var DynamicKeywords = []string{"$recursiveRef", "$dynamicRef"}

const (
	// recursiveAnchor is the name under which a $recursiveAnchor is kept. No $dynamicAnchor can have it.
	recursiveAnchor = "#"
	maxCopies       = 1000
)

// anchorSet gives the schema for the name of each dynamic anchor.
type anchorSet map[string]*source.Node

// copyKey is a schema with the text of the anchors that are taken over in it.
type copyKey struct {
	original *source.Node
	anchors  string
}

// copiedRef is the string of a reference within a copy.
type copiedRef struct {
	original *source.Node
	outer    anchorSet
}

// dynamicIndex is what is known of dynamic anchors and references.
type dynamicIndex struct {
	// resources holds the schemas whose $id starts a resource.
	resources map[*source.Node]bool
	// declared holds the dynamic anchors of each resource.
	declared map[*source.Node]anchorSet
	// written holds the target of each reference before any anchor is taken over.
	written    map[*source.Node]*source.Node
	copies     map[copyKey]*source.Node
	copiedRefs map[*source.Node]copiedRef
}

func newDynamicIndex() dynamicIndex {
	return dynamicIndex{
		resources: map[*source.Node]bool{}, declared: map[*source.Node]anchorSet{}, written: map[*source.Node]*source.Node{},
		copies: map[copyKey]*source.Node{}, copiedRefs: map[*source.Node]copiedRef{},
	}
}

// resourceOf returns the root of the resource that n is in. In an AsyncAPI document, a $schema starts one as an $id does.
func (r *Resolver) resourceOf(n *source.Node) *source.Node {
	var declaring *source.Node
	for !r.resources[n] && r.Parent(n) != nil {
		if declaring == nil && n.Get("$schema").Is(source.String) {
			declaring = n
		}
		n = r.Parent(n)
	}
	if declaring != nil && n.Get("asyncapi") != nil {
		return declaring
	}
	return n
}

// declareAnchors records the dynamic anchors of a schema.
func (r *Resolver) declareAnchors(n *source.Node) {
	declare := func(name string) {
		resource := r.resourceOf(n)
		if r.declared[resource] == nil {
			r.declared[resource] = anchorSet{}
		}
		claim(r, r.declared[resource], name, n)
	}
	if name := n.Get("$dynamicAnchor").Str(); name != "" && r.LaterDraft(n) != "" {
		declare(name)
	}
	if n.Get("$recursiveAnchor").True() && r.LaterDraft(n) != "" && r.resourceOf(n) == n {
		declare(recursiveAnchor)
	}
}

// anchorsAround returns the dynamic anchors of n's resource, and over them those of the resources that it is written into.
func (r *Resolver) anchorsAround(n *source.Node) anchorSet {
	anchors := anchorSet{}
	for n != nil {
		resource := r.resourceOf(n)
		maps.Copy(anchors, r.declared[resource])
		if container, _ := r.Place(resource); onlyDefines(container) {
			break
		}
		n = r.Parent(resource)
	}
	return anchors
}

// onlyDefines reports whether the schemas under a keyword apply only where a reference leads to them.
func onlyDefines(keyword string) bool { return keyword == "$defs" || keyword == "definitions" }

// writtenTarget returns what a reference points at before any anchor is taken over.
func (r *Resolver) writtenTarget(ref *source.Node) *source.Node {
	target, known := r.written[ref]
	if known {
		return target
	}
	at := r.places[ref]
	if name, isLocal := strings.CutPrefix(ref.Text, "#"); isLocal && slices.Contains(DynamicKeywords, at.key) {
		resource := r.resourceOf(at.parent)
		target = r.declared[resource][name]
		if name == "" {
			target = resource
		}
	}
	if target == nil {
		target = r.resolve(ref)
	}
	r.written[ref] = target
	return target
}

// anchorOf returns the name of the anchor by which a reference can be redirected, or "".
func (r *Resolver) anchorOf(ref *source.Node) string {
	target := r.writtenTarget(ref)
	_, fragment, _ := strings.Cut(ref.Text, "#")
	switch keyword := r.places[ref].key; {
	case keyword == "$recursiveRef" && fragment == "" && target.Get("$recursiveAnchor").True():
		return recursiveAnchor
	case keyword == "$dynamicRef" && fragment == target.Get("$dynamicAnchor").Str():
		return fragment
	}
	return ""
}

// dynamicTarget returns what a reference points at, given the anchors on the way to it.
func (r *Resolver) dynamicTarget(ref *source.Node) *source.Node {
	copied := r.copiedRefs[ref]
	ref = cmp.Or(copied.original, ref)
	target := r.writtenTarget(ref)
	if target == nil || len(r.declared) == 0 {
		return target
	}
	outer := r.anchorsAround(r.Parent(ref))
	maps.Copy(outer, copied.outer)
	target = cmp.Or(outer[r.anchorOf(ref)], target)
	if len(outer) == 0 {
		return target
	}

	within := r.survey(target, outer)
	own := r.anchorsAround(target)
	maps.DeleteFunc(outer, func(name string, _ *source.Node) bool { return !within.used[name] })
	isTakenOver := func(name string) bool { return within.rivaled[name] && own[name] != outer[name] }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(outer)), isTakenOver) {
		return target
	}
	const fix = "write the schema out here, with a $ref in place of each dynamic reference"
	switch {
	case within.discriminator != nil:
		r.diags.Errorf(ref.Pos, "a dynamic anchor cannot be taken over in a schema that leads to a discriminator, as %q does at %s",
			ref.Text, within.discriminator.Pos).WithFix(fix)
		return target
	case len(r.copies) >= maxCopies:
		r.diags.Errorf(ref.Pos, "dynamic anchors are taken over in more than the limit of %d schemas", maxCopies).WithFix(fix)
		return target
	}
	return r.copyUnder(target, outer)
}

// findings is what a schema and all that it refers to do with dynamic anchors.
type findings struct {
	// used holds the anchors that dynamic references name, and rivaled those that a resource declares anew.
	used, rivaled map[string]bool
	// discriminator is one that was met. It knows its variants by their names and places, which a copy does not keep.
	discriminator *source.Node
}

func (r *Resolver) survey(start *source.Node, outer anchorSet) findings {
	found := findings{used: map[string]bool{}, rivaled: map[string]bool{}}
	seen := map[*source.Node]bool{}
	pending := []*source.Node{start}
	for len(pending) > 0 {
		n := pending[0]
		pending = pending[1:]
		if n == nil || seen[n] {
			continue
		}
		seen[n] = true
		if r.scopes[n] != nil {
			name := r.anchorOf(n)
			found.used[name] = true
			pending = append(pending, cmp.Or(outer[name], r.writtenTarget(n)))
		}
		if n.Kind < source.Array {
			continue
		}
		declared := r.declared[r.resourceOf(n)]
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			found.rivaled[name] = found.rivaled[name] || declared[name] != outer[name]
			pending = append(pending, declared[name])
		}
		pending = append(pending, n.Items...)
		for _, m := range n.Members {
			switch {
			case r.hasNames(n):
			case onlyDefines(m.Key) || holdsData(m.Key) || strings.HasPrefix(m.Key, "x-"):
				continue
			case m.Key == "discriminator":
				found.discriminator = m.Value
			}
			pending = append(pending, m.Value)
		}
	}
	return found
}

// hasNames reports whether the keys of n are the author's names and not keywords.
func (r *Resolver) hasNames(n *source.Node) bool {
	at := r.places[n]
	return holdsNames(at.key) && !r.hasNames(at.parent)
}
