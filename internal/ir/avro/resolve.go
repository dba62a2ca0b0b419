// Package avro makes an Avro schema of a document self-contained, and decides
// the Go types for it.
package avro

import (
	"path"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

var (
	primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
	namedKinds = []string{"record", "error", "enum", "fixed"}
)

// Library holds the named types that a document's schemas define, so that one may use another's.
type Library map[string]*source.Node

// Add notes the types that schema defines. The first definition of a name wins.
func (l Library) Add(schema *source.Node) {
	r := resolver{defined: map[string]*source.Node{}, collecting: true}
	r.schema(schema, "")
	for name, definition := range r.defined {
		if l[name] == nil {
			l[name] = definition
		}
	}
}

// Mention is a full name and a place that has it.
type Mention struct {
	Name string
	At   *source.Node
}

// resolver rewrites a schema so that Avro's own parsers take it: each name is
// defined once, at its first use. Documents break that rule whenever they reach
// one type through two references.
type resolver struct {
	library    Library
	defined    map[string]*source.Node
	missing    []Mention
	conflicts  []Mention
	unresolved []*source.Node
	noDefaults bool
	// collecting leaves the uses of names alone, as only the definitions are wanted.
	collecting bool
	// faulty says that the document has errors, so a reference that is left may be a broken one.
	faulty bool
	// open lists the records that are being defined, from the outside in.
	open []string
}

func text(at *source.Node, s string) *source.Node {
	return &source.Node{Kind: source.String, Pos: at.Pos, Text: s}
}

// with returns a copy of an object in which key has value, or is absent if value is nil.
func with(object *source.Node, key string, value *source.Node) *source.Node {
	members := slices.Clone(object.Entries())
	switch i := slices.IndexFunc(members, func(m source.Member) bool { return m.Key == key }); {
	case i >= 0 && value == nil:
		members = slices.Delete(members, i, i+1)
	case i >= 0:
		members[i].Value = value
	case value != nil:
		members = append(members, source.Member{Key: key, Value: value})
	}
	return source.NewObject(object.Pos, members)
}

func each(list *source.Node, change func(*source.Node) *source.Node) *source.Node {
	if !list.Is(source.Array) {
		return list
	}
	out := &source.Node{Kind: source.Array, Pos: list.Pos}
	for _, item := range list.Items {
		out.Items = append(out.Items, change(item))
	}
	return out
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func split(fullName string) (namespace, name string) {
	dot := strings.LastIndexByte(fullName, '.')
	return fullName[:max(dot, 0)], fullName[dot+1:]
}

func (r *resolver) schema(n *source.Node, namespace string) *source.Node {
	kind := n.Get("type")
	switch {
	case n.Is(source.Null): // YAML reads an unquoted null as no value
		return text(n, "null")
	case n.Is(source.String):
		return r.reference(n, namespace)
	case n.Is(source.Array):
		return each(n, func(branch *source.Node) *source.Node { return r.schema(branch, namespace) })
	case n.Get("$ref") != nil:
		return r.recursion(n)
	case kind == nil, slices.Contains(primitives, kind.Str()):
		return n
	case kind.Str() == "array":
		return with(n, "items", r.schema(n.Get("items"), namespace))
	case kind.Str() == "map":
		return with(n, "values", r.schema(n.Get("values"), namespace))
	case slices.Contains(namedKinds, kind.Str()):
		return r.definition(n, namespace)
	}
	return r.schema(kind, namespace)
}

func (r *resolver) reference(n *source.Node, namespace string) *source.Node {
	name := qualify(n.Text, namespace)
	if r.collecting || slices.Contains(primitives, n.Text) || r.defined[name] != nil || r.defined[n.Text] != nil {
		return n
	}
	if r.library[name] == nil && r.library[n.Text] != nil {
		name = n.Text // a type with no namespace
	}
	definition := r.library[name]
	if definition == nil {
		// An empty record stands in, so that the rest of the schema can still be read.
		r.missing = append(r.missing, Mention{name, n})
		definition = source.NewObject(n.Pos, []source.Member{
			{Key: "type", Value: text(n, "record")}, {Key: "fields", Value: &source.Node{Kind: source.Array}},
		})
	}
	home, short := split(name)
	return r.definition(with(with(definition, "name", text(n, short)), "namespace", text(n, home)), namespace)
}

// recursion names the record that a reference leads back to. The loader has replaced every other reference.
func (r *resolver) recursion(n *source.Node) *source.Node {
	target := path.Base(n.Get("$ref").Str())
	for _, name := range r.open {
		if _, short := split(name); len(r.open) == 1 && !r.faulty || strings.EqualFold(short, strings.TrimSuffix(target, ".avsc")) || name == target {
			return text(n, name)
		}
	}
	r.unresolved = append(r.unresolved, n)
	return n
}

func (r *resolver) definition(n *source.Node, namespace string) *source.Node {
	if own := n.Get("namespace"); own.Is(source.String) {
		namespace = own.Text
	}
	name := qualify(n.Get("name").Str(), namespace)
	if first := r.defined[name]; first != nil {
		for _, key := range []string{"type", "fields", "symbols", "size"} {
			if a, b := first.Get(key), n.Get(key); a != b && (a == nil || b == nil || string(a.JSON()) != string(b.JSON())) {
				r.conflicts = append(r.conflicts, Mention{name, n})
				break
			}
		}
		return text(n, name)
	}
	r.defined[name] = n
	namespace, _ = split(name)
	r.open = append(r.open, name)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return with(n, "fields", each(n.Get("fields"), func(field *source.Node) *source.Node { return r.field(field, namespace) }))
}

func (r *resolver) field(field *source.Node, namespace string) *source.Node {
	kind := field.Get("type")
	if kind == nil {
		return field
	}
	if r.noDefaults {
		field = with(field, "default", nil)
	}
	if word := kind.Str(); word == "array" || word == "map" || slices.Contains(namedKinds, word) {
		// Some tools let a field carry its type's keys.
		kind = with(with(field, "default", nil), "doc", nil)
		for _, key := range []string{"items", "values", "symbols", "fields", "size", "namespace"} {
			field = with(field, key, nil)
		}
	}
	return with(field, "type", r.schema(kind, namespace))
}
