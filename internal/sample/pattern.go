package sample

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"

	"github.com/evgen-dev/evgen/runtime/codec/pattern"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
)

// compiledPattern is an ECMA-262 pattern, ready to match texts and to spell them.
type compiledPattern struct {
	match func(string) bool
	// tree matches at least all that the pattern does, but for back-references. It is nil if it could not be read.
	tree *syntax.Regexp
}

// compiledPatterns holds a *compiledPattern by its source.
var compiledPatterns sync.Map

func compilePattern(source string) *compiledPattern {
	if known, ok := compiledPatterns.Load(source); ok {
		return known.(*compiledPattern)
	}
	p := &compiledPattern{match: func(string) bool { return false }}
	if linear, err := pattern.Compile(source); err == nil {
		p.match = linear.Match
	} else if general, err := backtrack.Compile(source); err == nil {
		p.match = general.Match
	}
	p.tree, _ = syntax.Parse(inGoSyntax(source), syntax.Perl) // without a tree, plain words are tried
	compiledPatterns.Store(source, p)
	return p
}

func matches(source, text string) bool { return compilePattern(source).match(text) }

// patternToken is an escape, a class, the start of a lookaround or any other character.
var patternToken = regexp.MustCompile(`(?s)\\u[0-9a-fA-F]{4}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|.`)

// goSpelling respells what ECMA-262 writes differently from Go.
var goSpelling = []struct {
	ecma *regexp.Regexp
	with string
}{
	{regexp.MustCompile(`\\u([0-9a-fA-F]{4})`), `\x{$1}`},
	{regexp.MustCompile(`^\[\^\]$`), `.`},
	{regexp.MustCompile(`^\\([1-9])$`), `(?P<` + backReference + `$1>)`},
}

// backReference starts the name of the empty group that stands for one.
const backReference = "backReference"

// inGoSyntax rewrites a pattern for package syntax. A lookaround is left out, so what is spelled must still be matched.
func inGoSyntax(source string) string {
	var out strings.Builder
	skipped := 0 // the open parentheses of a lookaround
	for _, token := range patternToken.FindAllString(source, -1) {
		switch {
		case strings.HasPrefix(token, "(?"), skipped > 0 && token == "(":
			skipped++
		case skipped > 0 && token == ")":
			skipped--
		case skipped == 0:
			for _, spelling := range goSpelling {
				token = spelling.ecma.ReplaceAllString(token, spelling.with)
			}
			out.WriteString(token)
		}
	}
	return out.String()
}

// matching draws a text that a pattern matches, as far as it can.
func (d *drawer) matching(source string) string {
	return d.matchingWhere(source, func(text string) bool { return matches(source, text) })
}

// matchingWhere spells texts of a pattern until one fits, and else returns the last.
func (d *drawer) matchingWhere(source string, fits func(string) bool) string {
	tree := compilePattern(source).tree
	if tree == nil {
		return d.word("")
	}
	s := speller{drawer: d}
	for attempt := range attempts {
		s.out.Reset()
		s.groups = map[int]string{}
		s.first = attempt == 0
		s.spread = spreads[attempt%len(spreads)]
		s.spell(tree)
		if fits(s.out.String()) {
			break
		}
	}
	return s.out.String()
}

// spreads are tried in turn as the most that a repeat may exceed its minimum by, so that limits of length are met.
var spreads = []int{8, 8, 2, 16, 0, 40, 8, 150}

// speller writes one text of a pattern.
type speller struct {
	*drawer
	out strings.Builder
	// groups holds what each numbered group has captured.
	groups map[int]string
	spread int
	// first keeps to short texts of letters and digits.
	first bool
}

func (s *speller) spell(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		s.out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		s.out.WriteRune(s.ofClass(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.out.WriteRune(s.anyCharacter())
	case syntax.OpStar:
		s.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		s.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		s.repeat(re.Sub[0], re.Min, re.Max)
	case syntax.OpAlternate:
		s.spell(re.Sub[s.vary(len(re.Sub))])
	case syntax.OpCapture:
		s.capture(re)
	default:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	}
}

// vary is choose, but even a plain value takes other choices once its first text has not fitted.
func (s *speller) vary(n int) int {
	if s.first {
		return s.choose(n)
	}
	return s.random.IntN(n)
}

func (s *speller) repeat(re *syntax.Regexp, least, most int) {
	if most < 0 || most > least+s.spread {
		most = least + s.spread
	}
	count := least + s.vary(most-least+1)
	if s.first && (s.plain || most > 3) {
		count = min(max(count, 3), most)
	}
	for range count {
		if s.out.Len() < maxValues {
			s.spell(re)
		}
	}
}

func (s *speller) capture(re *syntax.Regexp) {
	if digit, ok := strings.CutPrefix(re.Name, backReference); ok && digit != "" {
		s.out.WriteString(s.groups[int(digit[0]-'0')])
		return
	}
	start := s.out.Len()
	s.spell(re.Sub[0])
	s.groups[re.Cap] = s.out.String()[start:]
}

func (s *speller) anyCharacter() rune {
	if s.first {
		return s.ofClass([]rune{'a', 'z'})
	}
	return s.ofClass([]rune{'!', '~'})
}

// ofClass picks a character from pairs of first and last. It prefers ASCII letters and digits, and then what can be seen.
func (s *speller) ofClass(ranges []rune) rune {
	const perRange = 128
	var readable, visible []rune
	for i := 0; i < len(ranges); i += 2 {
		for c := ranges[i]; c <= min(ranges[i+1], ranges[i]+perRange) && len(visible) < perRange; c++ {
			if c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
				readable = append(readable, c)
			}
			if unicode.IsPrint(c) && (c < unicode.MaxASCII || len(readable) == 0) {
				visible = append(visible, c)
			}
		}
	}
	switch {
	case len(readable) > 0 && (s.first || s.random.IntN(2) == 0):
		return readable[s.random.IntN(len(readable))]
	case len(visible) > 0:
		return visible[s.random.IntN(len(visible))]
	case len(ranges) > 0:
		return ranges[0]
	}
	return 'a'
}
