package ecma

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

type span struct{ lo, hi rune }

// set is the code points that one position may hold.
type set struct {
	spans []span
	// foreign holds \p{...} escapes for which Go has no table; regexp2 has.
	foreign string
}

func single(r rune) set { return set{spans: []span{{r, r}}} }

func (s set) isSingle() bool {
	return s.foreign == "" && len(s.spans) == 1 && s.spans[0].lo == s.spans[0].hi
}

var (
	lineEnds = []span{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}
	digits   = []span{{'0', '9'}}
	words    = []span{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	spaces   = []span{
		{'\t', '\r'}, {' ', ' '}, {0xA0, 0xA0}, {0x1680, 0x1680}, {0x2000, 0x200A},
		{0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF},
	}
	// foldedWords adds the long s and the Kelvin sign, which fold to ASCII letters.
	foldedWords = slices.Concat(words, []span{{0x17F, 0x17F}, {0x212A, 0x212A}})

	posixClass     = regexp.MustCompile(`^\[:[a-z]+:\]`)
	hexEscape      = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|[ux]\{([[:xdigit:]]+)\})`)
	lowSurrogate   = regexp.MustCompile(`^\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	octalEscape    = regexp.MustCompile(`^(?:[0-3][0-7]{0,2}|[4-7][0-7]?)`)
	controlEscape  = regexp.MustCompile(`^c[A-Za-z]`)
	propertyEscape = regexp.MustCompile(`^([pP])(?:\{([\w=]+)\}|([A-Z]))`)
)

func (t *translator) class() {
	negated := t.eat("^")
	var all set
	add := func(s set) {
		all.spans = append(all.spans, s.spans...)
		all.foreign += s.foreign
	}
	for !t.eat("]") {
		if t.rest == "" {
			t.fail(`missing "]"`)
			return
		}
		lo := t.classMember()
		if strings.HasPrefix(t.rest, "-]") || !t.eat("-") {
			add(lo)
			continue
		}
		switch hi := t.classMember(); {
		case !lo.isSingle() || !hi.isSingle():
			add(lo)
			add(single('-'))
			add(hi)
		case lo.spans[0].lo > hi.spans[0].lo:
			t.fail("the range %q-%q is out of order", lo.spans[0].lo, hi.spans[0].lo)
		default:
			all.spans = append(all.spans, span{lo.spans[0].lo, hi.spans[0].lo})
		}
	}
	t.writeSet(all, negated)
}

func (t *translator) classMember() set {
	if m := t.take(posixClass); m != nil {
		spans, ok := goClass("[" + m[0] + "]")
		if !ok {
			t.fail("unknown class %s", m[0])
		}
		return set{spans: spans}
	}
	if t.eat(`\b`) {
		return single('\b')
	}
	return t.member()
}

// member reads one character or escape.
func (t *translator) member() set {
	if !t.eat(`\`) {
		return single(t.next())
	}
	if m := t.take(hexEscape); m != nil {
		return single(t.codePoint(m[1] + m[2] + m[3]))
	}
	if m := t.take(octalEscape); m != nil {
		return single(rune(parseNumber(m[0], 8)))
	}
	if m := t.take(controlEscape); m != nil {
		return single(rune(m[0][1] % 32))
	}
	if m := t.take(propertyEscape); m != nil {
		return t.property(m[1], m[2]+m[3])
	}
	if t.rest == "" {
		t.fail("the pattern ends in a backslash")
	}
	return t.letterEscape(t.next())
}

func (t *translator) letterEscape(r rune) set {
	if i := strings.IndexRune("tnvfr", r); i >= 0 {
		return single('\t' + rune(i))
	}
	switch r {
	case 'd', 'D':
		return setOf(digits, r == 'D')
	case 's', 'S':
		return setOf(spaces, r == 'S')
	case 'w', 'W':
		if t.flags.fold {
			return setOf(foldedWords, r == 'W')
		}
		return setOf(words, r == 'W')
	}
	if r < unicode.MaxASCII && unicode.IsLetter(r) {
		t.fail(`\%c is not a whole ECMA-262 escape`, r)
	}
	return single(r)
}

func (t *translator) codePoint(hex string) rune {
	n := parseNumber(hex, 16)
	if n > unicode.MaxRune {
		t.fail("U+%s is past the last code point", hex)
	}
	if n >= 0xD800 && n < 0xDC00 {
		if m := t.take(lowSurrogate); m != nil {
			return utf16.DecodeRune(rune(n), rune(parseNumber(m[1], 16)))
		}
	}
	return rune(n)
}

// parseNumber reads digits that are known to be well formed. A number too
// large for a rune comes back as the largest one, which every caller refuses.
func parseNumber(digits string, base int) int {
	n, _ := strconv.ParseInt(digits, base, 32)
	return int(n)
}

func (t *translator) property(letter, name string) set {
	value := name
	for _, key := range []string{"General_Category=", "gc=", "Script=", "sc="} {
		value = strings.TrimPrefix(value, key)
	}
	if spans, ok := goClass(`\` + letter + "{" + value + "}"); ok {
		return set{spans: spans}
	}
	t.backtracks = true
	return set{foreign: `\` + letter + "{" + name + "}"}
}

// goClass returns the code points of a class in package regexp's syntax.
func goClass(text string) (spans []span, ok bool) {
	re, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, false
	}
	switch re.Op {
	case syntax.OpAnyChar:
		return []span{{0, unicode.MaxRune}}, true
	case syntax.OpLiteral:
		return single(re.Rune[0]).spans, true
	default:
		for pair := range slices.Chunk(re.Rune, 2) {
			spans = append(spans, span{pair[0], pair[1]})
		}
		return spans, true
	}
}

// setOf returns the sorted spans, or all the code points outside them.
func setOf(spans []span, negated bool) set {
	if !negated {
		return set{spans: spans}
	}
	var s set
	var next rune
	for _, sp := range spans {
		s.spans = append(s.spans, span{next, sp.lo - 1})
		next = sp.hi + 1
	}
	s.spans = append(s.spans, span{next, unicode.MaxRune})
	return s
}

func (t *translator) writeSet(s set, negated bool) {
	if s.isSingle() && utf16.IsSurrogate(s.spans[0].lo) {
		s = set{} // No Go string holds one, and regexp would look for U+FFFD.
	}
	if len(s.spans) == 0 && s.foreign == "" {
		s.spans = []span{{0, unicode.MaxRune}}
		negated = !negated
	}
	form := `\x{%X}-\x{%X}`
	if t.dialect == Backtracking {
		form = `\u{%X}-\u{%X}`
	}
	t.out.WriteByte('[')
	if negated {
		t.out.WriteByte('^')
	}
	for _, sp := range s.spans {
		fmt.Fprintf(&t.out, form, sp.lo, sp.hi)
	}
	t.out.WriteString(s.foreign + "]")
}
