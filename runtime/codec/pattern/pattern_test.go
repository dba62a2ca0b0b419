package pattern_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"

	"github.com/evgen-dev/evgen/runtime/codec/pattern"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
)

func Example() {
	sku := pattern.MustCompile(`^[A-Z]{3}-\d{4}$`)
	fmt.Println(sku.Match("ABC-1234"), sku.Match("ABC-1234\n"))
	// Output: true false
}

func TestMeaning(t *testing.T) {
	for _, c := range []struct {
		source, yes, no string
		backtracks      bool
	}{
		{`^a$`, "a", "a\n", false},
		{`^.$`, "😀", "\u2028", false},
		{`^\s\S$`, "\ufeff\u0085", "\u00a0\u00a0", false},
		{`^\d\w$`, "1_", "৪é", false},
		{`^[^\W\d]$`, "a", "1", false},
		{`^\cj\x41\u00e9\u{1F600}\0$`, "\nAé😀\x00", "cj", false},
		{`^[\uD83D\uDE00-\uD83D\uDE02]$`, "😁", "\ufffd", false},
		{`\uD83D|a`, "a", "\ufffd", false},
		{`^\p{Letter}\p{sc=Greek}\P{Lu}\p{digit}$`, "éλa৪", "éλA৪", false},
		{`^[^]a[]?$`, "\na", "\na]", false},
		{`^[\w-.]+\@\_}]{$`, "a-.@_}]{", "a,@_}]{", false},
		{`^a{,2}b{02}$`, "a{,2}bb", "abb", false},
		{`^[\b][a-]$`, "\b-", "b-", false},
		{`(?i)^k\W[^a]$`, "K-b", "kkb", false},
		{`^(?i:a)b(?s:.)$`, "Ab\n", "AB\n", false},
		{`\A(?P<x>[[:upper:]])\z`, "Q", "q", false},
		{`\bb\B`, "ébc", "abc", false},
		{`a[ab]{20}$`, "ba" + strings.Repeat("ab", 10), "ab" + strings.Repeat("ab", 10), false},
		{`(?m)^b$`, "a\rb\r", "ab", true},
		{`^(?<n>.)(.)\2\k<n>$`, "abba", "abab", true},
		{`^\1(a)$`, "a", "aa", true},
		{`(?<!a)b(?=c)`, "bc", "abc", true},
		{`^.{2,1500}$`, "ab", "a", true},
		{`^\p{Emoji}$`, "😀", "a", true},
	} {
		needed, err := backtrack.Needed(c.source)
		if err != nil || needed != c.backtracks {
			t.Errorf("Needed(%s) = %t, %v", c.source, needed, err)
			continue
		}
		engines := []func(string) bool{backtrack.MustCompile(c.source).Match}
		if !needed {
			engines = append(engines, pattern.MustCompile(c.source).Match)
		}
		for i, match := range engines {
			if !match(c.yes) || match(c.no) {
				t.Errorf("engine %d, %s: %q gives %t, %q gives %t", i, c.source, c.yes, match(c.yes), c.no, match(c.no))
			}
		}
	}
}

func TestInvalid(t *testing.T) {
	for source, want := range map[string]string{
		`é(a`: `character 3: missing ")"`, `a)`: "closes no group", `[a`: `missing "]"`, `[a-`: "at character 3",
		`*a`: "nothing to repeat", `a++`: "nothing to repeat", `a{3,2}`: "out of order", `[z-a]`: "out of order",
		`a\`: "backslash", `\h`: `\h is not`, `(a)\2`: "no group", `\k<x>`: "no group", `(?#x)`: "no such group",
		`\u{110000}`: "last code point", `\p{Nothing}`: "Nothing", strings.Repeat("(", 999): "nest",
	} {
		if _, err := backtrack.Needed(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

// The reference reads the pattern itself, so this tests translation and table together.
func TestAgreesWithAnotherEngine(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	var expr func(depth int) string
	expr = func(depth int) (s string) {
		for range 1 + r.IntN(3) {
			atom := pick("a", "b", "é", ".", `\d`, `\W`, `\s`, "[^a]", "[a-c1]", `[\S]`)
			if depth > 0 && r.IntN(3) == 0 {
				atom = "(" + expr(depth-1) + "|" + expr(depth-1) + ")"
			}
			s += pick("", "", "", "", "^") + atom + pick("", "", "*", "+?", "?", "{2}", "{0,2}") + pick("", "", "", "", "$")
		}
		return s
	}
	for range 1000 {
		source := expr(2)
		p, reference := pattern.MustCompile(source), regexp2.MustCompile(source, regexp2.ECMAScript|regexp2.Unicode)
		for range 30 {
			text := ""
			for range r.IntN(6) {
				text += pick("a", "a", "b", "c", "1", " ", "\n", "é")
			}
			if want, err := reference.MatchString(text); err != nil || p.Match(text) != want {
				t.Fatalf("%s on %q: want %t, %v", source, text, want, err)
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`^(?<a>[\w-.]{1,3})\1|\p{L}$`, "ab")
	f.Fuzz(func(_ *testing.T, source, text string) {
		if needed, err := backtrack.Needed(source); err == nil && !needed {
			pattern.MustCompile(source).Match(text)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	p := pattern.MustCompile(`^[A-Z]{3}-[0-9]{4}$`)
	for b.Loop() {
		p.Match("ABC-1234")
	}
}
