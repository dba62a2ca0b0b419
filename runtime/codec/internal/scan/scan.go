// Package scan finds the bytes that a JSON string must escape: quotes, backslashes
// and control characters. It uses AVX2 where there is that, unless built with the tag purego.
package scan

import (
	"encoding/binary"
	"math/bits"
)

// Block is the number of bytes that [Mark] handles at a time.
const Block = 64

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specials sets the high bit of each byte of word that must be escaped.
func specials(word uint64) uint64 {
	low := word &^ highBits
	// Flipping bit 1 moves the quote next to the control characters, so that one addition finds both.
	return ^(((low^(lowBits*0x02))+lowBits*0x5f)&((low^(lowBits*'\\'))+lowBits*0x7f) | word) & highBits
}

// Next returns the offset of the first byte from i that must be escaped, or len(text).
func Next(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if found := specials(binary.LittleEndian.Uint64(text[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && escapes[text[i]] == 0 {
		i++
	}
	return i
}

func markPortably(marks, text []byte) (ascii bool) {
	var all uint64
	for i := range marks {
		word := binary.LittleEndian.Uint64(text[8*i:])
		marks[i] = byte(specials(word) * 0x0002040810204081 >> 56) // gathers the eight high bits
		all |= word
	}
	return all&highBits == 0
}

// escapes has the letter that follows the backslash, for each byte that needs one.
var escapes = func() (letters [256]byte) {
	copy(letters[:], "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	letters['"'], letters['\\'] = '"', '\\'
	return letters
}()

func quotePortably(to *[]byte, s string, mixed *bool) {
	var all uint64
	out, text := append(*to, '"'), []byte(s)
	for len(text) > 0 {
		if len(text) >= 8 {
			if word := binary.LittleEndian.Uint64(text); specials(word) == 0 {
				out, text, all = binary.LittleEndian.AppendUint64(out, word), text[8:], all|word
				continue
			}
		}
		few := text[:min(len(text), 8)]
		for _, c := range few {
			switch all |= uint64(c); escapes[c] {
			case 0:
				out = append(out, c)
			case 'u':
				out = AppendUnit(out, rune(c))
			default:
				out = append(out, '\\', escapes[c])
			}
		}
		text = text[len(few):]
	}
	*to, *mixed = append(out, '"'), *mixed || all&highBits != 0
}

// AppendUnit appends the \u escape of a UTF-16 code unit.
func AppendUnit(out []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Mark sets bit i%8 of marks[i/8] where text[i] must be escaped, and clears the others.
// It reports whether text is ASCII. The length of text is a positive multiple of [Block].
func Mark(marks, text []byte) (ascii bool) {
	marks = marks[:len(text)/8]
	if wide {
		return markWide(&marks[0], &text[0], len(text))
	}
	return markPortably(marks, text)
}

// Quote appends text as a JSON string, and sets *mixed if it is not all ASCII. It may write to all of out's capacity.
func Quote(out *[]byte, text string, mixed *bool) {
	if !wide || !quoteWide(out, text, mixed) {
		quotePortably(out, text, mixed)
	}
}
