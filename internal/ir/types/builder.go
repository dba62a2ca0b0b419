package types

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Builder gathers the types of one package.
type Builder struct {
	// Elsewhere may return the import path of a generated package that already
	// declares a named schema. The type is then taken from there. It may be nil.
	Elsewhere func(named *spec.Schema) (importPath string)
	// Shared says that other packages may take types from this one.
	Shared bool

	scope *naming.Scope
	diags *diag.List

	facts    map[*spec.Schema]*facts
	types    map[string]*Type // by the key of a conjunction
	patterns map[patternUse]*Pattern
	roots    []*Type
	isRoot   map[*Type]bool
	// fieldNames holds the schemas whose x-go-name is meant for the field that they are written at.
	fieldNames map[*spec.Schema]bool
	// labels holds the schema of each constant, whose title may name it.
	labels map[*source.Node]*spec.Schema
	// valueNames holds the names that the document gives to the values of enums.
	valueNames map[*source.Node]string
	warned     map[*source.Node]bool
	overBudget bool
}

// NewBuilder returns a builder that takes its names from scope when it finishes.
func NewBuilder(scope *naming.Scope, diags *diag.List) *Builder {
	return &Builder{
		scope: scope, diags: diags,
		facts: map[*spec.Schema]*facts{}, types: map[string]*Type{}, patterns: map[patternUse]*Pattern{}, isRoot: map[*Type]bool{},
		fieldNames: map[*spec.Schema]bool{}, labels: map[*source.Node]*spec.Schema{}, warned: map[*source.Node]bool{},
		valueNames: map[*source.Node]string{},
	}
}

// Root returns the type of a payload, of headers or of parameters, and gives it a codec.
// A schema with no name of its own is named after nameHint, and its comment calls it role,
// as in "the payload of order.created". A nil schema accepts any JSON.
func (b *Builder) Root(schema *spec.Schema, nameHint, role string) *Type {
	if schema == nil {
		schema = &spec.Schema{}
	}
	h := hint{text: naming.Exported(nameHint), role: role}
	t := b.typeOf([]*spec.Schema{schema}, h)
	if !t.declared && t.definable() { // two messages that are both plain strings still get a type each
		t = t.declaredAs(h)
	}
	return b.addRoot(t)
}

// Check returns a type whose codec only serves to check values. Unlike Root, it declares nothing for a plain scalar.
func (b *Builder) Check(schema *spec.Schema, nameHint, role string) *Type {
	h := hint{text: naming.Exported(nameHint), role: role}
	t := b.typeOf([]*spec.Schema{schema}, h)
	if !t.declared {
		own := *t // its codec is named after it
		own.hint = h
		t = &own
	}
	return b.addRoot(t)
}

func (b *Builder) addRoot(t *Type) *Type {
	if !b.isRoot[t] {
		b.isRoot[t] = true
		b.roots = append(b.roots, t)
	}
	return t
}

// hint is the name that a type gets from its place: that of its owner, if any, then text.
type hint struct {
	owner *Type
	text  string
	// role says what the type is, or what it is to its owner.
	role string
}

// inside returns the hint for a part of t.
func (t *Type) inside(text, role string) hint { return hint{t, text, role} }

// namedHint returns the hint for the type of a named schema.
func (b *Builder) namedHint(s *spec.Schema, place hint) hint {
	if s.Name == "" { // x-go-name alone, which leaves the type in its place
		return hint{text: familyName(s, b.goName(s)), role: place.origin()}
	}
	h := hint{text: familyName(s, b.goName(s)), role: "the schema " + strconv.Quote(s.Name)}
	if isTopBase(s) {
		h.role += ", for a value whose tag names none of its descendants"
	}
	return h
}

// definable reports whether a Go type defined from t is still pleasant to use.
func (t *Type) definable() bool {
	return t.IsStruct() || slices.Contains([]Kind{Bool, Int, Uint, Float, String, List, Map}, t.Kind)
}

// declaredAs returns t if it is declared, and else a declared copy.
func (t *Type) declaredAs(h hint) *Type {
	if t.declared {
		return t
	}
	named := *t
	named.declared = true
	named.hint = h
	return &named
}

// typeOf returns the type of the values that all of schemas accept.
func (b *Builder) typeOf(schemas []*spec.Schema, h hint) *Type {
	c := b.conjoin(schemas...)
	t := b.build(c, h)
	null := b.acceptsNull(schemas)
	switch {
	case t.Kind == Raw || t.Kind == External && c.kinds == notNull:
		return t.withNull(null)
	case null && t.JSONKinds&codec.Null == 0:
		return &Type{Kind: Nullable, Elem: t, JSONKinds: t.JSONKinds | codec.Null, hint: h}
	case !null && t.JSONKinds&codec.Null != 0:
		return &Type{Kind: Checked, Elem: t, JSONKinds: notNull, Rest: &codec.Schema{Kinds: notNull}, hint: h}
	}
	return t
}

