package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/segmentio/asm/ascii"
	"github.com/segmentio/asm/mem"
)

// A special byte is one that a JSON string must escape: a quote, a backslash or a
// control character. The functions here find them a word of eight bytes at a time.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
	spaces   = lowBits * ' '
)

func loadWord(p unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, i))[:])
}

func storeWord(p unsafe.Pointer, i int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(p, i))[:], word)
}

func storeByte(p unsafe.Pointer, i int, c byte) { *(*byte)(unsafe.Add(p, i)) = c }

// masks is a variable so that instructions read it from memory. As constants, each would take an instruction and a register.
// Flipping bit 1 moves the quote next to the control characters, so that one subtraction finds both.
var masks = struct{ flip, control, backslash, low, high uint64 }{
	flip:      lowBits * 0x02,
	control:   lowBits * 0x21,
	backslash: lowBits * '\\',
	low:       lowBits,
	high:      highBits,
}

// specials is zero if word has no special byte. Else its lowest set bit is in the first one.
func specials(word uint64) uint64 {
	return ((word ^ masks.flip - masks.control) | (word ^ masks.backslash - masks.low)) &^ word & masks.high
}

// firstByte returns the index of the lowest byte of word that is not zero.
func firstByte(word uint64) int { return bits.TrailingZeros64(word) >> 3 }

// longRun is the length from which searching by vector instructions repays its calls.
const longRun = 128

// nextSpecial returns the offset of the first special byte from i, or len(text).
func nextSpecial(text []byte, i int) int {
	for start := i; i+8 <= len(text); i += 8 {
		if found := specials(binary.LittleEndian.Uint64(text[i:])); found != 0 {
			return i + firstByte(found)
		}
		if i-start == longRun {
			n, _ := longPlain(text[i:])
			return i + n
		}
	}
	for i < len(text) && escapes[text[i]] == 0 {
		i++
	}
	return i
}

// upTo returns text up to the first c, or all of it.
func upTo(text []byte, c byte) []byte {
	if !mem.ContainsByte(text, c) { // several times as fast as IndexByte
		return text
	}
	return text[:bytes.IndexByte(text, c)]
}

// longPlain returns the offset of the first special byte, or len(text), and has high bits set unless all before that is ASCII.
func longPlain(text []byte) (n int, high uint64) {
	// Windows grow with the run, so that a quote far ahead is not searched for again after each escape.
	for size := 16 * longRun; ; size *= 2 {
		window := text[n:min(n+size, len(text))]
		window = upTo(upTo(window, '"'), '\\')
		run := 0
		if ascii.ValidPrint(window) {
			run = len(window)
		}
		for ; run+8 <= len(window); run += 8 {
			word := binary.LittleEndian.Uint64(window[run:])
			high |= word
			if (word-spaces)&^word&highBits != 0 {
				break
			}
		}
		for ; run < len(window) && window[run] >= ' '; run++ {
			high |= uint64(window[run])
		}
		n += run
		if run < size {
			return n, high
		}
	}
}
