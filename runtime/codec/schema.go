package codec

// Schema holds keywords that a Go type does not express, to be checked against
// JSON text. The fields are the keywords of draft-07; a zero field is absent.
type Schema struct {
	// Never refuses every value, and Nullable accepts null whatever else is set.
	Never, Nullable bool
	// Shared marks a schema that a value can reach by several ways. Its verdicts
	// are remembered, so that recursion through unions stays linear.
	Shared bool

	// Passes holds kinds of which the other fields accept every value. Check then looks no further than the first byte.
	Passes Kind

	Kinds Kind
	// Enum holds compact JSON texts.
	Enum []string
	// OpenEnum lets in values besides those of Enum, other than null, unless they are being published.
	OpenEnum bool

	// Bits and Unsigned give the Go type that an integer must fit.
	Bits     int
	Unsigned bool
	// Float asks that a number be within the range of a float64.
	Float bool
	// The limits of a number are JSON texts.
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf string

	MinLength int
	MaxLength *int
	Pattern   Pattern
	Format    string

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
	// Variants is the choice that a discriminator makes.
	Variants *Union
}

// Pattern is a compiled regular expression, whose String is its source.
type Pattern interface {
	Match(s string) bool
	String() string
}

// Matches reports whether p matches text. A backtracking pattern may give up. That is
// a fault of the whole payload, since under "not" a mere mismatch would let the value in.
func (s *state) Matches(p Pattern, text string) bool {
	backtracking, ok := p.(interface{ Try(string) (bool, error) })
	if !ok {
		return p.Match(text)
	}
	if s.failed() {
		return false
	}
	matched, err := backtracking.Try(text)
	if err != nil {
		s.Fail("pattern", p.String()+" within the time allowed")
	}
	return matched
}

// PatternProperty describes the values of the keys that match a pattern.
type PatternProperty struct {
	Pattern Pattern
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
