package format

import "strings"

var (
	labelChars = newCharset(alnumChars + "-")
	atomChars  = newCharset(alnumChars + "!#$%&'*+-/=?^_`{|}~")
)

// Hostname reports whether s is an RFC 1123 host name with no trailing dot.
// Labels that start with "xn--" must be valid under IDNA2008; checking those
// is the one thing in this package that allocates.
func Hostname(s string) bool {
	if len(s) > 253 {
		return false
	}
	for label := range strings.SplitSeq(s, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' || !labelChars.all(label) {
			return false
		}
		if len(label) > 4 && label[2] == '-' && strings.EqualFold(label[:4], "xn--") && !aLabel(label) {
			return false
		}
	}
	return true
}

// Email reports whether s is an RFC 5321 mailbox: a dotted or quoted local
// part, then a host name or an address in brackets.
func Email(s string) bool {
	at := strings.LastIndexByte(s, '@')
	if at < 1 || at > 64 || len(s) > 254 || !localPart(s[:at]) {
		return false
	}
	literal, ok := between(s[at+1:], '[', ']')
	if !ok {
		return Hostname(s[at+1:])
	}
	if v6, ok := strings.CutPrefix(literal, "IPv6:"); ok {
		return IPv6(v6)
	}
	return IPv4(literal)
}

func localPart(s string) bool {
	if text, ok := between(s, '"', '"'); ok {
		escaped := false
		for i := range len(text) {
			if text[i] < ' ' || text[i] > '~' || text[i] == '"' && !escaped {
				return false
			}
			escaped = !escaped && text[i] == '\\'
		}
		return !escaped
	}
	for atom := range strings.SplitSeq(s, ".") {
		if atom == "" || !atomChars.all(atom) {
			return false
		}
	}
	return true
}

func between(s string, first, last byte) (string, bool) {
	if len(s) < 2 || s[0] != first || s[len(s)-1] != last {
		return "", false
	}
	return s[1 : len(s)-1], true
}

// IPv4 reports whether s is a dotted quad with no leading zeros. It does not
// call net/netip, whose errors allocate and keep s.
func IPv4(s string) bool {
	count := 0
	for part := range strings.SplitSeq(s, ".") {
		if part == "" || len(part) > 3 || !digits.all(part) || len(part) > 1 && part[0] == '0' || len(part) == 3 && part > "255" {
			return false
		}
		count++
	}
	return count == 4
}

// IPv6 reports whether s is an RFC 4291 address with no zone.
func IPv6(s string) bool {
	before, after, short := strings.Cut(s, "::")
	if !short {
		n, ok := groups(s, true)
		return ok && n == 8
	}
	n, okBefore := groups(before, false)
	m, okAfter := groups(after, true)
	return okBefore && okAfter && n+m < 8
}

// groups counts the 16-bit groups of s. The end of an address may be written
// as a dotted quad.
func groups(s string, atEnd bool) (n int, ok bool) {
	for more := s != ""; more; n++ {
		var group string
		group, s, more = strings.Cut(s, ":")
		if group == "" || len(group) > 4 || !hexDigits.all(group) {
			return n + 2, atEnd && !more && IPv4(group)
		}
	}
	return n, true
}
