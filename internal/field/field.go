// Package field finds what a schema says of the value at a path within it.
package field

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/spec"
)

// Field is what a schema says of one value.
type Field struct {
	// Owners are the schemas that are given for the value, each in one branch or part. There are none if it is not
	// declared. Schemas holds them and all that they are composed of.
	Owners, Schemas []*spec.Schema
	// Missing is the first token that nothing declares, and Siblings are the names that are declared there.
	Missing  string
	Siblings []string
	// Shapeless is set where the token is missing because nothing at all is declared there.
	Shapeless bool
	Optional  bool
}

// Scalar reports whether the value may be a string, a number or a boolean.
func (f *Field) Scalar() bool {
	var types spec.Types
	for _, s := range f.Schemas {
		types |= s.Types
		if s.Types == 0 && len(s.Properties) > 0 {
			types |= spec.TypeObject
		}
	}
	return types == 0 || types.Has(spec.TypeString|spec.TypeInteger|spec.TypeNumber|spec.TypeBoolean)
}

// Choice supposes that the value at the first Depth tokens of a path is one branch of a oneOf.
type Choice struct {
	Depth         int
	Union, Branch *spec.Schema
}

// Find follows a path of keys and indexes from root, which may be nil.
func Find(root *spec.Schema, path []string) Field { return Choice{}.Find(root, path) }

// Find is [Find] without what only the other branches declare.
func (c Choice) Find(root *spec.Schema, path []string) Field {
	f := Field{Schemas: c.parts(0, root), Owners: []*spec.Schema{root}}
	for i, token := range path {
		var next []*spec.Schema
		f.Missing = token
		f.Siblings = nil
		f.Shapeless = true
		for _, s := range f.Schemas {
			next = append(next, f.step(s, token)...)
		}
		f.Optional = f.Optional || !slices.ContainsFunc(f.Owners, func(s *spec.Schema) bool {
			return s != nil && (s.Types == spec.TypeArray || s.Requires(token))
		})
		f.Owners = next
		f.Schemas = c.parts(i+1, next...)
		if len(next) == 0 {
			break
		}
	}
	return f
}

// step returns the schemas that s gives to the value under token.
func (f *Field) step(s *spec.Schema, token string) []*spec.Schema {
	var next []*spec.Schema
	for _, p := range s.Properties {
		f.Siblings = append(f.Siblings, p.Name)
		if p.Name == token {
			next = append(next, p.Schema)
		}
	}
	rest := s.AdditionalProperties
	if len(s.Properties) > 0 || s.Types != 0 && !s.Types.Has(spec.TypeObject) || rest != nil && rest.Never {
		f.Shapeless = false
	}
	if len(next) > 0 {
		return next
	}
	for _, p := range s.PatternProperties {
		next = append(next, p.Schema)
	}
	if rest != nil && rest.Types != 0 {
		next = append(next, rest)
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(s.Tuple) {
		next = append(next, s.Tuple[i])
	} else if err == nil && i >= 0 && s.Items != nil {
		next = append(next, s.Items)
	}
	return next
}

// parts returns the schemas and all that they are composed of.
func (c Choice) parts(depth int, schemas ...*spec.Schema) []*spec.Schema {
	return spec.Applied(schemas, func(s *spec.Schema) []*spec.Schema {
		if s == c.Union && depth == c.Depth {
			return []*spec.Schema{c.Branch}
		}
		return s.OneOf
	})
}
