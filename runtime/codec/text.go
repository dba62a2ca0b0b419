package codec

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
)

func validUTF8(text []byte) bool { return fastutf8.Valid(text) }

// invalidUTF8 returns the offset of the first byte that is no part of a character, or len(text).
func invalidUTF8(text []byte) int {
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size <= 1 {
			return i
		}
		i += size
	}
}

// MinLength reports whether s has at least n code points.
func MinLength(s string, n int) bool {
	return (uint(len(s))+3)/utf8.UTFMax >= uint(n) || length(s) >= n
}

// MaxLength reports whether s has at most n code points.
func MaxLength(s string, n int) bool { return len(s) <= n || length(s) <= n }

// length counts the bytes that start a code point, so a lone surrogate counts once.
// Its callers are small enough to inline only without it.
//
//go:noinline
func length(s string) int {
	n := len(s)
	rest := bytesOf(s)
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
