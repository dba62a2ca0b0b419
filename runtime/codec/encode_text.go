package codec

import "unicode/utf8"

// Text writes a string.
func (e *Encoder) Text(s string) {
	var ok bool
	e.data, ok = appendText(e.data, s)
	e.Assert(ok, ruleGoValue, "is not valid UTF-8")
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := appendText(nil, s)
	return string(quoted)
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendText(out []byte, s string) (_ []byte, ok bool) {
	out = append(out, '"')
	start := len(out)
	out, ascii := appendEscaped(out, bytesOf(s))
	if ok = ascii || validUTF8(bytesOf(s)); !ok {
		out, ok = appendSurrogates(out[:start], s)
	}
	return append(out, '"'), ok
}

func appendEscaped(out, text []byte) (_ []byte, ascii bool) {
	ascii = true
	for i := 0; ; i++ {
		end, runASCII := plainRun(text, i)
		out, i, ascii = append(out, text[i:end]...), end, ascii && runASCII
		if i == len(text) {
			return out, ascii
		}
		if c := shortEscapes[text[i]]; c != 0 {
			out = append(out, '\\', c)
		} else {
			out = appendCodeUnit(out, rune(text[i]))
		}
	}
}

func appendCodeUnit(out []byte, r rune) []byte {
	return append(out, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// appendSurrogates writes text whose only flaws may be the lone surrogates that a decoder keeps.
func appendSurrogates(out []byte, s string) (_ []byte, ok bool) {
	afterHigh := false
	for s != "" {
		if r, size := utf8.DecodeRuneInString(s); r != utf8.RuneError || size > 1 {
			out, _ = appendEscaped(out, bytesOf(s[:size]))
			s, afterHigh = s[size:], false
			continue
		}
		if len(s) < 3 || s[0] != 0xed || s[1]&0xe0 != 0xa0 || s[2]&0xc0 != 0x80 {
			return out, false
		}
		r := 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f)
		if afterHigh && r >= 0xdc00 { // the two would read back as one character
			return out, false
		}
		out, s, afterHigh = appendCodeUnit(out, r), s[3:], r < 0xdc00
	}
	return out, true
}
