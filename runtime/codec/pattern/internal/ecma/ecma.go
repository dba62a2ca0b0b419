// Package ecma rewrites an ECMA-262 pattern for another engine, spelling out
// every construct whose meaning differs between engines.
//
// Patterns are read as with the u flag: by code point, with \p{...}. Syntax
// that the flag forbids but documents use is read as its authors mean it:
// escaped punctuation, stray brackets and braces, [\w-.], (?i), (?P<name>...),
// \A, \z and [[:alpha:]].
package ecma

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Dialect is the syntax to write.
type Dialect int

const (
	// Linear is the syntax of package regexp.
	Linear Dialect = iota
	// Backtracking is the syntax of regexp2 in its ECMAScript and Unicode mode.
	Backtracking
)

// ErrBacktracking means that a well-formed pattern has no Linear form.
var ErrBacktracking = errors.New("the pattern needs a backtracking engine")

const maxNesting = 200

// Translate rewrites src in a dialect.
func Translate(src string, d Dialect) (string, error) {
	// A reference may come before its group, so a first pass finds the groups.
	first := translator{rest: src, dialect: d}
	first.pattern()
	t := translator{rest: src, dialect: d, known: first.groups, counted: true}
	t.pattern()
	switch {
	case t.err != nil:
		return "", fmt.Errorf("at character %d: %w", utf8.RuneCountInString(src[:len(src)-t.errRest]), t.err)
	case t.backtracks && d == Linear:
		return "", ErrBacktracking
	}
	return t.out.String(), nil
}

type flags struct{ fold, dotAll, multiline bool }

type translator struct {
	rest    string
	dialect Dialect
	out     strings.Builder
	flags   flags
	depth   int

	groups  []string // names of the capturing groups so far, "" for the unnamed
	known   []string // all of them, once counted
	counted bool

	backtracks bool
	err        error
	errRest    int
}

// fail keeps the first error and empties the input, which ends every loop.
func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
		t.errRest = len(t.rest)
	}
	t.rest = ""
}

func (t *translator) eat(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

// take consumes a match of an anchored expression and returns its groups.
func (t *translator) take(re *regexp.Regexp) []string {
	m := re.FindStringSubmatch(t.rest)
	if m != nil {
		t.rest = t.rest[len(m[0]):]
	}
	return m
}

func (t *translator) next() rune {
	r, n := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[n:]
	return r
}

var (
	leadingFlags = regexp.MustCompile(`^\(\?([ims]+)\)`)
	groupFlags   = regexp.MustCompile(`^\?([ims]*)(?:-([ims]+))?:`)
	lookaround   = regexp.MustCompile(`^\?<?[=!]`)
	groupName    = regexp.MustCompile(`^\?P?<([^>=!()]+)>`)
	namedRef     = regexp.MustCompile(`^\\k<([^>]+)>`)
	numberedRef  = regexp.MustCompile(`^\\([1-9]\d*)`)
	quantifier   = regexp.MustCompile(`^(?:[*+?]|\{0*(\d+)(?:(,)(?:0*(\d+))?)?\})(\??)`)
)

func (t *translator) pattern() {
	if m := t.take(leadingFlags); m != nil {
		t.openWithFlags(m[1], "")
		defer t.out.WriteByte(')')
	}
	t.alternatives()
	if t.eat(")") {
		t.fail(`")" closes no group`)
	}
}

func (t *translator) alternatives() {
	for t.rest != "" && t.rest[0] != ')' {
		if t.eat("|") {
			t.out.WriteByte('|')
		} else if !t.assertion() {
			t.atom()
			t.repeat()
		}
	}
}

func (t *translator) assertion() bool {
	switch {
	case t.flags.multiline && t.eat("^"):
		t.lineEdge("(?<!")
	case t.flags.multiline && t.eat("$"):
		t.lineEdge("(?!")
	case t.eat("^"), t.eat(`\A`):
		t.out.WriteString(`\A`)
	case t.eat("$"), t.eat(`\z`), t.eat(`\Z`):
		t.out.WriteString(`\z`)
	case t.eat(`\b`):
		t.out.WriteString(`\b`)
	case t.eat(`\B`):
		t.out.WriteString(`\B`)
	default:
		return false
	}
	return true
}

func (t *translator) lineEdge(open string) {
	t.backtracks = true
	t.out.WriteString(open)
	t.writeSet(set{spans: lineEnds}, true)
	t.out.WriteByte(')')
}

func (t *translator) atom() {
	switch {
	case t.take(quantifier) != nil:
		t.fail("nothing to repeat")
	case t.eat("("):
		t.group()
	case t.eat("["):
		t.class()
	case t.flags.dotAll && t.eat("."):
		t.writeSet(set{}, true)
	case t.eat("."):
		t.writeSet(set{spans: lineEnds}, true)
	case t.reference():
	default:
		t.writeSet(t.member(), false)
	}
}

func (t *translator) repeat() {
	m := t.take(quantifier)
	if m == nil {
		return
	}
	least := m[1]
	comma := m[2]
	most := m[3]
	lazy := m[4]
	switch {
	case least == "":
		t.out.WriteString(m[0])
	case most != "" && (len(most) < len(least) || len(most) == len(least) && most < least):
		t.fail("the counts of %s are out of order", m[0])
	default:
		t.out.WriteString("{" + least + comma + most + "}" + lazy)
	}
}

func (t *translator) group() {
	outer := t.flags
	t.depth++
	if t.depth > maxNesting {
		t.fail("groups nest more than %d deep", maxNesting)
	}
	if m := t.take(groupFlags); m != nil {
		t.openWithFlags(m[1], m[2])
	} else if m := t.take(lookaround); m != nil {
		t.backtracks = true
		t.out.WriteString("(" + m[0])
	} else if m := t.take(groupName); m != nil {
		t.openCapture(m[1])
	} else if t.eat("?") {
		t.fail(`ECMA-262 has no such group; "(?" goes on with ":", "=", "!", "<=", "<!" or "<name>"`)
	} else {
		t.openCapture("")
	}
	t.alternatives()
	if !t.eat(")") {
		t.fail(`missing ")"`)
	}
	t.out.WriteByte(')')
	t.flags = outer
	t.depth--
}

func (t *translator) openCapture(name string) {
	t.groups = append(t.groups, name)
	t.out.WriteByte('(')
}

func (t *translator) openWithFlags(on, off string) {
	for letter, flag := range map[string]*bool{"i": &t.flags.fold, "s": &t.flags.dotAll, "m": &t.flags.multiline} {
		*flag = (*flag || strings.Contains(on, letter)) && !strings.Contains(off, letter)
	}
	switch {
	case strings.Contains(off, "i"):
		t.out.WriteString("(?-i:")
	case strings.Contains(on, "i"):
		t.out.WriteString("(?i:")
	default:
		t.out.WriteString("(?:")
	}
}

func (t *translator) reference() bool {
	var number int
	m := t.take(namedRef)
	if m != nil {
		number = slices.Index(t.known, m[1]) + 1
	} else if m = t.take(numberedRef); m != nil {
		number = parseNumber(m[1], 10)
	} else {
		return false
	}
	if t.counted && (number < 1 || number > len(t.known)) {
		t.fail("%s refers to no group", m[0])
	}
	t.backtracks = true
	fmt.Fprintf(&t.out, `(?:\%d)`, number)
	return true
}
