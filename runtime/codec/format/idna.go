package format

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// aLabel reports whether label is the Punycode of a name that IDNA2008 allows.
func aLabel(label string) bool {
	name, err := idna.Registration.ToUnicode(strings.ToLower(label))
	if err != nil {
		return false
	}
	runes := []rune(name)
	for i := range runes {
		if !allowedAt(runes, i) {
			return false
		}
	}
	return true
}

// allowedAt applies what x/net/idna leaves out of RFC 5892: its exceptions
// (section 2.6) and its rules of context (appendix A.3 to A.7).
func allowedAt(label []rune, i int) bool {
	var before, after rune
	if i > 0 {
		before = label[i-1]
	}
	if i+1 < len(label) {
		after = label[i+1]
	}
	switch label[i] {
	case 0x0640, 0x07FA, 0x302E, 0x302F, 0x3031, 0x3032, 0x3033, 0x3034, 0x3035, 0x303B:
		return false
	case 0x00B7:
		return before == 'l' && after == 'l'
	case 0x0375:
		return unicode.Is(unicode.Greek, after)
	case 0x05F3, 0x05F4:
		return unicode.Is(unicode.Hebrew, before)
	case 0x30FB:
		return slices.ContainsFunc(label, func(r rune) bool {
			return unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Han)
		})
	}
	return true
}
