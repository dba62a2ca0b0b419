package format

import "strings"

// hostChars are RFC 3986's unreserved characters and sub-delimiters.
const hostChars = alnumChars + "-._~!$&'()*+,;="

var (
	schemeChars = newCharset(alnumChars + "+-.")
	nameChars   = newCharset(hostChars)
	userChars   = newCharset(hostChars + ":")
	pathChars   = newCharset(hostChars + ":@/?")
	// authorityBytes holds all that an authority can. What follows it must be fit for a path.
	authorityBytes = newCharset(hostChars + ":@%[]")
)

// URI reports whether s is an RFC 3986 URI, which has a scheme.
func URI(s string) bool {
	n := schemeChars.span(s)
	return n < len(s) && s[n] == ':' && letters[s[0]] && afterScheme(s[n+1:])
}

// URIReference reports whether s is an RFC 3986 URI or relative reference.
func URIReference(s string) bool {
	if i := strings.IndexAny(s, ":/?#"); i >= 0 && s[i] == ':' {
		return URI(s)
	}
	return afterScheme(s)
}

func afterScheme(s string) bool {
	if rest, ok := strings.CutPrefix(s, "//"); ok {
		// Most authorities are a plain name. Any other has a byte after that which does not end it.
		name := nameChars.span(rest)
		end := name + authorityBytes.span(rest[name:])
		if end > name && !authority(rest[:end]) {
			return false
		}
		s = rest[end:]
	}
	s, fragment, _ := strings.Cut(s, "#")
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
		for len(s) >= 8 && c[s[0]] && c[s[1]] && c[s[2]] && c[s[3]] && c[s[4]] && c[s[5]] && c[s[6]] && c[s[7]] {
			s = s[8:] // a loop over bytes takes twice as long on a long path
		}
		s = s[c.span(s):]
		if len(s) < 3 || s[0] != '%' || !hexDigits[s[1]] || !hexDigits[s[2]] {
			return s == ""
		}
		s = s[3:]
	}
}
