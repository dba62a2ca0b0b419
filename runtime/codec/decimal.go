package codec

import (
	"cmp"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// decimal is a JSON number by its exact value, 0.digits × 10^exp. It never
// expands an exponent, so 1e999999999 costs no more than its text.
type decimal struct {
	negative bool
	// head and tail are the digits on either side of the point. Together they neither start nor end with 0.
	head, tail string
	exp        int64
}

// maxExponent is where exponents stop growing. It is far beyond the digits that a payload can hold.
const maxExponent = 1e17

func parseDecimal(text string) (d decimal) {
	text, d.negative = strings.CutPrefix(text, "-")
	d.head, text = cutDigits(text)
	if rest, ok := strings.CutPrefix(text, "."); ok {
		d.tail, text = cutDigits(rest)
	}
	if text != "" {
		for _, c := range []byte(strings.TrimLeft(text, "eE+-")) {
			d.exp = min(d.exp*10+int64(c-'0'), maxExponent)
		}
		if strings.HasPrefix(text[1:], "-") {
			d.exp = -d.exp
		}
	}
	d.head = strings.TrimLeft(d.head, "0")
	d.exp += int64(len(d.head))
	if d.head == "" {
		rest := strings.TrimLeft(d.tail, "0")
		d.exp -= int64(len(d.tail) - len(rest))
		d.tail = rest
	}
	d.tail = strings.TrimRight(d.tail, "0")
	if d.tail == "" {
		d.head = strings.TrimRight(d.head, "0")
	}
	if d.len() == 0 {
		return decimal{}
	}
	return d
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func (d decimal) len() int { return len(d.head) + len(d.tail) }

// digit returns the i-th digit, and 0 after the last.
func (d decimal) digit(i int) uint64 {
	switch {
	case i < len(d.head):
		return uint64(d.head[i] - '0')
	case i < d.len():
		return uint64(d.tail[i-len(d.head)] - '0')
	}
	return 0
}

func (d decimal) isInteger() bool { return d.exp >= int64(d.len()) }

func (d decimal) sign() int {
	if d.negative {
		return -1
	}
	return min(d.len(), 1)
}

func (d decimal) compare(o decimal) int {
	if d.sign() != o.sign() {
		return cmp.Compare(d.sign(), o.sign())
	}
	order := cmp.Compare(d.exp, o.exp)
	for i := 0; order == 0 && i < max(d.len(), o.len()); i++ {
		order = cmp.Compare(d.digit(i), o.digit(i))
	}
	return order * d.sign()
}

// magnitude returns the absolute value of an integer, if 64 bits hold it.
func (d decimal) magnitude() (n uint64, ok bool) {
	if !d.isInteger() || d.exp > 20 {
		return 0, false
	}
	for i := range int(d.exp) {
		over, low := bits.Mul64(n, 10)
		n = low + d.digit(i)
		if over != 0 || n < low {
			return 0, false
		}
	}
	return n, true
}

// fits reports whether d is an integer in the range of a Go type of that many bits.
func (d decimal) fits(size int, unsigned bool) bool {
	n, ok := d.magnitude()
	return ok && inRange(n, d.negative, size, unsigned)
}

// overflowsFloat reports whether d rounds to an infinite float64.
func (d decimal) overflowsFloat() bool {
	if d.exp != 309 {
		return d.exp > 309
	}
	_, err := strconv.ParseFloat("0."+d.head+d.tail+"e309", 64)
	return err != nil
}

func inRange(magnitude uint64, negative bool, size int, unsigned bool) bool {
	switch {
	case unsigned:
		return bits.Len64(magnitude) <= size && (!negative || magnitude == 0)
	case negative:
		return magnitude <= 1<<(size-1)
	}
	return magnitude < 1<<(size-1)
}

// multipleOf reports whether d divided by a positive divisor is an integer.
func (d decimal) multipleOf(divisor decimal) bool {
	if d.len() == 0 {
		return true
	}
	// With both as integers that do not end in 0, d has this many zeros to spare.
	zeros := (d.exp - int64(d.len())) - (divisor.exp - int64(divisor.len()))
	if zeros < 0 || divisor.len() == 0 {
		return false
	}
	// A zero brings a 2 and a 5, and a divisor has fewer than four of either for each digit.
	length := d.len() + int(min(zeros, 4*int64(divisor.len())))
	if divisor.len() <= 18 {
		var modulus, rest uint64
		for i := range divisor.len() {
			modulus = modulus*10 + divisor.digit(i)
		}
		for i := 0; i < length && modulus > 1; i++ {
			rest = (rest*10 + d.digit(i)) % modulus
		}
		return rest == 0
	}
	modulus, _ := new(big.Int).SetString(divisor.head+divisor.tail, 10)
	rest := new(big.Int)
	digit := new(big.Int)
	ten := big.NewInt(10)
	for i := range length {
		rest.Mul(rest, ten).Add(rest, digit.SetUint64(d.digit(i))).Mod(rest, modulus)
	}
	return rest.Sign() == 0
}

// lastNumber returns the number just read or written.
func (s *state) lastNumber() decimal {
	if s.failed() {
		return decimal{}
	}
	return parseDecimal(view(s.data[s.numberStart():s.cursor()]))
}

func (s *state) numberStart() int {
	start := s.cursor()
	for start > s.base && isNumberByte(s.data[start-1]) {
		start--
	}
	return start
}

func isNumberByte(c byte) bool {
	return isDigit(c) || c == '.' || c == '-' || c == '+' || c|0x20 == 'e'
}

// Compare returns -1, 0 or 1 as the number just read or written is below, at or
// above limit. It goes by the digits, so it can settle what a float64 cannot.
func (s *state) Compare(limit string) int {
	if !s.failed() && string(s.data[s.numberStart():s.cursor()]) == limit { // as for every 0 under a minimum of 0
		return 0
	}
	return s.lastNumber().compare(parseDecimal(limit))
}

// MultipleOf reports whether the number just read or written is a multiple of divisor, in decimal arithmetic.
func (s *state) MultipleOf(divisor string) bool {
	n, scale, short := shortNumber(view(s.data[s.base:s.cursor()]))
	unit, unitScale, shortUnit := shortNumber(divisor)
	if !short || !shortUnit || scale > unitScale || unit == 0 || s.failed() {
		return s.lastNumber().multipleOf(parseDecimal(divisor))
	}
	return unit == 1 || n*uint64(floatPowers[unitScale-scale])%unit == 0
}

// shortNumber returns the magnitude of the number that text ends with as n / 10^scale,
// if it has no exponent and is short enough that n * 10^9 cannot overflow.
func shortNumber(text string) (n uint64, scale int, ok bool) {
	const longest = 10
	weight := uint64(1)
	i := len(text) - 1
	for ; i >= 0; i-- {
		if c := text[i]; isDigit(c) {
			n += uint64(c-'0') * weight
			weight *= 10
		} else if c == '.' {
			scale = len(text) - 1 - i
		} else {
			break
		}
	}
	ok = len(text)-1-i <= longest
	if i >= 0 && text[i] == '-' {
		i--
	}
	return n, scale, ok && (i < 0 || !isNumberByte(text[i]))
}
