package diag_test

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/spec/diag"
)

func printed(l *diag.List) string {
	var out strings.Builder
	l.Print(&out)
	return out.String()
}

func TestPrintSortsQuotesAndDropsRepeats(t *testing.T) {
	var l diag.List
	l.AddSource("a.yaml", "één: 1\naction: sned\n")
	for range 2 {
		l.Errorf(diag.Pos{File: "a.yaml", Line: 2, Column: 9}, "unknown action").Suggest("sned", []string{"send", "receive"})
	}
	l.Warnf(diag.Pos{File: "a.yaml", Line: 1, Column: 6}, "odd")
	want := `a.yaml:1:6: warning: odd
    1 | één: 1
      |      ^
a.yaml:2:9: error: unknown action
    2 | action: sned
      |         ^
      = did you mean "send"?
`
	if got := printed(&l); got != want {
		t.Errorf("got:\n%s", got)
	}
	if got := l.Err().Error(); got != "a.yaml:2:9: error: unknown action" {
		t.Errorf("Err() = %s", got)
	}
}

func TestPrintCutsLongLinesAndControlCharacters(t *testing.T) {
	var l diag.List
	l.AddSource("a.json", strings.Repeat("a", 5000)+"\x1b[2JX"+strings.Repeat("b", 5000))
	l.Warnf(diag.Pos{File: "a.json", Line: 1, Column: 5005}, "bad \x1b[2J\nname")
	lines := strings.Split(printed(&l), "\n")
	if len(lines) != 4 || len(lines[1]) > 200 || strings.Contains(printed(&l), "\x1b") {
		t.Fatalf("got %q", lines)
	}
	if under := []rune(lines[1])[strings.Index(lines[2], "^")]; under != 'X' {
		t.Errorf("the caret is under %q", under)
	}
	if l.HasErrors() || l.Err() != nil {
		t.Error("a warning counts as an error")
	}
}

func TestNearest(t *testing.T) {
	known := []string{"type", "maxLength", "minLength", "properties", "if"}
	for word, want := range map[string]string{
		"tpye": "type", "TYPE": "type", "maxlenght": "maxLength", "proeprties": "properties", "summary": "", "e": "", "": "",
	} {
		if got, _ := diag.Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestOneCauseIsPrintedOnceWithItsCount(t *testing.T) {
	var l diag.List
	at := func(line int) diag.Pos { return diag.Pos{File: "a.yaml", Line: line, Column: 1} }
	for line := 1; line <= 130; line++ {
		l.Warnf(at(line), "p%d has no value", line).WithFix("remove it")
	}
	for i, word := range []string{"tpye", "fromat", "tpye"} {
		l.Warnf(at(200+i), "unknown keyword %q", word).Suggest(word, []string{"type", "format"})
	}
	l.Errorf(at(300), "broken")
	l.Errorf(at(301), "broken")
	want := `a.yaml:1:1: warning: p1 has no value (130 times)
      = remove it
      = also at a.yaml:2:1: p2 has no value
      = also at a.yaml:3:1: p3 has no value
      = also at a.yaml:4:1: p4 has no value
      = and 126 more, which evgen lint --format json lists
a.yaml:200:1: warning: unknown keyword "tpye" (2 times)
      = did you mean "type"?
      = also at a.yaml:202:1
a.yaml:201:1: warning: unknown keyword "fromat"
      = did you mean "format"?
a.yaml:300:1: error: broken
a.yaml:301:1: error: broken
`
	if got := printed(&l); got != want {
		t.Errorf("got:\n%s", got)
	}
	if got := len(l.All()); got != 135 {
		t.Errorf("All has %d entries, want one for each of the 135 places", got)
	}
}
