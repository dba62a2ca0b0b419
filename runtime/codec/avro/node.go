package avro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// node is a type of a schema. Each use of a name points at its definition, so nodes may form cycles.
type node struct {
	*avro.SchemaNode
	// kind is Avro's word for the type, or "union".
	kind string
	// name is the full name of a record, enum or fixed, and the kind of any other type. A union knows its branches by it.
	name string
	// logical is the logical type, if it is valid for the kind.
	logical string
	// parts are a record's fields, a union's branches, or the one element of an array or map.
	parts []*node
}

var (
	namedKinds   = []string{"record", "error", "enum", "fixed"}
	unnamedKinds = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "array", "map", "union"}
)

func newNode(schema *avro.Schema) *node {
	root := schema.Root()
	named := map[string]*node{}
	nodeOf(root, "", named) // the library lets a name be used before it is defined
	return nodeOf(root, "", named)
}

func nodeOf(n *avro.SchemaNode, namespace string, named map[string]*node) *node {
	isNamed := slices.Contains(namedKinds, n.Type)
	defines := isNamed || slices.Contains(unnamedKinds, n.Type)
	known := cmp.Or(named[namespace+"."+n.Type], named[strings.TrimPrefix(n.Type, ".")])
	if !defines || known != nil && isReference(n) {
		return known
	}
	out := new(node)
	name := n.Type
	if isNamed {
		name = fullName(n)
		out = cmp.Or(named[name], out)
		named[name] = out
		namespace = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	*out = node{SchemaNode: n, kind: n.Type, name: name}
	if n.Type == "error" {
		out.kind = "record"
	}
	if n.OkLogicalType() {
		out.logical = n.LogicalType
	}
	for i := range n.Fields {
		out.parts = append(out.parts, nodeOf(&n.Fields[i].Type, namespace, named))
	}
	for i := range n.Branches {
		out.parts = append(out.parts, nodeOf(&n.Branches[i], namespace, named))
	}
	if element := cmp.Or(n.Items, n.Values); element != nil {
		out.parts = []*node{nodeOf(element, namespace, named)}
	}
	return out
}

func fullName(n *avro.SchemaNode) string {
	if n.Namespace == "" || strings.Contains(n.Name, ".") {
		return cmp.Or(n.Name, n.Type)
	}
	return n.Namespace + "." + n.Name
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// branch returns the branch of a union that has a name, or nil.
func (n *node) branch(name string) *node {
	return n.firstPart(func(b *node) bool { return b.name == name })
}

func (n *node) firstPart(fits func(*node) bool) *node {
	if i := slices.IndexFunc(n.parts, fits); i >= 0 {
		return n.parts[i]
	}
	return nil
}

// contains reports whether n or a type inside it is wanted.
func (n *node) contains(wanted func(*node) bool, seen map[*node]bool) bool {
	if seen[n] {
		return false
	}
	seen[n] = true
	return wanted(n) || slices.ContainsFunc(n.parts, func(part *node) bool { return part.contains(wanted, seen) })
}
