package codec

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// escapes has the letter that follows the backslash, for each special byte.
var escapes = func() (letters [256]byte) {
	copy(letters[:], "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	letters['"'], letters['\\'] = '"', '\\'
	return letters
}()

// Quote returns s as a JSON string.
func Quote(s string) string {
	var e Encoder
	e.Text(s)
	return string(e.data)
}

// Text writes a string. Whether it is UTF-8 is checked at the end, for the whole text at once.
func (e *Encoder) Text(s string) {
	n := len(s)
	if uint(n-1) >= 16 || cap(e.data)-len(e.data) < 18 {
		e.anyText(s)
		return
	}
	// Two pieces that overlap cover a short string, with no loop and no read past its end.
	from, to := unsafe.Pointer(unsafe.StringData(s)), e.spare()
	var head, tail uint64
	if n >= 8 {
		head, tail = loadWord(from, 0), loadWord(from, n-8)
		storeWord(to, 1, head)
		storeWord(to, n-7, tail)
	} else {
		head = fewBytes(s)
		storeWord(to, 1, head)
		tail = head
	}
	if specials(head)|specials(tail) != 0 {
		e.anyText(s)
		return
	}
	storeByte(to, 0, '"')
	storeByte(to, n+1, '"')
	e.high |= head | tail
	e.wrote(n + 2)
}

// fewBytes returns one to seven bytes as a word, which is filled up with spaces.
func fewBytes(s string) uint64 {
	n, text := uint(len(s)), bytesOf(s)
	fill := uint64(lowBits*' ') << (8 * n & 63)
	if n >= 4 {
		return fill | uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<(8*(n-4)&63)
	}
	return fill | uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)&63) | uint64(s[n-1])<<(8*(n-1)&63)
}

// textSlack is the room for quotes, one escape, and a word that is written past the end.
const textSlack = 16

func (e *Encoder) anyText(s string) {
	if cap(e.data)-len(e.data) < len(s)+textSlack {
		e.data = slices.Grow(e.data, len(s)+textSlack)
	}
	from, to, high := unsafe.Pointer(unsafe.StringData(s)), e.spare(), e.high
	storeByte(to, 0, '"')
	// Byte i of s goes to i+ahead, and each escape adds to ahead.
	i, ahead := 0, 1
	for i < len(s) {
		var found uint64
		for stop := min(len(s)-8, i+longRun); i <= stop; i += 8 {
			word := loadWord(from, i)
			storeWord(to, i+ahead, word)
			if high, found = high|word, specials(word); found != 0 {
				break
			}
		}
		if left := len(s) - i; found != 0 {
			i += firstByte(found)
		} else if left >= 8 {
			n, seen := longPlain(bytesOf(s[i:]))
			copy(unsafe.Slice((*byte)(unsafe.Add(to, i+ahead)), n), s[i:])
			i, high = i+n, high|seen
		} else if left > 0 {
			var word uint64
			if len(s) >= 8 {
				word = loadWord(from, len(s)-8) >> ((64 - 8*uint(left)) & 63)
			} else {
				word = fewBytes(s[i:])
			}
			storeWord(to, i+ahead, word)
			i, high = i+min(firstByte(specials(word)), left), high|word
		}
		if i >= len(s) {
			break
		}
		storeByte(to, i+ahead, '\\')
		if letter := escapes[s[i]]; letter != 'u' {
			storeByte(to, i+ahead+1, letter)
			i, ahead = i+1, ahead+1
		} else {
			*(*[6]byte)(unsafe.Add(to, i+ahead)) = unitEscape(rune(s[i]))
			i, ahead = i+1, ahead+5
		}
		if cap(e.data)-len(e.data) < len(s)+ahead+textSlack {
			e.data = slices.Grow(e.data[:len(e.data)+i+ahead], len(s)-i+textSlack)[:len(e.data)]
			to = e.spare()
		}
	}
	storeByte(to, len(s)+ahead, '"')
	e.high = high
	e.wrote(len(s) + ahead + 1)
}

// unitEscape returns the \u escape of a UTF-16 code unit.
func unitEscape(r rune) [6]byte {
	const hex = "0123456789abcdef"
	return [6]byte{'\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15]}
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
		escape := unitEscape(r)
		out, afterHigh = append(out, escape[:]...), r < 0xdc00
	}
}
