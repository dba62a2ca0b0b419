package codec

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/evgen-dev/evgen/runtime/codec/internal/scan"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// Text writes a string. Whether it is UTF-8 is checked at the end, for the whole text at once.
func (e *Encoder) Text(s string) { scan.Quote(&e.data, s, &e.mixed) }

// Quote returns s as a JSON string.
func Quote(s string) string {
	var quoted []byte
	scan.Quote(&quoted, s, new(bool))
	return string(quoted)
}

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

// escapeSurrogates mends output whose only flaws are the lone surrogates that a decoder keeps.
func (e *Encoder) escapeSurrogates() {
	var out []byte
	afterHigh := false
	for rest := e.data[e.base:]; ; rest = rest[3:] {
		valid := invalidUTF8(rest)
		if out, rest = append(out, rest[:valid]...), rest[valid:]; len(rest) == 0 {
			e.data = append(e.data[:e.base], out...)
			return
		}
		var r rune
		if len(rest) >= 3 && rest[0] == 0xed && rest[1]&0xe0 == 0xa0 && rest[2]&0xc0 == 0x80 {
			r = 0xd000 | rune(rest[1]&0x3f)<<6 | rune(rest[2]&0x3f)
		}
		if r == 0 || r >= 0xdc00 && afterHigh && valid == 0 { // two halves would read back as one character
			e.fail(fault{at: len(e.data) - len(rest), rule: ruleGoValue, detail: "is not valid UTF-8"})
			return
		}
		out, afterHigh = scan.AppendUnit(out, r), r < 0xdc00
	}
}

// MinLength reports whether s has at least n code points.
func MinLength(s string, n int) bool { return (len(s)+3)/utf8.UTFMax >= n || length(s) >= n }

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
