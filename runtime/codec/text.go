package codec

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// matches sets the high bit of the first byte of word that equals c. Later bytes may be set in error.
func matches(word uint64, c byte) uint64 {
	word ^= lowBits * uint64(c)
	return (word - lowBits) &^ word & highBits
}

// specials is like matches for the bytes that a JSON string must escape.
func specials(word uint64) uint64 {
	// Flipping bit 1 moves the quote next to the control characters, so that one subtraction finds both.
	return (((word ^ lowBits*0x02) - lowBits*0x21) | ((word ^ lowBits*0x5c) - lowBits)) &^ word & highBits
}

func isSpecial(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

// plainRun returns the offset of the first byte from i that a JSON string must
// escape, or len(data), and whether all bytes before it are ASCII.
func plainRun(data []byte, i int) (end int, ascii bool) {
	var all uint64
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		if found := specials(word); found != 0 {
			all |= word & (found - 1) &^ found
			return i + bits.TrailingZeros64(found)/8, all&highBits == 0
		}
		all |= word
	}
	for ; i < len(data) && !isSpecial(data[i]); i++ {
		all |= uint64(data[i])
	}
	return i, all&highBits == 0
}

// MinLength reports whether s has at least n code points.
func MinLength(s string, n int) bool { return len(s) >= utf8.UTFMax*n || len(s) >= n && length(s) >= n }

// MaxLength reports whether s has at most n code points.
func MaxLength(s string, n int) bool { return len(s) <= n || length(s) <= n }

// length counts the bytes that start a code point, so a lone surrogate counts once.
func length(s string) int {
	n, rest := len(s), bytesOf(s)
	for ; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		n -= bits.OnesCount64(word &^ (word << 1) & highBits)
	}
	for _, c := range rest {
		if !utf8.RuneStart(c) {
			n--
		}
	}
	return n
}
