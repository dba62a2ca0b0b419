package spec

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Schema is a JSON schema in draft-07 form. A reference is the pointer of its target, so the graph may have cycles,
// though each cycle passes through a property or an item. A nil *Schema is an absent keyword.
//
// The schema true is a Schema with no keywords, and false is one with Never set.
type Schema struct {
	Pos diag.Pos
	// Name is what the schema is defined under: its key in components.schemas, definitions or $defs, or the stem
	// of the file that it is the root of. It is empty for a schema written in place, and need not be unique.
	Name string
	// HomeName is its name in its own file, which the document's components may list it under another.
	HomeName string
	// ShortName stands for Name in code, where that is a class's with its package, or very long. It is often empty.
	ShortName string
	// Node is the schema as written, for the places of its keywords. It is nil for a schema that is implied.
	Node *source.Node

	Title, Description              string
	Deprecated, ReadOnly, WriteOnly bool
	// Default is nil if there is none.
	Default  *source.Node
	Examples []*source.Node

	// Never marks the schema that accepts nothing.
	Never bool
	// Types is zero where the type keyword is absent.
	Types Types
	// Nullable admits null whatever the other keywords say. A $ref with nullable, default or x-go-type beside it
	// becomes a schema with that keyword and the target as its only AllOf.
	Nullable bool
	// Enum is nil where the keyword is absent; an empty enum sets Never.
	Enum  []*source.Node
	Const *source.Node
	// OpenEnum lets a value that is received be any other of the enum's type. One that is sent must be listed.
	OpenEnum bool
	// KnownValues is x-extensible-enum, which names values and rules out none.
	KnownValues []*source.Node
	// ValueNames holds the names that x-enum-varnames or x-enumNames give to the values of Enum or KnownValues.
	ValueNames map[*source.Node]string

	Format string
	// LenientTime widens a format of time to what pydantic, Java and .NET send for it.
	LenientTime bool

	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf Number

	MinLength, MaxLength *int
	// Pattern is an ECMA-262 regular expression. It is empty where absent.
	Pattern                           string
	ContentEncoding, ContentMediaType string

	// Tuple describes the first elements by position, and Items all that follow. So Items is the items keyword
	// where that is a schema, and additionalItems where it is a list.
	Tuple              []*Schema
	Items              *Schema
	MinItems, MaxItems *int
	UniqueItems        bool
	Contains           *Schema
	// MinContains and MaxContains are set only beside Contains. Without MinContains, one match is needed.
	MinContains, MaxContains *int

	Properties []*Property
	// Required has no repeats. It may name keys that Properties does not.
	Required                     []string
	PatternProperties            []*PatternProperty
	AdditionalProperties         *Schema
	PropertyNames                *Schema
	MinProperties, MaxProperties *int
	Dependencies                 []*Dependency

	AllOf, AnyOf, OneOf []*Schema
	Not                 *Schema
	// Then and Else are set only beside If.
	If, Then, Else *Schema
	Discriminator  *Discriminator
	// BaseOf is set on the copy of a parent that its children inherit, which lacks the choice among them.
	BaseOf *Schema
	// Tag is what names this schema under the discriminator that it inherits, or nil.
	Tag *Tag
	// OwnTags lists all the values that do so.
	OwnTags []string

	// Unread holds what may describe the value although evgen does not check it, such as a contentSchema.
	Unread []*source.Node

	// GoName is x-go-name. GoType is x-go-type, or nil.
	GoName string
	GoType *GoType

	onlyAddsDefault bool
	foreignTags     []string
	index           *propertyIndex
}

// propertyIndex finds the properties of a wide object by name.
type propertyIndex struct {
	// listed is the list that was indexed. A copy of the schema may have been given another.
	listed []*Property
	byName map[string]*Property
}

// indexProperties returns nil for a list so short that a scan beats a map.
func indexProperties(properties []*Property) *propertyIndex {
	const scanLimit = 16
	if len(properties) <= scanLimit {
		return nil
	}
	index := &propertyIndex{properties, make(map[string]*Property, len(properties))}
	for _, p := range properties {
		index.byName[p.Name] = p
	}
	return index
}

