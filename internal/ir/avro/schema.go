package avro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Schema is a valid, self-contained Avro schema.
type Schema struct {
	// Text is its compact JSON.
	Text string
	Root *Type
	// Missing lists the names that nothing defines. Each stands in Text as an empty record.
	Missing []Mention
}

// Type is a node of a schema. A named type is one pointer, so the graph may have cycles.
type Type struct {
	// Kind is Avro's word, such as "long" or "record", or "union". Logical is a logical type that applies.
	Kind, Logical string
	// Name is the full name of a record, enum or fixed.
	Name, Doc string
	Fields    []*Field
	// Element is the type of an array's items or a map's values.
	Element  *Type
	Branches []*Type
	Symbols  []string
	Size     int

	// GoName is set on the types that the package declares, and GoParts holds
	// the names of their fields, branches or constants.
	GoName  string
	GoParts []string
	// wish is x-go-name.
	wish string
}

// Field is a field of a record.
type Field struct {
	Name, Doc  string
	Type       *Type
	HasDefault bool
	wish       string
}

// Compile reads a schema, or reports why it cannot and returns nil. A top-level record with no name is given name.
func Compile(n *source.Node, name string, library Library, diags *diag.List) *Schema {
	if n.Get("type").Str() == "record" && n.Get("name") == nil {
		n = with(n, "name", text(n, name))
	}
	r := &resolver{library: library, faulty: diags.Errors() > 0}
	s, err := r.compile(n)
	if len(r.unresolved) > 0 {
		if !r.faulty { // else the loader has said why
			diags.Errorf(r.unresolved[0].Pos, "this reference leads back into the Avro schema that holds it").WithFix("write the type's name in its place")
		}
		return nil
	}
	for _, c := range r.conflicts {
		diags.Errorf(c.At.Pos, "the Avro type %s is defined twice, in different ways", c.Name).WithFix("rename one, or give it another namespace")
	}
	if err != nil {
		s, _ = (&resolver{library: library, noDefaults: true}).compile(n)
		if s == nil {
			diags.Errorf(n.Pos, "invalid Avro schema: %s", strings.TrimPrefix(err.Error(), "avro: "))
			return nil
		}
		diags.Warnf(n.Pos, "this Avro schema's defaults are ignored, as one is invalid: %s", strings.TrimPrefix(err.Error(), "avro: ")).
			WithFix("give the default a value of the field's type")
	}
	if endless := findEndless(s.Root); endless != nil {
		diags.Errorf(n.Pos, "the Avro record %s contains itself, so no value of it ends", endless.Name).WithFix(`make the field a union with "null"`)
		return nil
	}
	return s
}

func (r *resolver) compile(n *source.Node) (*Schema, error) {
	r.defined = map[string]*source.Node{}
	s := &Schema{Text: string(r.schema(n, "").JSON())}
	parsed, err := avro.Parse(s.Text, avro.WithLaxNames(avro.JavaNaming))
	if err != nil {
		return nil, err
	}
	s.Root = convert(parsed.Root(), "", map[string]*Type{})
	s.Missing = r.missing
	return s, nil
}

// convert reads the library's view of the schema, so that the Go types are the ones that it expects.
func convert(n *avro.SchemaNode, namespace string, named map[string]*Type) *Type {
	if t := cmp.Or(named[qualify(n.Type, namespace)], named[n.Type]); t != nil && !slices.Contains(primitives, n.Type) {
		return t
	}
	t := &Type{Kind: n.Type, Doc: n.Doc, Symbols: n.Symbols, Size: n.Size}
	t.wish, _ = n.Props["x-go-name"].(string)
	if n.OkLogicalType() {
		t.Logical = n.LogicalType
	}
	if slices.Contains(namedKinds, n.Type) {
		t.Name = qualify(n.Name, n.Namespace)
		named[t.Name] = t
		namespace, _ = split(t.Name)
	}
	if t.Kind == "error" {
		t.Kind = "record"
	}
	for _, f := range n.Fields {
		wish, _ := f.Props["x-go-name"].(string)
		t.Fields = append(t.Fields, &Field{f.Name, f.Doc, convert(&f.Type, namespace, named), f.HasDefault, wish})
	}
	for i := range n.Branches {
		t.Branches = append(t.Branches, convert(&n.Branches[i], namespace, named))
	}
	if element := cmp.Or(n.Items, n.Values); element != nil {
		t.Element = convert(element, namespace, named)
	}
	return t
}

// children returns the types directly inside t.
func (t *Type) children() []*Type {
	inside := slices.Clone(t.Branches)
	for _, f := range t.Fields {
		inside = append(inside, f.Type)
	}
	if t.Element != nil {
		inside = append(inside, t.Element)
	}
	return inside
}

// findEndless returns a record that is its own field, with only records between.
func findEndless(root *Type) *Type {
	open := map[*Type]bool{}
	queue := []*Type{root}
	var visit func(*Type) *Type
	visit = func(t *Type) *Type {
		if isOpen, seen := open[t]; isOpen {
			return t
		} else if seen {
			return nil
		}
		open[t] = true
		for _, child := range t.children() {
			if t.Kind != "record" {
				queue = append(queue, child)
			} else if endless := visit(child); endless != nil {
				return endless
			}
		}
		open[t] = false
		return nil
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if endless := visit(queue[0]); endless != nil {
			return endless
		}
	}
	return nil
}

// Nullable returns X if t is a union of null and X alone.
func (t *Type) Nullable() *Type {
	if null := slices.IndexFunc(t.Branches, func(b *Type) bool { return b.Kind == "null" }); null >= 0 && len(t.Branches) == 2 {
		return t.Branches[1-null]
	}
	return nil
}

// Tag is the name by which a union knows t.
func (t *Type) Tag() string { return cmp.Or(t.Name, t.Kind) }

// Has reports whether a value of t can have something at a path of its JSON view.
func (t *Type) Has(path []string) bool {
	switch {
	case len(path) == 0:
		return true
	case t.Element != nil:
		return t.Element.Has(path[1:])
	}
	return slices.ContainsFunc(t.Fields, func(f *Field) bool { return f.Name == path[0] && f.Type.Has(path[1:]) }) ||
		slices.ContainsFunc(t.Branches, func(b *Type) bool { return b.Has(path) })
}

// Excludes reports whether t refuses the JSON of other, for a reason that is plain to see.
func (t *Type) Excludes(other *Type) bool {
	a := jsonTypes[t.Kind] // none for a union
	b := jsonTypes[other.Kind]
	const numbers = spec.TypeInteger | spec.TypeNumber
	switch {
	case t.Kind == "enum" && other.Kind == "enum":
		return !slices.ContainsFunc(t.Symbols, func(symbol string) bool { return slices.Contains(other.Symbols, symbol) })
	case t.Kind == "record" && other.Kind == "record":
		return slices.ContainsFunc(t.Fields, other.lacks)
	}
	return a != 0 && b != 0 && a != b && a|b != numbers && t.Logical == "" && other.Logical == ""
}

// lacks reports whether the JSON of the record t has no value that the field f can take.
func (t *Type) lacks(f *Field) bool {
	i := slices.IndexFunc(t.Fields, func(own *Field) bool { return own.Name == f.Name })
	if i < 0 {
		return !f.HasDefault && f.Type.Nullable() == nil
	}
	return f.Type.Excludes(t.Fields[i].Type) // a record holds itself only through a union, array or map, where this stops
}
