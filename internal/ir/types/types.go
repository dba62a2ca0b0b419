// Package types decides the Go type of each schema, and which checks its codec makes.
//
// A schema is first flattened into the parts that all apply to a value. The Go
// type takes from each part the keywords that it can express or check inline.
// Whatever is left stays in the type's Rest, which the codec checks against the
// JSON text. So no keyword is lost, and no verdict depends on the Go shape.
package types

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// Kind is the form of a Go type.
type Kind uint8

// The kinds.
const (
	Raw      Kind = iota // json.RawMessage
	Bool                 // bool
	Int                  // a signed integer of Bits
	Uint                 // an unsigned integer of Bits
	Float                // float64
	Number               // json.Number, for decimals and for limits that a float64 cannot hold
	String               // string
	Time                 // time.Time
	Bytes                // []byte
	List                 // []Elem
	Map                  // map[string]Elem
	Struct               // Fields and Extra
	Union                // a struct whose Value is one of Variants
	Box                  // a struct whose Value is an Elem, which cannot have methods of its own
	Nullable             // event.Nullable[Elem]
	Pointer              // *Elem, where a struct contains itself
	Checked              // Elem, with a Rest on top of Elem's own
	External             // the user's GoType, checked against Rest
)

// Type is a Go type and the checks of its values. Names are empty until [Builder.Finish].
type Type struct {
	Kind Kind
	// Name is set for a declared type, which has methods. Any other is spelled out where it is used.
	Name string
	// Import is the path of the generated package that declares the type, if that is not this one.
	Import     string
	Doc        string
	Deprecated bool

	// JSONKinds holds the kinds of value that the type may accept.
	JSONKinds codec.Kind
	// Const is the only value accepted, as compact JSON, where that is a scalar.
	Const string

	Bits   int
	Elem   *Type
	GoType *spec.GoType
	// NilIsNull marks a Pointer that stands for a nullable struct.
	NilIsNull bool
	// Enum holds the constants of a string or integer type.
	Enum []Constant
	// Open marks an enum that also holds values which have no constant.
	Open bool
	// Lenient marks a Time that is also read from texts that are not RFC 3339.
	Lenient bool

	Fields []*Field
	// Forbidden lists declared keys that no value can satisfy. They have only a key and a name.
	Forbidden []*Field
	// Extra is the type of a struct's undeclared keys, or nil where there may be none.
	Extra *Type
	// Loose marks a struct whose schema does not ask for an object, so that it needs room for any other value.
	Loose bool

	// Variants has the type of each branch of Choice. Two may be the same.
	Variants []*Type
	Choice   *codec.Union
	// Overlaps marks a union whose variants can write values that it must refuse.
	Overlaps bool
	// Fills holds the tag that is written for each variant that is given none.
	Fills map[*Type]*Fill
	// KeepsUntagged marks a union that can decode a value with no tag, which must not gain one when it is encoded again.
	KeepsUntagged bool
	// Interface names what the variants implement.
	Interface string

	Checks []Check
	Rest   *codec.Schema
	// Recursive is set on at least one type of every cycle.
	Recursive bool

	// Table names the variable with a struct's keys or a union's Choice, and Codec that with a root's codec.
	Table, Codec string

	declared, building bool
	hint               hint
	// source is the schema that the type is named after, if any.
	source     *spec.Schema
	tagChoices []tagChoice
}

// Field is a declared key of an object.
type Field struct {
	Key, Name  string
	Doc        string
	Deprecated bool
	Type       *Type
	Required   bool
	// Tags holds the struct tags.
	Tags map[string]string
	// Default is the default as compact JSON, and Accessor the method that returns it. Both may be empty.
	Default, Accessor string
	// Literal is Default as a Go constant, where it can be one.
	Literal string
	// Fill is the JSON that is written for a required field that is left at its zero value. It may be empty.
	Fill string
}

