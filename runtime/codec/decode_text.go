package codec

import (
	"unicode/utf16"
	"unicode/utf8"
)

// Text reads a string.
func (d *Decoder) Text() string {
	start := d.pos + 1
	if d.at(d.pos) != '"' {
		d.mismatch(String)
		return ""
	}
	text, escaped := d.readString()
	if len(text) == 0 {
		return ""
	}
	kept := d.keep(start, start+len(text))
	if escaped { // an escape is never shorter than what it stands for, so the text fits in its place
		copy(kept, text)
	}
	return view(kept)
}

// peekText reads a string that is good until the next one is read.
func (d *Decoder) peekText() []byte {
	if d.at(d.pos) != '"' {
		d.mismatch(String)
		return nil
	}
	text, _ := d.readString()
	return text
}

// readString reads the string whose quote is at the cursor. The text lies in data or, if it had escapes, in scratch.
func (s *state) readString() (text []byte, escaped bool) {
	data, start := s.data, s.pos+1
	end, ascii := plainRun(data, start)
	text = data[start:end]
	if escaped = s.at(end) != '"'; escaped {
		var restASCII bool
		if end, restASCII = s.unescape(text, end); end < 0 {
			return nil, false
		}
		text, ascii = s.scratch, ascii && restASCII
	}
	if !ascii && !validUTF8(data[start:end]) {
		s.malformed(start-1, "UTF-8 in the string")
		return nil, false
	}
	s.pos = end + 1
	return text, escaped
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape puts head and the rest of the string from i into scratch. It returns the offset of the closing quote, or -1.
func (s *state) unescape(head []byte, i int) (end int, ascii bool) {
	out, ascii := append(s.scratch[:0], head...), true
	for s.at(i) != '"' {
		if s.at(i) != '\\' {
			s.malformed(i, "an escape for a control character")
			return -1, false
		}
		if c := unescaped[s.at(i+1)]; c != 0 {
			out, i = append(out, c), i+2
		} else if r := s.codeUnit(i); r < 0 {
			s.malformed(i, "a valid escape")
			return -1, false
		} else if i += 6; !utf16.IsSurrogate(r) {
			out = utf8.AppendRune(out, r)
		} else if pair := utf16.DecodeRune(r, s.codeUnit(i)); pair != utf8.RuneError {
			out, i = utf8.AppendRune(out, pair), i+6
		} else {
			// JavaScript writes half a pair when it cuts text short. Its three bytes encode back to the same escape.
			out = append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		}
		if s.at(i) != '\\' {
			end, runASCII := plainRun(s.data, i)
			out, i, ascii = append(out, s.data[i:end]...), end, ascii && runASCII
		}
	}
	s.scratch = out
	return i, ascii
}

const hexDigits = "0123456789abcdef"

// hexValues has -1 for a byte that is no digit.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
	}
	for value, c := range []byte(hexDigits) {
		values[c], values["0123456789ABCDEF"[value]] = int8(value), int8(value)
	}
	return values
}()

// codeUnit returns the value of the \u escape at i, or a negative number.
func (s *state) codeUnit(i int) rune {
	text := s.data[i:]
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return rune(hexValues[text[2]])<<12 | rune(hexValues[text[3]])<<8 | rune(hexValues[text[4]])<<4 | rune(hexValues[text[5]])
}

func validUTF8(text []byte) bool { return utf8.Valid(text) }
