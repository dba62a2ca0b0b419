package sample

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
	"unicode"

	"github.com/evgen-dev/evgen/spec"
)

var words = strings.Fields("amber birch cedar delta ember fjord grove harbor iris juniper")

func lengthLimits(s *spec.Schema) (least, most *int) { return s.MinLength, s.MaxLength }

func (d *drawer) text(name string, r rules) string {
	for _, s := range r {
		if s.Pattern != "" && (s.AssertedFormat() == "" || d.choose(2) == 1) {
			return d.matching(s.Pattern)
		}
		if formatted := d.formatted(s.Format); formatted != "" {
			return formatted
		}
		if s.ContentEncoding == "base64" {
			return d.formatted("byte")
		}
	}
	word := []rune(d.word(name))
	length := r.within(len(word), lengthLimits)
	for len(word) < length {
		word = append(word, 'x')
	}
	return string(word[:length])
}

// word returns a text for the property called name.
func (d *drawer) word(name string) string {
	word := pick(d, words...)
	if strings.HasSuffix(strings.ToLower(name), "id") {
		return fmt.Sprintf("%s-%d", word[:1], 1+d.choose(1000))
	}
	return word
}

func (d *drawer) instant() time.Time {
	return time.Date(2026, time.March, 14, 9, 30, d.choose(365*24*3600), 0, time.UTC)
}

// formatted returns a text of a format, or "" for a format that it does not know.
func (d *drawer) formatted(format string) string {
	switch format {
	case "date-time":
		return d.instant().Format(time.RFC3339)
	case "date":
		return d.instant().Format(time.DateOnly)
	case "time":
		return d.instant().Format("15:04:05Z")
	case "duration":
		return fmt.Sprintf("PT%dM", 1+d.choose(59))
	case "uuid":
		return fmt.Sprintf("%08x-6f1d-4a3e-9c55-%012x", d.random.Uint32(), d.random.Uint64()>>16)
	case "email":
		return pick(d, words...) + "@example.com"
	case "hostname":
		return pick(d, words...) + ".example.com"
	case "uri", "uri-reference", "url":
		return "https://example.com/" + pick(d, words...)
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", 1+d.choose(254))
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", 1+d.choose(0xffff))
	case "byte":
		return base64.StdEncoding.EncodeToString([]byte(pick(d, words...)))
	}
	return ""
}

func matches(pattern, text string) bool {
	matched, _ := regexp.MatchString(pattern, text) // a pattern that Go cannot read is left to the validator
	return matched
}

// matching draws a text that a pattern matches, if Go's syntax has all that the pattern uses.
func (d *drawer) matching(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return d.word("")
	}
	var out strings.Builder
	d.spell(&out, parsed)
	return out.String()
}

func (d *drawer) spell(out *strings.Builder, re *syntax.Regexp) {
	repeat := func(least, most int) {
		if most < 0 {
			most = least + 8
		}
		count := least + d.choose(most-least+1)
		if d.plain {
			count = min(max(least, 3), most)
		}
		for range count {
			d.spell(out, re.Sub[0])
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		out.WriteRune(d.ofClass(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune(d.ofClass([]rune{'a', 'z'}))
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	case syntax.OpAlternate:
		d.spell(out, pick(d, re.Sub...))
	default:
		for _, sub := range re.Sub {
			d.spell(out, sub)
		}
	}
}

// ofClass picks a character from pairs of first and last, and prefers ASCII letters and digits.
func (d *drawer) ofClass(ranges []rune) rune {
	var readable []rune
	for i := 0; i < len(ranges); i += 2 {
		for c := ranges[i]; c <= min(ranges[i+1], 'z'); c++ {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				readable = append(readable, c)
			}
		}
	}
	switch {
	case len(readable) > 0:
		return readable[d.random.IntN(len(readable))]
	case len(ranges) > 0:
		return pick(d, ranges...)
	}
	return 'a'
}
