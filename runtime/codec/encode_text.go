package codec

import (
	"encoding/binary"
	"unsafe"
)

// escapes has the letter that follows the backslash, for each special byte.
var escapes = func() (letters [256]byte) {
	copy(letters[:], "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	letters['"'] = '"'
	letters['\\'] = '\\'
	return letters
}()

// Quote returns s as a JSON string.
func Quote(s string) string {
	var e Encoder
	e.Text(s)
	return string(e.data)
}

// Text writes a string.
func (e *Encoder) Text(s string) { e.TextField("", s) }

// TextField writes a key and a string. Whether that is UTF-8 is checked at the end, for the whole text at once.
func (e *Encoder) TextField(key, s string) {
	n := len(s)
	if n > piece || cap(e.data)-len(e.data) < len(key)+roomFor(n) {
		e.longText(key, s)
		return
	}
	to := e.spare()
	putKey(to, key)
	to = unsafe.Add(to, len(key))
	storeByte(to, 0, '"')
	if n <= 16 { // two words that overlap cover it, with no loop and no read past its end
		var head, tail uint64
		if n >= 8 {
			from := unsafe.Pointer(unsafe.StringData(s))
			head = loadWord(from, 0)
			tail = loadWord(from, n-8)
			storeWord(to, n-7, tail)
		} else {
			head = fewBytes(s)
			tail = head
		}
		storeWord(to, 1, head)
		e.high |= head | tail
		if specials(head)|specials(tail) == 0 {
			storeByte(to, n+1, '"')
			e.wrote(len(key) + n + 2)
			return
		}
	}
	read, written, high := escapeRun(unsafe.Add(to, 1), s)
	e.high |= high
	if read == n {
		storeByte(to, written+1, '"')
		e.wrote(len(key) + written + 2)
		return
	}
	e.wrote(len(key) + written + 1)
	e.textFrom(s, read)
}

// ConstField writes a key and a string that must be want. An empty one stands for want.
func (e *Encoder) ConstField(key, s, want string) {
	if s == "" || s == want {
		e.TextField(key, want)
		return
	}
	e.TextField(key, s)
	e.Fail("const", Quote(want))
}

// piece is how much of a string is written at a time. After a piece with no escapes, a long plain run is likely.
const piece = 256

// fewBytes returns up to seven bytes as a word, which is filled up with spaces.
func fewBytes(s string) uint64 {
	n := uint(len(s))
	word := uint64(spaces)
	if n >= 4 {
		return load32(s, 0) | (load32(s, n-4)|word<<32)<<(8*(n-4)&63)
	}
	for ; n > 0; n-- {
		word = word<<8 | uint64(s[n-1])
	}
	return word
}

func load32(s string, i uint) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:]))
}

// roomFor returns the room for n bytes with two-byte escapes, their quotes, and a word that is written past the end.
func roomFor(n int) int { return 2*n + 16 }

func (e *Encoder) longText(key, s string) {
	e.Literal(key)
	e.Literal(`"`)
	e.textFrom(s, e.plainText(s))
}

// plainText writes s up to its first special byte, and returns that offset.
func (e *Encoder) plainText(s string) int {
	n, high := longPlain(bytesOf(s))
	e.data = append(e.data, s[:n]...)
	e.high |= high
	return n
}

// textFrom writes s from an offset, and the closing quote.
func (e *Encoder) textFrom(s string, i int) {
	for i < len(s) {
		size := min(len(s)-i, piece)
		e.reserve(roomFor(size))
		read, written, high := escapeRun(e.spare(), s[i:i+size])
		e.high |= high
		e.wrote(written)
		i += read
		if read < size {
			e.textByte(s[i])
			i++
		} else if written == size && i < len(s) {
			i += e.plainText(s[i:])
		}
	}
	e.Literal(`"`)
}

func (e *Encoder) textByte(c byte) {
	switch letter := escapes[c]; letter {
	case 0:
		e.data = append(e.data, c)
		e.high |= uint64(c)
	case 'u':
		escape := unitEscape(rune(c))
		e.data = append(e.data, escape[:]...)
	default:
		e.data = append(e.data, '\\', letter)
	}
}

// escapeRun writes s up to the first byte that needs a \u escape, and none of a string that is shorter
// than a word. It calls nothing, and so stays in registers.
func escapeRun(to unsafe.Pointer, s string) (i, written int, high uint64) {
	from := unsafe.Pointer(unsafe.StringData(s))
	last := len(s) - 8
	if last < 0 {
		return 0, 0, 0
	}
	out := to // byte i goes to i from here, so each escape moves it on
	for {
		var found uint64
		if i <= last {
			word := loadWord(from, i)
			storeWord(out, i, word)
			high |= word
			found = specials(word)
			if found == 0 {
				i += 8
				continue
			}
		} else {
			word := (loadWord(from, last)^spaces)>>8>>(8*uint(i-last-1)&63) ^ spaces // the rest, filled up with spaces
			storeWord(out, i, word)
			high |= word
			found = specials(word)
			if found == 0 {
				i = last + 8
				break
			}
		}
		i += firstByte(found | 1<<63)
		letter := escapes[*(*byte)(unsafe.Add(from, i))]
		if letter == 'u' {
			break
		}
		storeByte(out, i, '\\')
		storeByte(out, i+1, letter)
		out = unsafe.Add(out, 1)
		i++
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
		out = append(out, rest[:valid]...)
		rest = rest[valid:]
		if len(rest) == 0 {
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
		out = append(out, escape[:]...)
		afterHigh = r < 0xdc00
	}
}
