package codec

import (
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
	if uint(n-1) >= piece || cap(e.data)-len(e.data) < roomFor(n) {
		e.Literal(`"`)
		e.textFrom(s, e.plainText(s))
		return
	}
	to := e.spare()
	storeByte(to, 0, '"')
	if n <= 16 { // two words that overlap cover it, with no loop and no read past its end
		var head, tail uint64
		if from := unsafe.Pointer(unsafe.StringData(s)); n < 8 {
			head = fewBytes(s)
			tail = head
		} else {
			head, tail = loadWord(from, 0), loadWord(from, n-8)
			storeWord(to, n-7, tail)
		}
		if m := specialMasks; m.find(head)|m.find(tail) == 0 {
			storeWord(to, 1, head)
			storeByte(to, n+1, '"')
			e.high |= head | tail
			e.wrote(n + 2)
			return
		}
	}
	stop, written, high := escapeRun(unsafe.Add(to, 1), s)
	if e.high |= high; stop < n {
		e.wrote(written + 1)
		e.textFrom(s, stop)
		return
	}
	storeByte(to, written+1, '"')
	e.wrote(written + 2)
}

// piece is how much of a string is written at a time. After a piece with no escapes, a long plain run is likely.
const piece = 256

// fewBytes returns one to seven bytes as a word, which is filled up with spaces.
func fewBytes(s string) uint64 {
	word := uint64(spaces)
	for i := len(s) - 1; i >= 0; i-- {
		word = word<<8 | uint64(s[i])
	}
	return word
}

// roomFor returns the room for n bytes with two-byte escapes, their quotes, and a word that is written past the end.
func roomFor(n int) int { return 2*n + 16 }

// plainText writes s up to its first special byte, and returns that offset.
func (e *Encoder) plainText(s string) int {
	n, high := longPlain(bytesOf(s))
	e.data, e.high = append(e.data, s[:n]...), e.high|high
	return n
}

// textFrom writes s from an offset, and the closing quote.
func (e *Encoder) textFrom(s string, i int) {
	for i < len(s) {
		end := min(len(s), i+piece)
		if cap(e.data)-len(e.data) < roomFor(end-i) {
			e.data = slices.Grow(e.data, roomFor(end-i))
		}
		stop, written, high := escapeRun(e.spare(), s[i:end])
		e.wrote(written)
		if stop, e.high = i+stop, e.high|high; stop < end {
			escape := unitEscape(rune(s[stop]))
			e.data, stop = append(e.data, escape[:]...), stop+1
		} else if written == end-i && end < len(s) {
			stop += e.plainText(s[stop:])
		}
		i = stop
	}
	e.Literal(`"`)
}

// escapeRun writes s up to the first byte that needs a \u escape. It calls nothing, and so stays in registers.
func escapeRun(to unsafe.Pointer, s string) (i, written int, high uint64) {
	from, last, m := unsafe.Pointer(unsafe.StringData(s)), len(s)-8, specialMasks
	out := to // byte i goes to i from here, so each escape moves it on
	for i < len(s) {
		if i <= last {
			word := loadWord(from, i)
			storeWord(out, i, word)
			found := m.find(word)
			if high |= word; found == 0 {
				i += 8
				continue
			}
			i += firstByte(found)
		} else {
			var word uint64
			if last >= 0 {
				word = loadWord(from, last) >> (8 * uint(i-last) & 63) // the zeros that come in are special
			} else {
				word = fewBytes(s[i:])
			}
			storeWord(out, i, word)
			if i, high = min(i+firstByte(m.find(word)), len(s)), high|word; i == len(s) {
				break
			}
		}
		letter := escapes[*(*byte)(unsafe.Add(from, i))]
		if letter == 'u' {
			break
		}
		storeByte(out, i, '\\')
		storeByte(out, i+1, letter)
		i, out = i+1, unsafe.Add(out, 1)
	}
	return i, i + int(uintptr(out)-uintptr(to)), high
}

// unitEscape returns the \u escape of a UTF-16 code unit.
func unitEscape(r rune) [6]byte {
	const hex = "0123456789abcdef"
	return [6]byte{'\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15]}
}

// escapeSurrogates repairs output whose only flaws are the lone surrogates that a decoder keeps.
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