// Constant is a value of an enum.
type Constant struct {
	Name, Doc string
	// Value is a Go literal and JSON the same value as JSON.
	Value, JSON string

	text string
}

// Check is a keyword that a codec tests inline, on the Go value.
type Check struct {
	// Rule is the keyword and Limit its value, as an error shows them.
	Rule, Limit string
	// Operand is the limit as Go code needs it: a literal, or the name of a function of package format.
	Operand string
	Pattern *Pattern
}

// Set is everything that one package declares for its schemas, each list in the order of its names.
type Set struct {
	Types []*Type
	Roots []*Type
	// Aliases holds the second name of a type, by which other packages ask for it.
	Aliases  map[*Type]string
	Patterns []*Pattern
	Tables   []*Table
	// TableOf gives the variable of each schema that has one. The others are written where they are used.
	TableOf map[*codec.Schema]*Table
}

// The fields that generated structs have besides those of their schema.
const (
	ExtraField = "AdditionalProperties"
	LooseField = "NotObject"
	ValueField = "Value"
)

// IsStruct reports whether the type is declared as a Go struct.
func (t *Type) IsStruct() bool { return t.Kind == Struct || t.Kind == Union || t.Kind == Box }

// Origin says what a declared type stands for in the document, for its comment.
func (t *Type) Origin() string { return t.hint.origin() }

func (h hint) origin() string {
	if h.owner == nil {
		return h.role
	}
	if h.owner.Name != "" {
		return h.role + " of " + h.owner.Name
	}
	return h.role + " of " + h.owner.Origin()
}

// Underlying returns the type inside those that only add null, a pointer or a check.
func (t *Type) Underlying() *Type {
	for t.Kind == Nullable || t.Kind == Pointer || t.Kind == Checked {
		t = t.Elem
	}
	return t
}

// Field returns the field of a struct for a key, or nil.
func (t *Type) Field(key string) *Field {
	for _, f := range t.Underlying().Fields {
		if f.Key == key {
			return f
		}
	}
	return nil
}

// Keys returns the top-level keys that the type declares. For a union, those are the keys of any variant.
func (t *Type) Keys() []string {
	var keys []string
	seen := map[*Type]bool{}
	listed := map[string]bool{}
	for queue := []*Type{t}; len(queue) > 0; queue = queue[1:] {
		if t := queue[0].Underlying(); !seen[t] {
			seen[t] = true
			queue = append(queue, t.Variants...)
			for _, f := range t.Fields {
				if !listed[f.Key] {
					listed[f.Key] = true
					keys = append(keys, f.Key)
				}
			}
		}
	}
	return keys
}

// DistinctVariants returns each type of a union once.
func (t *Type) DistinctVariants() []*Type {
	seen := map[*Type]bool{}
	return slices.DeleteFunc(slices.Clone(t.Variants), func(v *Type) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}

// NilIsAbsent reports whether the field is a plain pointer that is nil without its key.
func (f *Field) NilIsAbsent() bool {
	return !f.Required && f.Type.Kind == Pointer && !f.Type.NilIsNull
}

// ObjectsInside returns how many objects a value is sure to have outside its arrays, itself included.
// It is a guess at the length of a list from a count of braces, so it need not look deep.
func (t *Type) ObjectsInside() int { return t.objectsInside(3) }

func (t *Type) objectsInside(depth int) int {
	if t.JSONKinds&codec.Object == 0 || t.Kind == Raw {
		return 0
	}
	count := 1
	for _, f := range t.Fields {
		if f.Required && f.Type.JSONKinds == codec.Object && depth > 0 {
			count += f.Type.objectsInside(depth - 1)
		}
	}
	return count
}

// children returns the types that t is made of.
func (t *Type) children() []*Type {
	var children []*Type
	for _, f := range t.Fields {
		children = append(children, f.Type)
	}
	children = append(append(children, t.Variants...), t.Elem, t.Extra)
	return slices.DeleteFunc(children, func(c *Type) bool { return c == nil })
}
