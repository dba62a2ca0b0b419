package types

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/spec"
)

func (b *Builder) scalar(t *Type, c conjunction) {
	values, listed := b.values(c)
	if len(values) == 1 {
		t.Const = canonical(values[0])
	}
	switch c.kinds {
	case codec.Boolean:
		t.Kind = Bool
	case codec.String:
		t.Kind = b.stringKind(c, listed)
		t.Lenient = t.Kind == Time && c.any(func(s *spec.Schema) bool { return s.LenientTime })
	default:
		b.numberKind(t, c)
	}
	if t.Kind == String || t.Kind == Int || t.Kind == Uint {
		if len(values) > 0 {
			b.enumerate(t, values, c.any(func(s *spec.Schema) bool { return s.Const != nil }))
			return
		}
		b.openEnum(t, c)
	}
	if t.Kind == Float {
		t.keepMultiples(c.parts)
	}
	t.Rest = b.rest(c, func(r *codec.Schema) {
		if t.Open {
			t.takeOpenEnum(r)
		}
		switch t.Kind {
		case Time, Bytes:
			r.Format = ""
		case String:
			t.takeString(r)
		case Int, Uint:
			t.takeInteger(r)
		case Float:
			t.takeFloat(r)
		}
	})
}

// keepMultiples makes a float refuse a number that it would change, if one of the schemas may ask for a multiple.
func (t *Type) keepMultiples(schemas []*spec.Schema) {
	if slices.ContainsFunc(spec.Applied(schemas, nil), func(s *spec.Schema) bool { return s.MultipleOf != "" }) {
		t.Checks = append(t.Checks, Check{Rule: "precision"})
	}
}

// stringKind picks a richer type only where the format is all that is asked, since such a type may respell the text.
func (b *Builder) stringKind(c conjunction, listed bool) Kind {
	formats := map[string]bool{}
	rest := b.rest(c, func(r *codec.Schema) {
		if r.Format != "" {
			formats[r.Format] = true
			r.Format = ""
		}
	})
	switch only := rest == nil && !listed && len(formats) == 1; {
	case only && (formats["date-time"] || formats[format.Lenient+"date-time"]):
		return Time
	case only && formats["byte"]:
		return Bytes
	}
	return String
}

// formatFuncs names the check of each format in package format.
var formatFuncs = map[string]string{
	"date-time": "DateTime", "date": "Date", "time": "Time", "duration": "Duration", "uuid": "UUID", "email": "Email",
	"hostname": "Hostname", "ipv4": "IPv4", "ipv6": "IPv6", "uri": "URI", "uri-reference": "URIReference", "byte": "Byte",
	format.Lenient + "date-time": "LenientDateTime", format.Lenient + "date": "LenientDate",
	format.Lenient + "time": "LenientTime", format.Lenient + "duration": "LenientDuration",
}

func (t *Type) takeString(r *codec.Schema) {
	t.takeCounts("minLength", &r.MinLength, "maxLength", &r.MaxLength)
	if name, ok := formatFuncs[r.Format]; ok {
		t.Checks = append(t.Checks, Check{Rule: "format", Limit: r.Format, Operand: name})
		r.Format = ""
	}
	if p, ok := r.Pattern.(*Pattern); ok {
		t.Checks = append(t.Checks, Check{Rule: "pattern", Limit: p.Source, Pattern: p})
		r.Pattern = nil
	}
}

// takeCounts turns the limits of a length into checks.
func (t *Type) takeCounts(minRule string, least *int, maxRule string, most **int) {
	add := func(rule string, n int) {
		n = min(n, 1<<31-1) // far more than a payload holds, and an int on every platform
		t.Checks = append(t.Checks, Check{Rule: rule, Limit: strconv.Itoa(n), Operand: strconv.Itoa(n)})
	}
	if *least > 0 {
		add(minRule, *least)
	}
	if *most != nil {
		add(maxRule, **most)
	}
	*least = 0
	*most = nil
}

