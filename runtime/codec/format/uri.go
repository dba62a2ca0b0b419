package format

import "strings"

// hostChars are RFC 3986's unreserved characters and sub-delimiters.
const hostChars = alnumChars + "-._~!$&'()*+,;="

var (
	schemeChars = newCharset(alnumChars + "+-.")
	nameChars   = newCharset(hostChars)
	userChars   = newCharset(hostChars + ":")
	pathChars   = newCharset(hostChars + ":@/?")
)

// URI reports whether s is an RFC 3986 URI, which has a scheme.
func URI(s string) bool {
	scheme, rest, ok := strings.Cut(s, ":")
	return ok && scheme != "" && letters[scheme[0]] && schemeChars.all(scheme) && afterScheme(rest)
}

// URIReference reports whether s is an RFC 3986 URI or relative reference.
func URIReference(s string) bool {
	if i := strings.IndexAny(s, ":/?#"); i >= 0 && s[i] == ':' {
		return URI(s)
	}
	return afterScheme(s)
}

func afterScheme(s string) bool {
	s, fragment, _ := strings.Cut(s, "#")
	if rest, ok := strings.CutPrefix(s, "//"); ok {
		end := strings.IndexAny(rest, "/?")
		if end < 0 {
			end = len(rest)
		}
		if !authority(rest[:end]) {
			return false
		}
		s = rest[end:]
	}
	return pathChars.allOrEscaped(s) && pathChars.allOrEscaped(fragment)
}

func authority(s string) bool {
	if user, host, ok := strings.Cut(s, "@"); ok {
		if !userChars.allOrEscaped(user) {
			return false
		}
		s = host
	}
	if i := strings.LastIndexByte(s, ':'); i >= 0 && digits.all(s[i+1:]) {
		s = s[:i]
	}
	literal, ok := between(s, '[', ']')
	if !ok {
		return nameChars.allOrEscaped(s)
	}
	if literal != "" && literal[0]|0x20 == 'v' {
		version, address, _ := strings.Cut(literal[1:], ".")
		return version != "" && hexDigits.all(version) && address != "" && userChars.all(address)
	}
	return IPv6(literal)
}

func (c *charset) allOrEscaped(s string) bool {
	for {
		s = s[c.span(s):]
		if len(s) < 3 || s[0] != '%' || !hexDigits[s[1]] || !hexDigits[s[2]] {
			return s == ""
		}
		s = s[3:]
	}
}
