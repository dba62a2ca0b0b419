package routing

import (
	"math/big"
	"slices"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
)

type fieldKey struct {
	root   *spec.Schema
	path   string
	choice field.Choice
}

// payloadField is what one message's schema says of a field.
type payloadField struct {
	field.Field
	// required is set only where the field is sure to be there.
	required   bool
	validators []*oracle.Validator
}

func (c *checker) field(m *wire.Message, path []string) *payloadField {
	return c.fieldOf(c.payload(m), path, field.Choice{})
}

func (c *checker) payload(m *wire.Message) *spec.Schema {
	root, ok := c.payloads[m]
	if !ok {
		root = payloadSchema(m)
		c.payloads[m] = root
	}
	return root
}

func (c *checker) fieldOf(root *spec.Schema, path []string, choice field.Choice) *payloadField {
	key := fieldKey{root, pathText(path), choice}
	if c.fields[key] == nil {
		f := &payloadField{Field: choice.Find(root, path)}
		switch {
		case root == nil:
			f.Owners = nil
		case len(f.Owners) == 0 && f.Shapeless:
			f.Owners = []*spec.Schema{{}} // an object that declares nothing may hold anything
		}
		f.required = root != nil && len(path) == 1 && root.Types == spec.TypeObject && !root.Nullable && root.Requires(path[0])
		c.fields[key] = f
	}
	return c.fields[key]
}

func (f *payloadField) declared() bool { return len(f.Owners) > 0 }

// refuses returns why the field cannot have a value, or nil if it can.
func (f *payloadField) refuses(value []byte) (err error) {
	for i, s := range f.Owners {
		if i == len(f.validators) {
			v, _ := oracle.Compile(s) // a pattern that is wrong has been reported with the document
			f.validators = append(f.validators, v)
		}
		if f.validators[i] == nil {
			return nil
		}
		if err = f.validators[i].Validate(value); err == nil {
			break
		}
	}
	return err
}

// types returns the types that the field may have.
func (f *payloadField) types() (all spec.Types) {
	for _, s := range f.Owners {
		all |= s.PossibleTypes()
	}
	return all
}

// samples returns values that the field may have, at least one for each way that the conditions can come out together.
// The empty one stands for none. It returns nil where there are too many.
func (f *payloadField) samples(conditions []*trigger.Condition) [][]byte {
	if !f.declared() {
		return [][]byte{nil}
	}
	var named []*source.Node
	var points []*big.Rat
	for _, c := range conditions {
		named = append(named, c.In...)
		for _, bound := range []*source.Node{c.Min, c.Max} {
			if bound != nil {
				named = append(named, bound)
			}
		}
	}
	for _, s := range f.Schemas {
		named = append(named, s.Enum...)
		if s.Const != nil {
			named = append(named, s.Const)
		}
		points = append(points, s.Minimum.Rat(), s.Maximum.Rat(), s.ExclusiveMinimum.Rat(), s.ExclusiveMaximum.Rat())
	}
	if len(named)+len(conditions) > maxSamples {
		return nil
	}
	values := [][]byte{[]byte("null"), []byte("true"), []byte("false")}
	for _, n := range named {
		values = append(values, n.JSON())
		if n.Kind == source.Number {
			point := number(n)
			if point == nil {
				return nil
			}
			points = append(points, point)
		}
	}
	samples := slices.DeleteFunc(values, func(value []byte) bool { return f.refuses(value) != nil })
	// Each of the rest stands for many values, so it must not be refused for a pattern or a multiple that it misses.
	if slices.ContainsFunc(f.Owners, func(s *spec.Schema) bool { return unlisted(s, nil) }) {
		samples = append(samples, []byte("{}"))
	}
	for _, n := range between(points) {
		if slices.ContainsFunc(f.Owners, func(s *spec.Schema) bool { return unlisted(s, n) }) {
			digits, _ := n.FloatPrec()
			samples = append(samples, []byte(n.FloatString(digits)))
		}
	}
	if !f.required || len(samples) == 0 {
		samples = append(samples, nil)
	}
	return samples
}

// number returns nil for one whose exponent would make it costly.
func number(n *source.Node) *big.Rat {
	if f, _, err := big.ParseFloat(n.Text, 10, 64, big.ToZero); err != nil || f.IsInf() || max(f.MantExp(nil), -f.MantExp(nil)) > 2000 {
		return nil
	}
	return spec.Number(n.Text).Rat()
}

// between returns a number in each gap between the points and beyond them, and a whole one where a gap has any.
func between(points []*big.Rat) (numbers []*big.Rat) {
	points = append(slices.DeleteFunc(points, func(p *big.Rat) bool { return p == nil }), new(big.Rat))
	slices.SortFunc(points, (*big.Rat).Cmp)
	points = slices.CompactFunc(points, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })
	for i, p := range points {
		floor := new(big.Int).Div(p.Num(), p.Denom())
		for _, offset := range []int64{-1, 0, 1} {
			numbers = append(numbers, new(big.Rat).SetInt(new(big.Int).Add(floor, big.NewInt(offset))))
		}
		if i > 0 {
			sum := new(big.Rat).Add(p, points[i-1])
			numbers = append(numbers, p, sum.Quo(sum, big.NewRat(2, 1)))
		}
	}
	return append(numbers, points[0])
}

// unlisted reports whether s may accept, beyond the values that it lists, numbers near n; or, where n is nil, any
// string, list or object.
func unlisted(s *spec.Schema, n *big.Rat) bool {
	types := spec.TypeString | spec.TypeArray | spec.TypeObject
	if n != nil {
		types = spec.TypeNumber
		if n.IsInt() {
			types |= spec.TypeInteger
		}
	}
	breaks := func(bound spec.Number, signs ...int) bool {
		return n != nil && bound != "" && slices.Contains(signs, n.Cmp(bound.Rat()))
	}
	return !s.Always(func(part *spec.Schema) bool {
		return part.Never || part.Values() != nil || part.Types != 0 && !part.Types.Has(types) ||
			breaks(part.Minimum, -1) || breaks(part.Maximum, 1) || breaks(part.ExclusiveMinimum, -1, 0) || breaks(part.ExclusiveMaximum, 0, 1)
	})
}