// numberKind picks the narrowest integer type that a part asks for, or else a type that holds every limit exactly.
func (b *Builder) numberKind(t *Type, c conjunction) {
	var size integerType
	wide := false
	for _, part := range c.parts {
		if r := integerRange(part); r.bits != 0 && (size.bits == 0 || r.bits < size.bits) {
			size = r
		}
		wide = wide || b.factsOf(part).wide
	}
	switch {
	case size.unsigned:
		t.Kind = Uint
		t.Bits = size.bits
	case size.bits != 0:
		t.Kind = Int
		t.Bits = size.bits
	case c.kinds == codec.Integer && !wide:
		t.Kind = Int
		t.Bits = 64
	case c.kinds != codec.Integer && !b.keepsDigits(c):
		t.Kind = Float
	default:
		t.Kind = Number
	}
}

// keepsDigits reports whether a float64 will not do for the numbers of c.
func (b *Builder) keepsDigits(c conjunction) bool {
	listed := func(s *spec.Schema) bool { return (&spec.Schema{Enum: b.factsOf(s).values}).KeepsDigits() }
	return c.any((*spec.Schema).KeepsDigits) || c.any(listed) || slices.ContainsFunc(spec.Applied(c.parts, nil), (*spec.Schema).IsDecimal)
}

// limit is one of the four bounds of a number.
type limit struct {
	rule             string
	text             *string
	upper, exclusive bool
}

// limits returns the bounds that r has.
func limits(r *codec.Schema) (found []limit) {
	for _, l := range []limit{
		{"minimum", &r.Minimum, false, false}, {"exclusiveMinimum", &r.ExclusiveMinimum, false, true},
		{"maximum", &r.Maximum, true, false}, {"exclusiveMaximum", &r.ExclusiveMaximum, true, true},
	} {
		if *l.text != "" {
			found = append(found, l)
		}
	}
	return found
}

func (t *Type) takeFloat(r *codec.Schema) {
	for _, l := range limits(r) {
		f, _ := strconv.ParseFloat(*l.text, 64)
		t.Checks = append(t.Checks, Check{Rule: l.rule, Limit: *l.text, Operand: strconv.FormatFloat(f, 'g', -1, 64)})
		*l.text = ""
	}
	t.takeNumber(r)
}

// takeNumber takes what is the same for integers and floats, which all fit a float64.
func (t *Type) takeNumber(r *codec.Schema) {
	r.Float = false
	if r.MultipleOf != "" {
		t.Checks = slices.Insert(t.Checks, 0, Check{Rule: "multipleOf", Limit: r.MultipleOf})
		r.MultipleOf = ""
	}
}

func (t *Type) takeInteger(r *codec.Schema) {
	least, most := bounds(t.Bits, t.Kind == Uint)
	if r.Bits != 0 && fits(least, r.Bits, r.Unsigned) && fits(most, r.Bits, r.Unsigned) {
		r.Bits = 0
		r.Unsigned = false
	}
	for _, l := range limits(r) {
		n := spec.Number(*l.text).Rat()
		switch {
		case n == nil:
		case l.upper && n.Cmp(most) >= boolInt(l.exclusive) || !l.upper && least.Cmp(n) >= boolInt(l.exclusive):
			*l.text = "" // the Go type sees to it
		case fits(n, t.Bits, t.Kind == Uint):
			t.Checks = append(t.Checks, Check{Rule: l.rule, Limit: *l.text, Operand: n.Num().String()})
			*l.text = ""
		}
	}
	t.takeNumber(r)
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func bounds(bits int, unsigned bool) (least, most *big.Rat) {
	if unsigned {
		return new(big.Rat), new(big.Rat).SetUint64(1<<bits - 1)
	}
	return big.NewRat(-1<<(bits-1), 1), big.NewRat(1<<(bits-1)-1, 1)
}

// fits reports whether n, which may be nil, is a value of a Go integer type.
func fits(n *big.Rat, bits int, unsigned bool) bool {
	least, most := bounds(bits, unsigned)
	return n != nil && n.IsInt() && n.Cmp(least) >= 0 && n.Cmp(most) <= 0
}
