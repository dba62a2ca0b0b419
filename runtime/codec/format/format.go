// Package format checks the string formats that evgen asserts.
//
// No function keeps its argument, so callers may pass a view of a buffer.
package format

// Lookup returns the check for a JSON Schema format name, or nil where the
// name is not an asserted string format.
func Lookup(name string) func(string) bool {
	switch name {
	case "date-time":
		return DateTime
	case "date":
		return Date
	case "time":
		return Time
	case "duration":
		return Duration
	case Lenient + "date-time":
		return LenientDateTime
	case Lenient + "date":
		return LenientDate
	case Lenient + "time":
		return LenientTime
	case Lenient + "duration":
		return LenientDuration
	case "uuid":
		return UUID
	case "email":
		return Email
	case "hostname":
		return Hostname
	case "ipv4":
		return IPv4
	case "ipv6":
		return IPv6
	case "uri":
		return URI
	case "uri-reference":
		return URIReference
	case "byte":
		return Byte
	}
	return nil
}

// UUID reports whether s is a hyphenated UUID of any version, in either case.
func UUID(s string) bool {
	if len(s) != 36 || s[8] != '-' || s[13] != '-' || s[18] != '-' || s[23] != '-' {
		return false
	}
	return hexWord(word(s[0:4])|word(s[4:8])<<32)&
		hexWord(word(s[9:13])|word(s[14:18])<<32)&
		hexWord(word(s[19:23])|word(s[24:28])<<32)&
		hexWord(word(s[28:32])|word(s[32:36])<<32) == 0x80*eachByte
}

const eachByte = 0x0101010101010101

func word(s string) uint64 {
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// hexWord sets the top bit of each byte of w that is a hex digit. Adding
// 0x80-c carries into that bit exactly when the byte is at least c.
func hexWord(w uint64) uint64 {
	lower := w | 0x20*eachByte
	digits := (w + (0x80-'0')*eachByte) &^ (w + (0x7f-'9')*eachByte)
	letters := (lower + (0x80-'a')*eachByte) &^ (lower + (0x7f-'f')*eachByte)
	return (digits | letters) &^ w & (0x80 * eachByte)
}

// Byte reports whether s is padded standard base64 (RFC 4648, section 4) with
// no line breaks.
func Byte(s string) bool {
	if len(s)%4 != 0 {
		return false
	}
	for i := 0; i < 2 && s != "" && s[len(s)-1] == '='; i++ {
		s = s[:len(s)-1]
	}
	return base64Chars.all(s)
}

type charset [256]bool

const (
	digitChars  = "0123456789"
	letterChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnumChars  = digitChars + letterChars
)

var (
	digits      = newCharset(digitChars)
	letters     = newCharset(letterChars)
	hexDigits   = newCharset(digitChars + "abcdefABCDEF")
	base64Chars = newCharset(alnumChars + "+/")
)

func newCharset(members string) (c charset) {
	for i := range len(members) {
		c[members[i]] = true
	}
	return c
}

// span returns the length of the longest prefix of s that is made of members.
func (c *charset) span(s string) int {
	for i := range len(s) {
		if !c[s[i]] {
			return i
		}
	}
	return len(s)
}

func (c *charset) all(s string) bool { return c.span(s) == len(s) }
