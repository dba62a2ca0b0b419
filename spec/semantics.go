package spec

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/format"
)

// This file says what a schema's keywords mean together. The generator, the validator, lint and diff all ask here.

// Parts returns s and every schema that its allOf leads to, each once and depth first. All of them apply to a value of s.
func (s *Schema) Parts() []*Schema {
	return reach([]*Schema{s}, func(s *Schema) []*Schema { return s.AllOf })
}

// Applied returns the schemas and all that may describe the same value: their parts, their branches and variants, and
// their then and else. Where oneOf is not nil, it gives the branches to follow in place of a schema's OneOf.
func Applied(schemas []*Schema, oneOf func(*Schema) []*Schema) []*Schema {
	return reach(schemas, func(s *Schema) []*Schema {
		branches := s.OneOf
		if oneOf != nil {
			branches = oneOf(s)
		}
		return slices.Concat(s.AllOf, branches, s.AnyOf, s.descendants(), []*Schema{s.Then, s.Else})
	})
}

// reach returns the roots and all that next leads to, each once and depth first. It leaves out nil.
func reach(roots []*Schema, next func(*Schema) []*Schema) []*Schema {
	var found []*Schema
	seen := map[*Schema]bool{nil: true}
	var visit func([]*Schema)
	visit = func(schemas []*Schema) {
		for _, s := range schemas {
			if !seen[s] {
				seen[s] = true
				found = append(found, s)
				visit(next(s))
			}
		}
	}
	visit(roots)
	return found
}

// Wrapped returns s and the chain of first allOf parts below it. Documents wrap a $ref so, to put a description or a
// default beside it.
func (s *Schema) Wrapped() []*Schema {
	return reach([]*Schema{s}, func(s *Schema) []*Schema { return s.AllOf[:min(1, len(s.AllOf))] })
}

// Referent returns the target of a $ref that has only a default beside it, and else s.
func (s *Schema) Referent() *Schema {
	for s != nil && s.onlyAddsDefault {
		s = s.AllOf[0]
	}
	return s
}

// Always reports whether every value of s is subject to a schema whose own keywords pass the test: s itself, one of its
// parts, or one in each branch of a union.
func (s *Schema) Always(test func(*Schema) bool) bool {
	known := map[*Schema]bool{}
	var holds func(*Schema) bool
	inEach := func(branches []*Schema) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch *Schema) bool { return !holds(branch) })
	}
	holds = func(s *Schema) bool {
		answer, ok := known[s]
		if !ok {
			answer = test(s) || slices.ContainsFunc(s.AllOf, holds) || inEach(s.OneOf) || inEach(s.AnyOf)
			known[s] = answer
		}
		return answer
	}
	return holds(s)
}

// Requires reports whether every object that s accepts has the key.
func (s *Schema) Requires(key string) bool {
	return s.Always(func(part *Schema) bool { return slices.Contains(part.Required, key) })
}

// PossibleTypes returns the types that the type keywords of s, its parts and its branches leave. It includes
// TypeInteger wherever it includes TypeNumber.
func (s *Schema) PossibleTypes() Types { return s.possibleTypes(map[*Schema]Types{}) }

func (s *Schema) possibleTypes(known map[*Schema]Types) Types {
	if types, ok := known[s]; ok {
		return types
	}
	types := s.Types
	if types == 0 {
		types = AnyType
	}
	if types.Has(TypeNumber) {
		types |= TypeInteger
	}
	for _, part := range s.AllOf {
		types &= part.possibleTypes(known)
	}
	for _, branches := range [][]*Schema{s.AnyOf, s.OneOf} {
		var some Types
		for _, branch := range branches {
			some |= branch.possibleTypes(known)
		}
		if len(branches) > 0 {
			types &= some
		}
	}
	if s.Nullable {
		types |= TypeNull
	}
	known[s] = types
	return types
}

// Values returns the values that the const or else the enum of s itself allows, or nil if it has neither.
func (s *Schema) Values() []*source.Node {
	if s.Const != nil {
		return []*source.Node{s.Const}
	}
	return s.Enum
}

// IntegerSize returns the Go integer type that the numbers of s must fit: that of a sized format such as int32, or else
// 64 bits for the type integer, unsigned if its own limits call for that. Bits is zero where s sets no such limit.
func (s *Schema) IntegerSize() (bits int, unsigned bool) {
	name, unsigned := strings.CutPrefix(s.Format, "u")
	switch name {
	case "int8", "int16", "int32", "int64":
		bits, _ = strconv.Atoi(strings.TrimPrefix(name, "int"))
		return bits, unsigned
	}
	if !s.Types.Has(TypeInteger) || s.Types.Has(TypeNumber) {
		return 0, false
	}
	least := s.Minimum.Rat()
	most := s.Maximum.Rat()
	return 64, least != nil && least.Sign() >= 0 && most != nil && most.Cmp(new(big.Rat).SetUint64(1<<63)) > 0
}

// IntegerRange returns the least and the greatest value of [Schema.IntegerSize]. Both are nil where there is no limit.
func (s *Schema) IntegerRange() (least, most *big.Rat) {
	bits, unsigned := s.IntegerSize()
	switch {
	case bits == 0:
		return nil, nil
	case unsigned:
		return new(big.Rat), new(big.Rat).SetUint64(1<<bits - 1)
	}
	return big.NewRat(-1<<(bits-1), 1), big.NewRat(1<<(bits-1)-1, 1)
}

// decimalFormat matches the names that tools give to an exact decimal: decimal, BigDecimal, decimal128, numeric(12,2).
var decimalFormat = regexp.MustCompile(`(?i)^((java\.math\.|system\.)?(big[-_ ]?)?decimal[-_]?\d*|numeric|money|currency)( ?\([\d, ]+\))?$`)

// IsDecimal reports whether the format of s asks for a number's exact digits.
func (s *Schema) IsDecimal() bool { return s.Format != "" && decimalFormat.MatchString(s.Format) }

// KeepsDigits reports whether a float64 will not do for the numbers of s: it is a decimal, or it has a limit or a listed
// value that a float64 would change.
func (s *Schema) KeepsDigits() bool {
	numbers := []Number{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum}
	for _, value := range s.Values() {
		if value.Kind == source.Number {
			numbers = append(numbers, Number(value.Text))
		}
	}
	return s.IsDecimal() || slices.ContainsFunc(numbers, func(n Number) bool { return n != "" && !n.FitsFloat() })
}

// AssertedFormat returns the name under which package format checks the strings of s, or "" if it does not.
func (s *Schema) AssertedFormat() string {
	switch {
	case s.LenientTime:
		return format.Lenient + s.Format
	case format.Lookup(s.Format) != nil:
		return s.Format
	}
	return ""
}

// WithoutGoType returns a copy of s in which neither it nor a part has an x-go-type.
func (s *Schema) WithoutGoType() *Schema {
	plain := *s
	plain.GoType = nil
	plain.AllOf = nil
	for _, part := range s.AllOf {
		plain.AllOf = append(plain.AllOf, part.WithoutGoType())
	}
	return &plain
}