func (x *propertyIndex) isOf(properties []*Property) bool {
	return x != nil && len(x.listed) == len(properties) && &x.listed[0] == &properties[0]
}

// Property returns the entry of the properties keyword for name, or nil.
func (s *Schema) Property(name string) *Property {
	if s.index.isOf(s.Properties) {
		return s.index.byName[name]
	}
	for _, p := range s.Properties {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Subschemas returns the schemas directly within s. The variants of a discriminator are among them.
func (s *Schema) Subschemas() []*Schema {
	all := s.memberSchemas()
	always, sometimes := s.inPlace()
	for _, slot := range append(always, sometimes...) {
		all = append(all, *slot)
	}
	return slices.DeleteFunc(all, func(s *Schema) bool { return s == nil })
}

// memberSchemas returns the schemas of the keys, values and items within a value of s. Some may be nil.
func (s *Schema) memberSchemas() []*Schema {
	var all []*Schema
	for _, p := range s.Properties {
		all = append(all, p.Schema)
	}
	for _, p := range s.PatternProperties {
		all = append(all, p.Schema)
	}
	all = append(all, s.Tuple...)
	return append(all, s.Items, s.Contains, s.AdditionalProperties, s.PropertyNames)
}

// KeywordPos returns the place of a keyword's value, or else that of the schema.
func (s *Schema) KeywordPos(keyword string) diag.Pos {
	if n := s.Node.Get(keyword); n != nil {
		return n.Pos
	}
	return s.Pos
}

// Property is an entry of the properties keyword.
type Property struct {
	Pos    diag.Pos
	Name   string
	Schema *Schema
	// Description, Deprecated and GoName are those written at the property, in its schema or beside its $ref.
	// They are never those of the target of a $ref.
	Description string
	Deprecated  bool
	GoName      string
	// GoTags is x-go-tags, the property's or else its $ref's target's: struct tags by key.
	GoTags map[string]string
}

// PatternProperty is an entry of the patternProperties keyword.
type PatternProperty struct {
	Pos     diag.Pos
	Pattern string
	Schema  *Schema
}

// Dependency is what must hold of an object that has the key Name. One of Required and Schema is set.
type Dependency struct {
	Name     string
	Required []string
	Schema   *Schema
}

// GoType is a type of the user's that stands in for a generated one.
type GoType struct {
	Pos diag.Pos
	// Name is the type's identifier with no package qualifier, such as "Decimal".
	Name string
	// Import is the package's path. It is empty for a predeclared type or one in the generated package.
	Import string
}

// Number is the exact JSON text of a number. It is empty where the keyword is absent.
type Number string

// Rat returns the number's value, or nil if it is absent.
func (n Number) Rat() *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

// FitsFloat reports whether the number is the same after a trip through a float64.
func (n Number) FitsFloat() bool {
	f, err := strconv.ParseFloat(string(n), 64)
	exact := n.Rat()
	return err == nil && exact != nil && exact.Cmp(Number(strconv.FormatFloat(f, 'g', -1, 64)).Rat()) == 0
}

// Types is a set of JSON Schema types.
type Types uint8

// The types. TypeNumber admits integers whether or not TypeInteger is in the set.
const (
	TypeNull Types = 1 << iota
	TypeBoolean
	TypeInteger
	TypeNumber
	TypeString
	TypeArray
	TypeObject

	// AnyType holds them all.
	AnyType = TypeObject<<1 - 1
)

var typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

// Has reports whether the set holds any of the types in u.
func (t Types) Has(u Types) bool { return t&u != 0 }

// Names returns the set as the type keyword spells it.
func (t Types) Names() []string {
	var names []string
	for i, name := range typeNames {
		if t.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// String returns the set as in "null or string".
func (t Types) String() string { return strings.Join(t.Names(), " or ") }

// Kinds returns the kinds of JSON value that the set admits.
func (t Types) Kinds() (kinds codec.Kind) {
	for i, kind := range []codec.Kind{codec.Null, codec.Boolean, codec.Integer, codec.Number, codec.String, codec.Array, codec.Object} {
		if t.Has(1 << i) {
			kinds |= kind
		}
	}
	return kinds
}
