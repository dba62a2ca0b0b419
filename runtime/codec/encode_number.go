package codec

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"strconv"
	"unsafe"
)

// spare is room for a number in the spare capacity of the buffer, where it is written eight digits at a time.
type spare [64]byte

// put writes eight digits at an offset under 32.
func (s *spare) put(at int, digits uint64) {
	binary.LittleEndian.PutUint64(s[at&31:], digits|lowBits*'0')
}

// spread returns the eight digits of n < 10^8, one to a byte with the first in the lowest.
func spread(n uint64) uint64 {
	high := n * 109951163 >> 40 // n / 10000
	n = high | (n-high*10000)<<32
	high = n * 10486 >> 20 & 0x7f0000007f // each half / 100
	n = high | (n-high*100)<<16
	high = n * 103 >> 10 & 0x000f000f000f000f // each quarter / 10
	return high | (n-high*10)<<8
}

// short writes n < 10^8 and returns where it ends.
func (s *spare) short(at int, n uint64) int {
	digits := spread(n)
	zeros := bits.TrailingZeros64(digits|1<<56) & 56
	s.put(at, digits>>zeros)
	return at + 8 - zeros/8
}

// small has the digits of each number under 1000, and their count in the top byte.
var small = func() (all [1000]uint32) {
	for n := range all {
		var s spare
		count := s.short(0, uint64(n))
		all[n] = binary.LittleEndian.Uint32(s[:])&0xffffff | uint32(count)<<24
	}
	return all
}()

// tiny writes n < 1000 and returns where it ends.
func (s *spare) tiny(at int, n uint64) int {
	binary.LittleEndian.PutUint32(s[at&31:], small[n])
	return at + int(small[n]>>24)
}

// whole writes n and returns where it ends.
func (s *spare) whole(at int, n uint64) int {
	switch {
	case n < uint64(len(small)):
		return s.tiny(at, n)
	case n < 1e8:
		return s.short(at, n)
	}
	at = s.whole(at, n/1e8)
	s.put(at, spread(n%1e8))
	return at + 8
}

// Int writes an integer.
func (e *Encoder) Int(n int64) { e.IntField("", n) }

// IntField writes a key and an integer.
func (e *Encoder) IntField(key string, n int64) {
	e.reserve(len(key) + len(spare{}))
	to := e.spare()
	putKey(to, key)
	s := (*spare)(unsafe.Add(to, len(key)))
	if uint64(n) < uint64(len(small)) { // most are, and this saves a call
		e.wrote(len(key) + s.tiny(0, uint64(n)))
		return
	}
	e.wrote(len(key))
	s[0] = '-'
	e.wrote(s.whole(int(uint64(n)>>63), uint64((n^(n>>63))-(n>>63))))
}

// Uint writes an integer.
func (e *Encoder) Uint(n uint64) {
	e.reserve(len(spare{}))
	e.wrote((*spare)(e.spare()).whole(0, n))
}

// Number writes a number's digits. An empty one is 0, as in encoding/json.
func (e *Encoder) Number(n json.Number) {
	if n == "" {
		n = "0"
	}
	e.Assert(startsNumber(n[0]), "type", Number.String())
	e.Raw(bytesOf(string(n)))
}

// Float writes the shortest number that reads back as f.
func (e *Encoder) Float(f float64) { e.FloatField("", f) }

// FloatField writes a key and the shortest number that reads back as f.
func (e *Encoder) FloatField(key string, f float64) {
	e.reserve(len(key) + len(spare{}))
	putKey(e.spare(), key)
	e.wrote(len(key))
	s := (*spare)(e.spare())
	size := math.Abs(f)
	if !(size < 1<<52) || size < 1e-6 && size != 0 {
		e.rareFloat(f)
		return
	}
	s[0] = '-'
	whole := uint64(int64(size))
	end := int(math.Float64bits(f) >> 63)
	if whole < uint64(len(small)) {
		end = s.tiny(end, whole)
	} else {
		end = s.whole(end, whole)
	}
	if float64(int64(whole)) == size {
		e.wrote(end)
		return
	}
	// Up to 15 digits, a number that reads back as f is the shortest one but for zeros at its end.
	if scaled := int64(size*1e7 + 0.5); size < 1e8 && float64(scaled)/1e7 == size {
		digits := spread(uint64(scaled) - whole*1e7)
		s.put(end, digits)
		s[end&31] = '.'
		e.wrote(end + (bits.Len64(digits)+7)/8)
		return
	}
	if math.Float64bits(f)<<12 == 0 { // a power of two is nearer to the float below than to the one above
		e.rareFloat(f)
	} else {
		e.wrote(s.fraction(end, size, whole))
	}
}

func (e *Encoder) rareFloat(f float64) {
	switch size := math.Abs(f); {
	case size == 0 || 1e-6 <= size && size < 1e21:
		e.data = strconv.AppendFloat(e.data, f, 'f', -1, 64)
	case size <= math.MaxFloat64:
		e.data = strconv.AppendFloat(e.data, f, 'e', -1, 64)
	default:
		e.Fail(ruleGoValue, "is NaN or infinite, which JSON cannot hold")
	}
}

// shortest returns the n with the most zeros at its end, and then the nearest, for which
// n / 10^scale reads back as f. In the range that Float passes, 128 bits make this exact.
func shortest(f float64) (n uint64, scale int) {
	mantissa := math.Float64bits(f)&(1<<52-1) | 1<<52
	down := 1075 - int(math.Float64bits(f)>>52)
	// At this scale the numbers that round to f span between 1 and 10 units, and end on no whole one.
	scale = down*78913>>18 + 1
	power := powersOf5[scale]
	shift := uint(down-scale+1) & 63
	high, low := bits.Mul64(2*mantissa, power)
	n = high<<(64-shift) | low>>shift
	rest := low & (1<<shift - 1)
	if tens := (n + (rest+power)>>shift) / 10 * 10; int64(tens-n) > int64(rest-power)>>shift {
		return tens, scale
	}
	return n + (rest+n&1+1<<(shift-1)-1)>>shift, scale // a tie goes to the even one
}

// fraction writes the point and the digits of f after it, and returns where they end.
func (s *spare) fraction(at int, f float64, whole uint64) int {
	n, scale := shortest(f)
	n -= whole * powersOf5[scale] << (scale & 63)
	s[at&31] = '.'
	at++
	if scale > 16 {
		s.put(at, spread(n/1e16)>>(8*(24-scale)&63))
		at = at + scale - 16
		n = n % 1e16
	} else {
		n *= powersOf5[16-scale] << (16 - scale)
	}
	first := spread(n / 1e8)
	second := spread(n % 1e8)
	s.put(at, first)
	s.put(at+8, second)
	if second != 0 {
		return at + 8 + (bits.Len64(second)+7)/8
	}
	for at += 8; s[at-1] == '0'; {
		at--
	}
	return at
}
