package codec

// Schema holds keywords that a Go type does not express, to be checked against
// JSON text. The fields are the keywords of draft-07; a zero field is absent.
type Schema struct {
	// Never refuses every value, and Nullable accepts null whatever else is set.
	Never, Nullable bool
	// Shared marks a schema that a value can reach by several ways. Its verdicts
	// are remembered, so that recursion through unions stays linear.
	Shared bool

	Kinds Kind
	// Enum holds compact JSON texts.
	Enum []string

	// Bits and Unsigned give the Go type that an integer must fit.
	Bits     int
	Unsigned bool
	// The limits of a number are JSON texts.
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf string

	MinLength       int
	MaxLength       *int
	Pattern, Format *Test

	// Items describes the items after those of Tuple.
	Tuple       []*Schema
	Items       *Schema
	MinItems    int
	MaxItems    *int
	UniqueItems bool
	Contains    *Schema
	MinContains int
	MaxContains *int

	// Properties may hold nil, for a key that is declared and takes any value.
	Properties           map[string]*Schema
	PatternProperties    []PatternProperty
	AdditionalProperties *Schema
	PropertyNames        *Schema
	Required             []string
	MinProperties        int
	MaxProperties        *int
	Dependencies         []Dependency

	AllOf, AnyOf   []*Schema
	OneOf          *Union
	Not            *Schema
	If, Then, Else *Schema
}

// Test is a pattern or a format.
type Test struct {
	// Name is the pattern's source or the format's name.
	Name  string
	Match func(string) bool
}

// PatternProperty describes the values of the keys that match a pattern.
type PatternProperty struct {
	Pattern *Test
	Schema  *Schema
}

// Dependency is what must hold of an object that has Key.
type Dependency struct {
	Key      string
	Required []string
	Schema   *Schema
}

// Validate checks a JSON text against the schema.
func (c *Schema) Validate(data []byte) error {
	return Unmarshal(data, func(d *Decoder) {
		start := d.pos
		d.skip()
		d.Check(start, c)
	})
}
