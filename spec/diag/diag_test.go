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
