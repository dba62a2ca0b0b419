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
	for {
		n := labelChars.span(s)
		if n == 0 || n > 63 || s[0] == '-' || s[n-1] == '-' {
			return false
		}
		if n > 4 && s[2] == '-' && strings.EqualFold(s[:4], "xn--") && !aLabel(s[:n]) {
			return false
		}
		if n == len(s) || s[n] != '.' {
			return n == len(s)
		}
		s = s[n+1:]
	}
}

// Email reports whether s is an RFC 5321 mailbox: a dotted or quoted local
// part, then a host name or an address in brackets.
func Email(s string) bool {
	at := localPart(s)
	if at < 1 || at > 64 || len(s) > 254 || at >= len(s) || s[at] != '@' {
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

// localPart returns the length of the local part that s starts with, or 0.
func localPart(s string) int {
	if strings.HasPrefix(s, `"`) {
		escaped := false
		for i := 1; i < len(s) && ' ' <= s[i] && s[i] <= '~'; i++ {
			if s[i] == '"' && !escaped {
				return i + 1
			}
			escaped = !escaped && s[i] == '\\'
		}
		return 0
	}
	for end := 0; ; end++ {
		n := atomChars.span(s[end:])
		if n == 0 {
			return 0
		}
		end += n
		if end == len(s) || s[end] != '.' {
			return end
		}
	}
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
