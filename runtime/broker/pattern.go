package broker

import (
	"errors"
	"strings"
)

// Pattern is a parsed [Filter.Subject].
type Pattern struct{ text string }

// ParsePattern reads a pattern of addresses. Levels are divided by the dot or slash that stands beside a wildcard.
func ParsePattern(text string) (Pattern, error) {
	for i := range len(text) {
		if text[i] != '*' && text[i] != '>' {
			continue
		}
		last := i == len(text)-1
		if i > 0 && !isSeparator(text[i-1]) || !last && !isSeparator(text[i+1]) {
			return Pattern{}, errors.New("a wildcard must be a whole level, between dots or slashes")
		}
		if text[i] == '>' && !last {
			return Pattern{}, errors.New("> must be the last level")
		}
	}
	return Pattern{text}, nil
}

func isSeparator(c byte) bool { return c == '.' || c == '/' }

// Separator returns the character that ends the level of the * at index i.
func (p Pattern) Separator(i int) byte {
	switch {
	case i+1 < len(p.text):
		return p.text[i+1]
	case i > 0:
		return p.text[i-1]
	}
	return '.'
}

// Matches reports whether address fits the pattern.
func (p Pattern) Matches(address string) bool {
	for i := range len(p.text) {
		n := 1
		switch c := p.text[i]; {
		case address == "":
			return false
		case c == '>':
			return true
		case c == '*':
			n = level(address, p.Separator(i))
		case c != address[0]:
			n = 0
		}
		if n == 0 {
			return false
		}
		address = address[n:]
	}
	return address == ""
}

// level returns the length of the first level of address.
func level(address string, separator byte) int {
	if n := strings.IndexByte(address, separator); n >= 0 {
		return n
	}
	return len(address)
}
