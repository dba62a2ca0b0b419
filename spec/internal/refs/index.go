package refs

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// scope is what a reference is relative to: its file, and the nearest schema around it that has an $id.
type scope struct {
	file *file
	base *url.URL
	root *source.Node
}

type anchor struct {
	root *source.Node
	name string
}

// place is where a list, an object, a reference's string or a referenced scalar stands in its parent.
type place struct {
	parent *source.Node
	key    string
}

// index is what a first pass over each file finds.
type index struct {
	// scopes is keyed by the string of each reference.
	scopes  map[*source.Node]*scope
	anchors map[anchor]*source.Node
	// ids holds the absolute $id of every file read so far.
	ids    map[string]*source.Node
	places map[*source.Node]place
	roots  map[*source.Node]*file
	// identified holds the objects whose $id was taken for one.
	identified map[*source.Node]bool
	// inData holds the references that stand within an instance, where they are only text unless loading followed them.
	inData map[*source.Node]bool
}

func newIndex() index {
	return index{
		scopes: map[*source.Node]*scope{}, anchors: map[anchor]*source.Node{}, ids: map[string]*source.Node{},
		places: map[*source.Node]place{}, roots: map[*source.Node]*file{}, identified: map[*source.Node]bool{},
		inData: map[*source.Node]bool{},
	}
}

// holdsNames reports whether the keys of the object under key are the author's names and not keywords.
func holdsNames(key string) bool {
	switch key {
	case "properties", "patternProperties", "dependencies", "dependentSchemas", "definitions", "$defs", "schemas",
		"messages", "channels", "operations", "parameters", "servers":
		return true
	}
	return false
}

// holdsData reports whether a keyword's value is an instance, in which $id is a key like any other.
func holdsData(keyword string) bool {
	return keyword == "enum" || keyword == "const" || keyword == "default" || keyword == "example" || keyword == "examples"
}

func (r *Resolver) scan(f *file) {
	base := f.url
	if base == nil {
		base = &url.URL{Scheme: "local", Path: path.Join("/", filepath.ToSlash(r.key(f.name)))}
	}
	r.roots[f.root] = f
	r.visit(f.root, &scope{file: f, base: base, root: f.root}, false, false)
}

func (r *Resolver) visit(n *source.Node, s *scope, names, data bool) {
	if !names && !data {
		s = r.identify(n, s)
	}
	if ref := n.Get("$ref"); ref.Is(source.String) {
		r.scopes[ref] = s
		r.places[ref] = place{n, "$ref"}
		if data {
			r.inData[ref] = true
		}
	}
	for _, keyword := range DynamicKeywords {
		if ref := n.Get(keyword); ref.Is(source.String) {
			r.scopes[ref] = s
			r.places[ref] = place{n, keyword}
		}
	}
	for _, m := range n.Get("discriminator", "mapping").Entries() {
		r.scopes[m.Value] = s
	}
	for _, item := range n.Items {
		if item.Kind >= source.Array {
			r.places[item] = place{parent: n}
			r.visit(item, s, false, data)
		}
	}
	for _, m := range n.Members {
		if m.Value.Kind >= source.Array {
			r.places[m.Value] = place{n, m.Key}
			r.visit(m.Value, s, !names && holdsNames(m.Key), data || !names && holdsData(m.Key))
		}
	}
}

// identify records an object's $id and $anchor, and returns the scope within it.
func (r *Resolver) identify(n *source.Node, s *scope) *scope {
	// In draft-07 a $ref silences the $id beside it.
	if id := n.Get("$id"); id.Is(source.String) {
		r.identified[n] = true
		location, fragment, _ := strings.Cut(id.Text, "#")
		if u, err := url.Parse(location); err == nil && location != "" && (!IsRef(n) || r.LaterDraft(n) != "") {
			s = &scope{file: s.file, base: s.base.ResolveReference(u), root: n}
			r.resources[n] = true
			claim(r, s.file.ids, s.base.String(), n)
			claim(r, r.ids, s.base.String(), n)
		}
		claim(r, r.anchors, anchor{s.root, fragment}, n)
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if name := n.Get(keyword); name.Is(source.String) {
			claim(r, r.anchors, anchor{s.root, name.Text}, n)
		}
	}
	r.declareAnchors(n)
	return s
}

// claim gives an identifier to the first object that has it, but a schema takes it from what may only look like one.
func claim[K comparable](r *Resolver, m map[K]*source.Node, key K, n *source.Node) {
	if holder := m[key]; holder == nil || !r.standsAsSchema(holder) && r.standsAsSchema(n) {
		m[key] = n
	}
}

// standsAsSchema reports whether n is a whole file, or under a key that takes a schema and not under an unknown one.
func (r *Resolver) standsAsSchema(n *source.Node) bool {
	at := r.places[n]
	container := r.places[at.parent].key
	if at.parent.Is(source.Array) {
		at.key = container
	}
	switch at.key {
	case "payload", "headers", "schema", "items", "prefixItems", "additionalItems", "contains", "additionalProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		return true
	}
	return at.parent == nil || holdsNames(container)
}

// Place returns the key that n stands under and the key that its parent stands under. The root of a file stands
// under the file's stem in "definitions", just as it does in a bundle. Keys that do not exist are empty.
func (r *Resolver) Place(n *source.Node) (container, key string) {
	if f, ok := r.roots[n]; ok {
		return bundleContainer, f.stem()
	}
	at := r.places[n]
	if f, ok := r.roots[at.parent]; ok && f != r.main {
		return f.stem(), at.key
	}
	return r.places[at.parent].key, at.key
}

// Parent returns the list or object that holds n, or nil.
func (r *Resolver) Parent(n *source.Node) *source.Node { return r.places[n].parent }

func (f *file) stem() string {
	name := filepath.ToSlash(f.name)
	if f.url != nil {
		name = f.url.Path
	}
	return Stem(name)
}

// Stem returns the name of the schema that is the root of the file at a path.
func Stem(name string) string {
	name = path.Base(name)
	return strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".schema")
}
