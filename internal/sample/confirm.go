package sample

import (
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// checker validates the parts of values. It compiles each schema once, and is safe for concurrent use.
type checker struct {
	// validators holds an *oracle.Validator by its *spec.Schema. It is nil for one that does not compile.
	validators sync.Map
}

// accepts reports whether all the schemas accept a value. A nil checker leaves that to whoever checks the whole.
func (c *checker) accepts(schemas []*spec.Schema, value *source.Node) bool {
	if c == nil {
		return true
	}
	for _, s := range schemas {
		if s == nil || s.Node == nil { // one that was made for this draw is not worth keeping
			continue
		}
		if v := c.validator(s); v != nil && v.Validate(value.JSON()) != nil {
			return false
		}
	}
	return true
}

func (c *checker) validator(s *spec.Schema) *oracle.Validator {
	known, ok := c.validators.Load(s)
	if !ok {
		known, _ = oracle.Compile(s) // the whole schema has failed to compile too, and says why
		c.validators.Store(s, known)
	}
	return known.(*oracle.Validator)
}

// canRefuse reports whether a schema has a keyword that a value may break although it follows the rules.
func canRefuse(s *spec.Schema) bool {
	oneOf, _ := s.PlainUnions()
	return len(oneOf) > 1 || s.Not != nil || s.If != nil || s.MaxContains != nil
}

// allowsKind reports whether the type keywords allow a value, which a listed one need not be.
func (r rules) allowsKind(value *source.Node) bool {
	types := map[source.Kind]spec.Types{
		source.Null: spec.TypeNull, source.Bool: spec.TypeBoolean, source.Number: spec.TypeNumber | spec.TypeInteger,
		source.String: spec.TypeString, source.Array: spec.TypeArray, source.Object: spec.TypeObject,
	}[value.Kind]
	return !slices.ContainsFunc(r, func(s *spec.Schema) bool { return s.Types != 0 && !s.Types.Has(types) })
}

// setApart fixes an object that is of several branches of a oneOf. For each branch that was not chosen,
// it adds one of that branch's own keys with a value of the wrong type. It returns nil if that does not help.
func (d *drawer) setApart(schemas []*spec.Schema, r rules, object *source.Node) *source.Node {
	if !object.Is(source.Object) {
		return nil
	}
	for _, s := range r {
		oneOf, _ := s.PlainUnions()
		for _, other := range oneOf {
			if !slices.Contains(r, other) && d.checker.accepts([]*spec.Schema{other}, object) {
				object = d.spoil(other, r, object)
			}
		}
	}
	if !d.checker.accepts(schemas, object) {
		return nil
	}
	return object
}

// spoil returns the object with a key that the branch refuses and the rules leave free, if there is one.
func (d *drawer) spoil(branch *spec.Schema, r rules, object *source.Node) *source.Node {
	for _, part := range branch.Parts() {
		for _, p := range part.Properties {
			if len(r.schemasOf(p.Name)) > 0 {
				continue
			}
			for _, wrong := range []*source.Node{null(), number("0"), text("")} {
				if !d.checker.accepts([]*spec.Schema{p.Schema}, wrong) {
					spoiled, _ := replaced(object, []string{p.Name}, wrong)
					return spoiled
				}
			}
		}
	}
	return object
}
