package types

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// enumerate gives t its values, which already satisfy every other keyword.
func (b *Builder) enumerate(t *Type, values []*source.Node, constant bool) {
	t.Enum = b.constants(t.Kind, values)
	if constant && len(values) == 1 && !t.declared {
		*t = *t.asConstant()
		return
	}
	t.Checks = []Check{{Rule: "enum", Limit: codec.List(canonicals(values))}}
	t.declared = true
}

func (b *Builder) constants(kind Kind, values []*source.Node) (constants []Constant) {
	for _, value := range values {
		c := Constant{JSON: canonical(value)}
		c.Value = c.JSON
		c.text = c.JSON
		if kind == String {
			c.Value = strconv.Quote(value.Text)
			c.text = value.Text
		}
		if label := b.labels[value]; label != nil && len(values) > 1 {
			c.Doc = describe(label)
			if kind != String && label.Title != "" { // a number makes a poor name
				c.text = label.Title
				c.Doc = label.Description
			}
		}
		if name := b.valueNames[value]; name != "" {
			c.text = name
		}
		constants = append(constants, c)
	}
	return constants
}

// asConstant returns an enum of one value as its plain Go type.
func (t *Type) asConstant() *Type {
	plain := *t
	plain.Checks = []Check{{Rule: "const", Limit: t.Const, Operand: t.Enum[0].Value}}
	plain.Enum = nil
	plain.declared = false
	return &plain
}

// knownValues returns the values that the schemas of c name without ruling out others: those of x-extensible-enum, of an
// open enum, and of an enum that is one branch of an anyOf.
func (b *Builder) knownValues(c conjunction) []*source.Node {
	var known []*source.Node
	for _, part := range c.parts {
		known = append(known, part.KnownValues...)
		if part.OpenEnum {
			known = append(known, part.Enum...)
		}
		var constants []*source.Node
		for _, branch := range spec.Applied(part.AnyOf, nil) {
			known = slices.Concat(known, branch.Enum, branch.KnownValues)
			if branch.Const != nil {
				constants = append(constants, branch.Const)
			}
		}
		if len(constants) > 1 { // one alone is an exception, such as "" beside an email address
			known = append(known, constants...)
		}
	}
	return b.accepted(c, known, nil)
}

// openEnum gives constants to a string or an integer that also takes other values.
func (b *Builder) openEnum(t *Type, c conjunction) {
	known := slices.DeleteFunc(b.knownValues(c), func(value *source.Node) bool {
		return t.Kind != String && !fits(spec.Number(value.Text).Rat(), t.Bits, t.Kind == Uint)
	})
	if len(known) == 0 {
		return
	}
	t.Enum = b.constants(t.Kind, known)
	t.Open = true
	t.declared = true
}

// takeOpenEnum clears what the constants of an open enum make needless.
func (t *Type) takeOpenEnum(r *codec.Schema) {
	if r.OpenEnum && len(r.Enum) > 0 {
		constants := make([]string, len(t.Enum))
		for i, c := range t.Enum {
			constants[i] = c.JSON
		}
		if slices.Equal(constants, slices.DeleteFunc(slices.Clone(r.Enum), func(value string) bool { return value == "null" })) {
			t.Checks = append(t.Checks, Check{Rule: "enum", Limit: codec.List(constants)})
			r.Enum = nil
			r.OpenEnum = false
		}
	}
	takesAll := func(branch *codec.Schema) bool {
		rules := *branch
		rules.Kinds = 0
		return branch.Kinds&t.JSONKinds == t.JSONKinds && isEmpty(rules)
	}
	if slices.ContainsFunc(r.AnyOf, takesAll) {
		r.AnyOf = nil
	}
}
