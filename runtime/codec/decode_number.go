package codec

import (
	"encoding/json"
	"math"
	"math/bits"
	"strconv"
)

// nonDigits sets the high bit of each byte of word that is no digit, up to the first that is not ASCII.
func nonDigits(word uint64) uint64 {
	word ^= lowBits * '0'
	return ((word + lowBits*0x76) | word) & highBits
}

// digitsValue returns the value of the digits that fill the top of word, with zero bytes below them.
func digitsValue(word uint64) uint64 {
	word = word & (lowBits * 15) * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// leadingValue returns the value of the first count bytes of word, which are up to seven digits.
func leadingValue(word uint64, count int) uint64 {
	return digitsValue(word << 8 << ((56 - 8*count) & 63))
}

var wholePowers = [8]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// exactDigits is the most digits that always fit a uint64.
const exactDigits = 19

// digits adds the run of digits at i to n, which wraps around after exactDigits of them.
func (d *Decoder) digits(i int, n uint64) (uint64, int) {
	for {
		word := d.wordAt(i)
		if others := nonDigits(word); others != 0 {
			count := firstByte(others)
			return n*wholePowers[count&7] + leadingValue(word, count), i + count
		}
		n = n*1e8 + digitsValue(word)
		i = i + 8
	}
}

// readNumber reads the number at the cursor. If it has no exponent and at most
// exactDigits digits, its magnitude is n / 10^scale; otherwise scale is -1.
func (d *Decoder) readNumber() (n uint64, scale int) {
	start := d.pos
	if d.byteAt(start) == '-' {
		start++
	}
	n, i := d.digits(start, 0)
	count := i - start
	if count == 0 || count > 1 && d.byteAt(start) == '0' {
		d.malformed(start, "a value")
		return 0, 0
	}
	if d.byteAt(i) == '.' {
		point := i + 1
		n, i = d.digits(point, n)
		if i == point {
			d.malformed(i, "a digit")
			return 0, 0
		}
		scale = i - point
	}
	d.pos = i
	if d.byteAt(i)|0x20 == 'e' {
		d.skipExponent()
		return 0, -1
	}
	if count+scale > exactDigits {
		return 0, -1
	}
	return n, scale
}

func (d *Decoder) skipExponent() {
	start := d.pos + 1
	if c := d.byteAt(start); c == '+' || c == '-' {
		start++
	}
	_, d.pos = d.digits(start, 0)
	if d.pos == start {
		d.malformed(start, "a digit")
	}
}

// endsNumber holds the bytes that follow a number inside an array or an object.
var endsNumber = [256]bool{',': true, '}': true, ']': true, ' ': true, '\n': true}

func startsNumber(c byte) bool { return isDigit(c) || c == '-' }

// Int reads an integer that fits a signed type of that many bits.
func (d *Decoder) Int(size int) int64 {
	// Most have up to 15 digits.
	start := d.pos
	sign := int64(1)
	if d.byteAt(start) == '-' {
		start++
		sign = -1
	}
	i := start
	word := d.wordAt(i)
	leadingZero := uint16(word)&0xf0ff == '0'<<8|'0'
	var n uint64
	others := nonDigits(word)
	if others == 0 {
		n = digitsValue(word)
		i += 8
		word = d.wordAt(i)
		others = nonDigits(word)
	}
	count := firstByte(others|1<<63) & 7
	n = n*wholePowers[count] + leadingValue(word, count)
	i += count
	if endsNumber[d.byteAt(i)] && i != start && !leadingZero && n>>((size-1)&63) == 0 {
		d.pos = i
		return sign * int64(n)
	}
	return d.anyInt(size)
}

func (d *Decoder) anyInt(size int) int64 {
	n, negative := d.integer(size, false)
	if negative {
		return -int64(n)
	}
	return int64(n)
}

// Uint reads an integer that fits an unsigned type of that many bits.
func (d *Decoder) Uint(size int) uint64 {
	n, _ := d.integer(size, true)
	return n
}

func (d *Decoder) integer(size int, unsigned bool) (magnitude uint64, negative bool) {
	first := d.byteAt(d.pos)
	if !startsNumber(first) {
		d.mismatch(Integer)
		return 0, false
	}
	n, scale := d.readNumber()
	fits := true
	if scale != 0 {
		number := d.lastNumber()
		d.Assert(number.isInteger(), "type", Integer.String())
		n, fits = number.magnitude()
	}
	if !fits || !inRange(n, first == '-', size, unsigned) {
		d.Fail("format", integerName(size, unsigned))
	}
	return n, first == '-'
}

func integerName(size int, unsigned bool) string {
	names := [...]string{"uint8", "uint16", "uint32", "uint64"}
	name := names[bits.Len(uint(size))-4]
	if unsigned {
		return name
	}
	return name[1:]
}

// Number reads a number and keeps its digits.
func (d *Decoder) Number() json.Number {
	if !startsNumber(d.byteAt(d.pos)) {
		d.mismatch(Number)
	}
	return json.Number(view(d.Raw()))
}

// Float reads a number as the nearest float64. It refuses a whole number that this would change.
func (d *Decoder) Float() float64 {
	i := d.pos
	sign := 1.0
	if d.byteAt(i) == '-' {
		i++
		sign = -1
	}
	word := d.wordAt(i)
	others := nonDigits(word) | 1<<63
	point := firstByte(others) & 7
	next := d.byteAt(i + point)
	if point == 1 || point > 1 && byte(word) != '0' {
		if next == '.' {
			// Most end within the word. With the point taken out, those are one run of digits.
			end := firstByte(others&(others-1)|1<<63) & 7
			if end > point+1 && endsNumber[d.byteAt(i+end)] {
				d.pos = i + end
				before := (others ^ (others - 1)) >> 8
				digits := word&before | word>>8&^before
				return sign * float64(int64(leadingValue(digits, end-1))) / floatPowers[(end-point-1)&7]
			}
			n, last := d.digits(i+point+1, leadingValue(word, point))
			if scale := last - (i + point + 1); scale > 0 && point+scale <= exactDigits && endsNumber[d.byteAt(last)] {
				d.pos = last
				return sign * d.quotient(n, scale)
			}
		} else if endsNumber[next] {
			d.pos = i + point
			return sign * float64(int64(leadingValue(word, point)))
		}
	}
	return d.anyFloat()
}

func (d *Decoder) anyFloat() float64 {
	start := d.pos
	first := d.byteAt(start)
	if !startsNumber(first) {
		d.mismatch(Number)
		return 0
	}
	n, scale := d.readNumber()
	if scale < 0 {
		f, err := strconv.ParseFloat(view(d.data[start:d.pos]), 64)
		d.Assert(err == nil, "format", "float64")
		d.keepWhole(f)
		return f
	}
	if first == '-' {
		return -d.quotient(n, scale)
	}
	return d.quotient(n, scale)
}

// quotient returns the float64 nearest to the magnitude of the number just read, which is n / 10^scale.
func (d *Decoder) quotient(n uint64, scale int) float64 {
	if n < 1<<53 { // both sides of the division are exact, so it rounds once
		return float64(int64(n)) / floatPowers[scale]
	}
	f := divide(n, scale)
	d.keepWhole(f)
	return f
}

// keepWhole refuses the number just read if it is whole and its float is another.
func (d *Decoder) keepWhole(f float64) {
	if math.Abs(f) >= 1<<53 && d.lastNumber().isInteger() {
		d.Assert(d.Exact(f), rulePrecision, "")
	}
}

// Exact reports whether f is written as the number just read, which it was made of. It ignores the sign.
func (d *Decoder) Exact(f float64) bool {
	const safeDigits = 15 // any number of so many comes back from a float64 that is not subnormal
	f = math.Abs(f)
	if d.failed() || d.pos-d.numberStart() <= safeDigits && f >= 0x1p-1022 {
		return true
	}
	read := d.lastNumber()
	read.negative = false
	var buffer [32]byte
	return read.compare(parseDecimal(view(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64)))) == 0
}

var floatPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// powersOf5 holds all that fit 63 bits.
var powersOf5 = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 5
	}
	return powers
}()

// divide returns the float64 nearest to n / 10^scale, by one exact division by 5^scale.
func divide(n uint64, scale int) float64 {
	divisor := powersOf5[scale]
	up := bits.LeadingZeros64(n)
	down := bits.LeadingZeros64(divisor)
	n = n << up
	divisor = divisor << down
	quotient, rest := bits.Div64(n>>2, n<<62, divisor) // 62 or 63 bits
	if rest != 0 {
		quotient |= 1 // far below the 53 bits kept, it only breaks ties
	}
	return float64(int64(quotient)) * math.Float64frombits(uint64(1023-62-up+down-scale)<<52)
}

// Inside reports whether the number just read, which *f does not show to be within an exclusive limit, is
// so by its digits: above it for side 1 and below for -1. It then moves *f off the limit, to the next float.
func Inside[F ~float64](d *Decoder, f *F, limit string, side int) bool {
	*f = F(math.Nextafter(float64(*f), math.Inf(side)))
	return d.Compare(limit) == side
}
