package codec

import (
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// shortText is the longest string that is copied as one fixed block, whatever its length.
const shortText = 48

// Text reads a string.
func (d *Decoder) Text() string {
	i, used := d.pos, d.used
	if n := d.plainFrom(i + 1); n <= shortText && d.byteAt(i) == '"' && d.byteAt(i+1+n) == '"' && used <= chunkSize-shortText {
		kept := unsafe.Add(unsafe.Pointer(d.chunk), used)
		to, from := (*[3][16]byte)(kept), (*[3][16]byte)(d.address(i+1))
		to[0] = from[0]
		to[1] = from[1]
		to[2] = from[2]
		d.pos, d.used = i+n+2, used+n
		return unsafe.String((*byte)(kept), n)
	}
	return view(d.keep(d.peekText()))
}

// peekText reads a string that is good until the next one is read.
func (d *Decoder) peekText() []byte {
	if d.byteAt(d.pos) != '"' {
		d.mismatch(String)
		return nil
	}
	start := d.pos + 1
	end := d.plainEnd(start)
	if d.byteAt(end) != '"' {
		return d.unescape(start)
	}
	d.pos = end + 1
	return d.data[start:end]
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the string whose text starts at i into scratch.
func (d *Decoder) unescape(i int) []byte {
	if len(d.scratch) < len(d.buffer) { // an escape is never shorter than what it stands for
		d.scratch = make([]byte, len(d.buffer))
	}
	out, n := d.scratch, 0
	for {
		run := d.plainFrom(i)
		to, from := (*[4][16]byte)(unsafe.Pointer(&out[n])), (*[4][16]byte)(d.address(i))
		to[0] = from[0]
		to[1] = from[1]
		to[2] = from[2]
		to[3] = from[3]
		i, n = i+run, n+run
		for d.byteAt(i) == '\\' {
			if c := unescaped[d.byteAt(i+1)]; c != 0 {
				out[n], i, n = c, i+2, n+1
				continue
			}
			r, to := d.codeUnit(i), (*[utf8.UTFMax]byte)(unsafe.Pointer(&out[n]))
			switch i += 6; {
			case r < 0:
				d.malformed(i-6, "a valid escape")
				return nil
			case r < utf8.RuneSelf:
				to[0], n = byte(r), n+1
			case r < 1<<11:
				to[0], to[1], n = 0xc0|byte(r>>6), 0x80|byte(r)&0x3f, n+2
			case r&^0x3ff == 0xd800 && d.codeUnit(i)&^0x3ff == 0xdc00:
				i, n = i+6, n+utf8.EncodeRune(to[:], utf16.DecodeRune(r, d.codeUnit(i)))
			default: // also half a pair, which JavaScript writes when it cuts text short, and which encodes back to the same escape
				to[0], to[1], to[2], n = 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f, n+3
			}
		}
		if c := d.byteAt(i); c == '"' {
			d.pos = i + 1
			return out[:n]
		} else if c < ' ' {
			d.malformed(i, "an escape for a control character")
			return nil
		}
	}
}

// hexValues has -1 for a byte that is no digit.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
	}
	for value := range int8(16) {
		values["0123456789abcdef"[value]], values["0123456789ABCDEF"[value]] = value, value
	}
	return values
}()

// codeUnit returns the value of the \u escape at i, or a negative number.
func (d *Decoder) codeUnit(i int) rune {
	text := (*[6]byte)(d.address(i))
	if text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return rune(hexValues[text[2]])<<12 | rune(hexValues[text[3]])<<8 | rune(hexValues[text[4]])<<4 | rune(hexValues[text[5]])
}
