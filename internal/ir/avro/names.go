package avro

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/naming"
)

// Namer gives Go names to the types of a package's schemas.
type Namer struct {
	scope *naming.Scope
	// byShape lets schemas that define a type alike share its Go type.
	byShape  map[string]*Type
	declared []*Type
}

// NewNamer returns a namer that takes names from scope.
func NewNamer(scope *naming.Scope) *Namer {
	return &Namer{scope: scope, byShape: map[string]*Type{}}
}

// Declared returns the types that need a declaration, by name.
func (n *Namer) Declared() []*Type {
	return slices.SortedFunc(slices.Values(n.declared), func(a, b *Type) int { return cmp.Compare(a.GoName, b.GoName) })
}

// Name names t and the types in it. A union has no name of its own and takes hint.
func (n *Namer) Name(t *Type, hint string) {
	switch {
	case t.GoName != "":
	case t.Element != nil:
		n.Name(t.Element, hint+"Item")
	case t.Nullable() != nil:
		n.Name(t.Nullable(), hint)
	case t.Kind == "union":
		n.declare(t, hint)
		n.nameBranches(t)
	case t.Name != "" && t.Logical == "":
		n.nameDefinition(t)
	}
}

func (n *Namer) declare(t *Type, name string, alternatives ...string) {
	t.GoName = n.scope.Claim(name, alternatives...)
	n.declared = append(n.declared, t)
}

func goName(wish, name string) string {
	if token.IsIdentifier(wish) && token.IsExported(wish) {
		return wish
	}
	return naming.Exported(name)
}

func (n *Namer) nameDefinition(t *Type) {
	var shape strings.Builder
	t.writeShape(&shape, map[*Type]bool{})
	if same := n.byShape[shape.String()]; same != nil {
		t.GoName = same.GoName
		return
	}
	n.byShape[shape.String()] = t
	namespace, short := split(t.Name)
	_, home := split(namespace)
	name := goName(t.wish, short)
	n.declare(t, name, naming.Exported(home, name), name+naming.Exported(t.Kind))

	var fields naming.Scope
	for _, f := range t.Fields {
		t.GoParts = append(t.GoParts, fields.Claim(goName(f.wish, f.Name)))
		n.Name(f.Type, t.GoName+t.GoParts[len(t.GoParts)-1])
	}
	for _, symbol := range t.Symbols {
		t.GoParts = append(t.GoParts, n.scope.Claim(t.GoName+cmp.Or(naming.Suffix(symbol), naming.Spelled(symbol))))
	}
}

func (n *Namer) nameBranches(t *Type) {
	var fields naming.Scope
	for _, branch := range t.Branches {
		_, short := split(branch.Tag())
		if branch.Name == "" {
			short = cmp.Or(branch.Logical, short)
		}
		name := fields.Claim(naming.Exported(short), naming.Exported(branch.Tag()))
		t.GoParts = append(t.GoParts, name)
		n.Name(branch, t.GoName+name)
	}
}

// writeShape writes all that decides the Go type.
func (t *Type) writeShape(out *strings.Builder, seen map[*Type]bool) {
	fmt.Fprintf(out, "(%s", t.Name)
	if !seen[t] {
		seen[t] = true
		fmt.Fprint(out, " ", t.Kind, " ", t.Logical, " ", t.wish, t.Symbols, t.Size)
		for _, f := range t.Fields {
			fmt.Fprint(out, " ", f.Name, ":", f.wish)
		}
		for _, child := range t.children() {
			child.writeShape(out, seen)
		}
	}
	out.WriteByte(')')
}