// withNull returns a type that holds JSON as it comes, with null among its values or not.
func (t *Type) withNull(null bool) *Type {
	if !null {
		return t
	}
	with := *t
	rest := *t.Rest
	with.JSONKinds |= codec.Null
	with.Rest = &rest
	rest.Nullable = true
	if rest.Kinds == notNull {
		rest.Kinds = 0
	}
	if isEmpty(rest) {
		with.Rest = nil
	}
	return &with
}

// build returns the type of the values of c, null aside.
func (b *Builder) build(c conjunction, h hint) *Type {
	key := b.key(c)
	if t, known := b.types[key]; known {
		if t.building {
			t.Recursive = true
			t.declared = true
		}
		return t
	}
	if goType := b.goType(c); goType != nil {
		t := b.raw(c, h)
		t.Kind = External
		t.GoType = goType
		return t
	}
	if c.kinds == 0 || b.exhausted(c) {
		return b.raw(c, h)
	}
	split := b.split(c)
	if split != nil && split.single() {
		if named := b.namedBy(c, key); named != nil {
			h = b.namedHint(named, h)
		}
		return b.build(split.branches[0].conjunction, h)
	}
	if split == nil && c.kinds == notNull && !c.any(shapesObject) && !c.any(shapesArray) {
		return b.raw(c, h)
	}

	t := b.begin(c, key, h)
	switch {
	case split != nil:
		b.union(t, split)
	case c.kinds == codec.Object || c.kinds == notNull && c.any(shapesObject):
		b.object(t, c)
	case c.kinds == codec.Array:
		b.list(t, c)
	case len(groups(c.kinds)) == 1:
		b.scalar(t, c)
	default:
		b.union(t, b.splitByKind(c))
	}
	t.declared = t.declared && t.definable()
	t.building = false
	return t
}

// begin registers the type of c before its parts are built, since they may lead back to it.
func (b *Builder) begin(c conjunction, key string, h hint) *Type {
	t := &Type{JSONKinds: c.kinds, hint: h, building: true}
	b.types[key] = t
	if i := slices.IndexFunc(c.parts, func(s *spec.Schema) bool { return s.Name == "" }); i >= 0 { // what a base says is about the base
		t.Doc = describe(c.parts[i])
		t.Deprecated = c.parts[i].Deprecated
	}
	t.source = b.namedBy(c, key)
	if t.source != nil {
		t.declared = true
		t.hint = b.namedHint(t.source, h)
		t.Doc = describe(t.source)
		t.Deprecated = t.source.Deprecated
		for _, part := range t.source.AllOf {
			if t.Doc == "" && part.Name == "" {
				t.Doc = describe(part)
			}
		}
		t.Import = b.importOf(t.source)
	}
	return t
}

// describe returns a schema's description or title, unless that only repeats its name.
func describe(s *spec.Schema) string {
	if text := cmp.Or(s.Description, s.Title); len(text) > 2*len(s.Name) || !strings.EqualFold(naming.Suffix(text), naming.Suffix(s.Name)) {
		return text
	}
	return ""
}

// exhausted guards against unions and allOf whose combinations outnumber the document's schemas many times over.
func (b *Builder) exhausted(c conjunction) bool {
	if len(b.types) < 2000+8*len(b.facts) || len(c.parts) < 2 {
		return false
	}
	if !b.overBudget {
		b.overBudget = true
		b.diags.Warnf(c.parts[0].Pos, "this schema combines with others in too many ways to give each a Go type; the rest stay raw JSON, still validated").
			WithFix("give the combinations that you use names of their own under components.schemas")
	}
	return true
}

func (b *Builder) raw(c conjunction, h hint) *Type {
	rest := b.rest(c, func(*codec.Schema) {})
	if rest == nil {
		rest = &codec.Schema{}
	}
	rest.Kinds = c.kinds
	rest.Never = c.kinds == 0
	return &Type{Kind: Raw, JSONKinds: c.kinds, Rest: rest, hint: h}
}

// goType returns the x-go-type that stands for c. One that is only a base, which other parts add keys to, does not.
func (b *Builder) goType(c conjunction) *spec.GoType {
	for _, part := range c.parts {
		if part.GoType == nil {
			continue
		}
		within := b.factsOf(part).parts
		if !c.any(func(s *spec.Schema) bool { return len(s.Properties) > 0 && !slices.Contains(within, s) }) {
			return part.GoType
		}
	}
	return nil
}
