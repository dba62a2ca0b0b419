package compat

import (
	"math/big"
	"slices"

	"github.com/evgen-dev/evgen/spec"
)

// bound is an upper limit. A lower limit is held as the upper limit of the negated number.
type bound struct {
	at   *big.Rat // nil for none
	open bool
}

func (b bound) within(outer bound) bool {
	if outer.at == nil || b.at == nil {
		return outer.at == nil
	}
	order := b.at.Cmp(outer.at)
	return order < 0 || order == 0 && (b.open || !outer.open)
}

func (b *bound) tighten(at *big.Rat, open bool) {
	if other := (bound{at, open}); !b.within(other) {
		*b = other
	}
}

// snap moves the bound to the last multiple of step that it admits.
func (b *bound) snap(step *big.Rat) {
	if b.at == nil {
		return
	}
	q := new(big.Rat).Quo(b.at, step)
	n := new(big.Int).Div(q.Num(), q.Denom())
	if b.open && q.IsInt() {
		n.Sub(n, big.NewInt(1))
	}
	*b = bound{at: q.Mul(q.SetInt(n), step)}
}

// numbers is an interval, perhaps only of the multiples of a step.
type numbers struct {
	negatedLow, high bound
	step             *big.Rat
}

func neg(r *big.Rat) *big.Rat {
	if r == nil {
		return nil
	}
	return new(big.Rat).Neg(r)
}

func numbersOf(parts ...*spec.Schema) (n numbers) {
	for _, p := range parts {
		lo, hi := p.IntegerRange()
		if lo != nil {
			n.stepBy(big.NewRat(1, 1))
		}
		n.stepBy(p.MultipleOf.Rat())
		n.high.tighten(hi, false)
		n.high.tighten(p.Maximum.Rat(), false)
		n.high.tighten(p.ExclusiveMaximum.Rat(), true)
		n.negatedLow.tighten(neg(lo), false)
		n.negatedLow.tighten(neg(p.Minimum.Rat()), false)
		n.negatedLow.tighten(neg(p.ExclusiveMinimum.Rat()), true)
	}
	if n.step != nil {
		n.high.snap(n.step)
		n.negatedLow.snap(n.step)
	}
	return n
}

// stepBy makes the step the least common multiple of itself and another.
func (n *numbers) stepBy(step *big.Rat) {
	switch {
	case step == nil || step.Sign() <= 0:
	case n.step == nil:
		n.step = step
	default:
		ratio := new(big.Rat).Quo(n.step, step)
		n.step = new(big.Rat).Mul(n.step, new(big.Rat).SetInt(ratio.Denom()))
	}
}

func (n numbers) list() (values []string, finite bool) {
	const most = 64
	if n.high.at == nil || n.negatedLow.at == nil {
		return nil, false
	}
	at := neg(n.negatedLow.at)
	if n.step == nil {
		return []string{decimal(at)}, at.Cmp(n.high.at) >= 0
	}
	span := new(big.Rat).Sub(n.high.at, at)
	if span.Quo(span, n.step).Cmp(big.NewRat(most, 1)) >= 0 {
		return nil, false
	}
	for ; at.Cmp(n.high.at) <= 0; at.Add(at, n.step) {
		values = append(values, decimal(at))
	}
	return values, true
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func (t *trial) number() {
	sent := numbersOf(t.parts...)
	wanted := numbersOf(t.reader)
	if wanted.step != nil && (sent.step == nil || !new(big.Rat).Quo(sent.step, wanted.step).IsInt()) {
		if t.reader.MultipleOf == "" {
			t.refuse("type", "a fraction", "requires an integer")
		} else {
			t.refuse("multipleOf", "other numbers", "requires a multiple of "+decimal(wanted.step))
		}
		return
	}
	if !sent.high.within(wanted.high) {
		t.refuse("maximum", "a higher number", limitText(wanted.high.at, wanted.high.open, "at most", "less than"))
	}
	if !sent.negatedLow.within(wanted.negatedLow) {
		t.refuse("minimum", "a lower number", limitText(neg(wanted.negatedLow.at), wanted.negatedLow.open, "at least", "more than"))
	}
}

// Precision is the keyword of a reason that no keyword has: generated code refuses a number that its float64 would change.
const Precision = "precision"

// isFloat reports whether a number that is subject to the schemas is held in a float64.
func isFloat(schemas []*spec.Schema) bool {
	keepsDigits := func(s *spec.Schema) bool {
		bits, _ := s.IntegerSize()
		return s.GoType != nil || bits != 0 || s.KeepsDigits()
	}
	return slices.ContainsFunc(schemas, func(s *spec.Schema) bool { return s.Types.Has(spec.TypeNumber) }) && !slices.ContainsFunc(schemas, keepsDigits)
}

// precision checks that the reader has no fewer digits than the writer.
func (t *trial) precision() {
	if isFloat(t.parts) || !slices.ContainsFunc(spec.Applied([]*spec.Schema{t.reader}, nil), func(s *spec.Schema) bool { return isFloat([]*spec.Schema{s}) }) {
		return
	}
	sent := numbersOf(t.parts...)
	exact := bound{at: big.NewRat(1<<53, 1)}
	if !sent.high.within(exact) || !sent.negatedLow.within(exact) {
		t.doubt(Precision, "a whole number beyond 2^53", "reads a float64, which cannot hold it")
	}
}

func limitText(at *big.Rat, open bool, closedWords, openWords string) string {
	if open {
		closedWords = openWords
	}
	return "requires " + closedWords + " " + decimal(at)
}
