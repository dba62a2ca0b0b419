package codec

import (
	"unicode/utf8"
	"unsafe"
)

// Text reads a string. A short one is copied to the chunk as it is scanned.
func (d *Decoder) Text() string {
	from := d.address(d.pos)
	limit := min(chunkSize-8-d.used, longRun)
	if *(*byte)(from) == '"' && limit > 0 {
		to := unsafe.Add(unsafe.Pointer(d.chunk), d.used)
		for n := 0; ; {
			word := loadWord(from, n+1)
			storeWord(to, n, word)
			if found := specials(word); found != 0 {
				n += firstByte(found)
				if *(*byte)(unsafe.Add(from, n+1)) == '"' {
					d.pos += n + 2
					d.used += n
					return unsafe.String((*byte)(to), n)
				}
				return d.escapedText(n)
			}
			n += 8
			if n >= limit {
				return d.longText(n)
			}
		}
	}
	return d.keptText()
}

// escapedText is Text for a string whose first n bytes are plain and already in the chunk.
func (d *Decoder) escapedText(n int) string {
	to := unsafe.Add(unsafe.Pointer(d.chunk), d.used)
	n = d.unescape(to, n, chunkSize-d.used)
	if n < 0 {
		return d.keptText()
	}
	d.used += n
	return unsafe.String((*byte)(to), n)
}

// longText is Text for a string whose first n bytes are plain.
func (d *Decoder) longText(n int) string {
	from := d.pos + 1 + n
	more, _ := longPlain(d.data[from:])
	return view(d.keep(d.textTo(from + more)))
}

func (d *Decoder) keptText() string { return view(d.keep(d.peekText())) }

// peekText reads a string that is good until the next one is read.
func (d *Decoder) peekText() []byte {
	if d.byteAt(d.pos) != '"' {
		d.mismatch(String)
		return nil
	}
	start := d.pos + 1
	for i := start; i < start+longRun; i += 8 { // the padding stops it
		if found := specials(d.wordAt(i)); found != 0 {
			return d.textTo(i + firstByte(found))
		}
	}
	more, _ := longPlain(d.data[start+longRun:])
	return d.textTo(start + longRun + more)
}

// textTo is peekText for a string whose first special byte is at end.
func (d *Decoder) textTo(end int) []byte {
	start := d.pos + 1
	if d.byteAt(end) == '"' {
		d.pos = end + 1
		return d.data[start:end]
	}
	if len(d.scratch) < len(d.buffer) { // an escape is never shorter than what it stands for
		d.scratch = make([]byte, len(d.buffer))
	}
	n := d.unescape(unsafe.Pointer(&d.scratch[0]), copy(d.scratch, d.data[start:end]), len(d.scratch))
	return d.scratch[:max(n, 0)]
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the string at the cursor, whose first n bytes are plain and already at to. It returns
// the length, or -1 after a fault, or -1 with the cursor in place if room bytes are too few.
func (d *Decoder) unescape(to unsafe.Pointer, n, room int) int {
	text := d.address(0)
	for i := d.pos + 1 + n; n+16 <= room; {
		word := loadWord(text, i)
		if uint16(word) == unitLead {
			r := codeUnit(word)
			i += 6
			switch {
			case r < 0:
				d.malformed(i-6, "a valid escape")
				return -1
			case r < utf8.RuneSelf:
				storeByte(to, n, byte(r))
				n++
			case r < 1<<11:
				storeWord(to, n, uint64(0x80c0|r>>6|r&0x3f<<8))
				n += 2
			case r&^0x3ff == 0xd800 && uint16(loadWord(text, i)) == unitLead && codeUnit(loadWord(text, i))&^0x3ff == 0xdc00:
				r = 0x10000 + (r&0x3ff<<10 | codeUnit(loadWord(text, i))&0x3ff)
				storeWord(to, n, 0x808080f0|uint64(r>>18|r>>12&0x3f<<8|r>>6&0x3f<<16|r&0x3f<<24))
				i = i + 6
				n = n + 4
			default: // also half a pair, which JavaScript writes when it cuts text short, and which encodes back to the same escape
				storeWord(to, n, uint64(0x8080e0|r>>12|r>>6&0x3f<<8|r&0x3f<<16))
				n += 3
			}
			continue
		}
		storeWord(to, n, word)
		found := specials(word)
		if found == 0 {
			i = i + 8
			n = n + 8
			continue
		}
		i = i + firstByte(found)
		n = n + firstByte(found)
		switch c, letter := *(*byte)(unsafe.Add(text, i)), *(*byte)(unsafe.Add(text, i+1)); {
		case c == '"':
			d.pos = i + 1
			return n
		case c != '\\':
			d.malformed(i, "an escape for a control character")
			return -1
		case unescaped[letter] != 0:
			storeByte(to, n, unescaped[letter])
			i = i + 2
			n = n + 1
		case letter != 'u':
			d.malformed(i, "a valid escape")
			return -1
		}
	}
	return -1
}

// hexValues has -1 for a byte that is no digit.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
	}
	for value := range int8(16) {
		values["0123456789abcdef"[value]] = value
		values["0123456789ABCDEF"[value]] = value
	}
	return values
}()

const unitLead = '\\' | 'u'<<8

// codeUnit returns the value of the \u escape that word starts with, or a negative number.
func codeUnit(word uint64) rune {
	return rune(hexValues[byte(word>>16)])<<12 | rune(hexValues[byte(word>>24)])<<8 |
		rune(hexValues[byte(word>>32)])<<4 | rune(hexValues[byte(word>>40)])
}
