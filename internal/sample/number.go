package sample

import (
	"math/big"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// quantity draws a number that is usual for its name, if the limits allow one.
func (d *drawer) quantity(name string, r rules, whole bool) *source.Node {
	usualLeast, usualMost := usualSpan(name)
	if usualLeast == nil || d.sparse {
		return d.number(r, whole)
	}
	usual := &spec.Schema{Minimum: spec.Number(usualLeast.RatString()), Maximum: spec.Number(usualMost.RatString())}
	step := r.step(whole)
	least, most := slices.Concat(r, rules{usual}).multiples(step)
	size := new(big.Int).Sub(most, least)
	if size.Sign() < 0 || !size.IsInt64() {
		return d.number(r, whole)
	}
	offset := size.Int64() / 3
	if !d.plain {
		offset = d.random.Int64N(size.Int64() + 1)
	}
	count := least.Add(least, big.NewInt(offset))
	return decimal(new(big.Rat).Mul(step, new(big.Rat).SetInt(count)))
}

// number draws a small multiple of a step, and moves it within the limits.
func (d *drawer) number(r rules, whole bool) *source.Node {
	step := r.step(whole)
	least, most := r.multiples(step)
	if !whole && least != nil && most != nil && least.Cmp(most) > 0 {
		step = big.NewRat(1, 1e9)
		least, most = r.multiples(step)
	}
	count := big.NewInt(int64(1 + d.choose(pick(d, 10, 100, 10_000))))
	if d.sparse { // small numbers have been refused, perhaps by a not
		count.Mul(count, big.NewInt(pick[int64](d, 1, 0, -1, 1e4, 1e9, -1e9)))
	}
	if !whole && d.plain && !step.IsInt() {
		count = floor(new(big.Rat).Quo(big.NewRat(3, 2), step))
	}
	switch {
	case least != nil && most != nil && least.Cmp(most) <= 0 && (count.Cmp(least) < 0 || count.Cmp(most) > 0):
		size := new(big.Int).Sub(most, least)
		count.Mod(count, size.Add(size, big.NewInt(1)))
		count.Add(count, least)
	case least != nil && count.Cmp(least) < 0:
		count.Add(least, count.Abs(count))
	case most != nil && count.Cmp(most) > 0:
		count.Sub(most, count.Abs(count))
	}
	return decimal(new(big.Rat).Mul(step, new(big.Rat).SetInt(count)))
}

// step returns a number all of whose multiples pass every multipleOf.
func (r rules) step(whole bool) *big.Rat {
	var step *big.Rat
	if whole {
		step = big.NewRat(1, 1)
	}
	for _, s := range r {
		switch other := s.MultipleOf.Rat(); {
		case other == nil || other.Sign() <= 0:
		case step == nil:
			step = other
		default:
			ratio := new(big.Rat).Quo(step, other)
			step = new(big.Rat).Mul(step, new(big.Rat).SetInt(ratio.Denom()))
		}
	}
	if step == nil {
		return big.NewRat(1, 100)
	}
	return step
}

// multiples returns the least and the greatest count of steps within the limits. Each is nil where there is no limit.
func (r rules) multiples(step *big.Rat) (least, most *big.Int) {
	one := big.NewInt(1)
	raise := func(limit *big.Rat, exclusive bool) {
		if limit == nil {
			return
		}
		exact := new(big.Rat).Quo(limit, step)
		count := floor(exact)
		if exclusive || !exact.IsInt() {
			count.Add(count, one)
		}
		if least == nil || count.Cmp(least) > 0 {
			least = count
		}
	}
	lower := func(limit *big.Rat, exclusive bool) {
		if limit == nil {
			return
		}
		exact := new(big.Rat).Quo(limit, step)
		count := floor(exact)
		if exclusive && exact.IsInt() {
			count.Sub(count, one)
		}
		if most == nil || count.Cmp(most) < 0 {
			most = count
		}
	}
	for _, s := range r {
		typeLeast, typeMost := s.IntegerRange()
		raise(typeLeast, false)
		raise(s.Minimum.Rat(), false)
		raise(s.ExclusiveMinimum.Rat(), true)
		lower(typeMost, false)
		lower(s.Maximum.Rat(), false)
		lower(s.ExclusiveMaximum.Rat(), true)
	}
	return least, most
}

func floor(x *big.Rat) *big.Int { return new(big.Int).Div(x.Num(), x.Denom()) }

func decimal(x *big.Rat) *source.Node {
	digits, _ := x.FloatPrec()
	return number(x.FloatString(digits))
}
