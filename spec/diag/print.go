package diag

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// text is a file's content. It is split only when a line is quoted, and a line is decoded once, because a
// minified document has all its problems on one.
type text struct {
	content string
	lines   []string
	decoded map[int][]rune
}

func (t *text) line(n int) []rune {
	if t.lines == nil {
		t.lines = strings.Split(t.content, "\n")
		t.decoded = map[int][]rune{}
	}
	if n < 1 || n > len(t.lines) {
		return nil
	}
	if _, ok := t.decoded[n]; !ok {
		t.decoded[n] = []rune(strings.TrimRight(t.lines[n-1], "\r"))
	}
	return t.decoded[n]
}

// AddSource gives the list a file's content, so that Print can quote it.
func (l *List) AddSource(file, content string) {
	if l.sources == nil {
		l.sources = map[string]*text{}
	}
	l.sources[file] = &text{content: content}
}

// Print writes each diagnostic as file:line:col: severity: message, then the source line and the fix.
// Warnings that have one cause are written once, with their count.
func (l *List) Print(w io.Writer) {
	var out strings.Builder
	for _, group := range l.grouped() {
		d := group[0]
		out.WriteString(d.String())
		if len(group) > 1 {
			fmt.Fprintf(&out, " (%d times)", len(group))
		}
		out.WriteString("\n")
		if line, column := l.excerpt(d.Pos); line != "" {
			fmt.Fprintf(&out, "%5d | %s\n      | %*s\n", d.Pos.Line, line, column, "^")
		}
		if d.Fix != "" {
			for line := range strings.SplitSeq(d.Fix, "\n") {
				out.WriteString("      = " + printable(line) + "\n")
			}
		}
		for _, line := range otherPlaces(group) {
			out.WriteString("      = " + printable(line) + "\n")
		}
	}
	_, _ = io.WriteString(w, out.String()) // there is nowhere left to report a failure to
}

// WriteJSON writes the diagnostics as one JSON array, with an entry for each place.
func (l *List) WriteJSON(w io.Writer) error {
	type entry struct {
		File     string   `json:"file"`
		Line     int      `json:"line"`
		Column   int      `json:"column"`
		Severity Severity `json:"severity"`
		Message  string   `json:"message"`
		Fix      string   `json:"fix,omitempty"`
		// Mend repeats Fix under its earlier name, which tools may still read.
		Mend string `json:"mend,omitempty"`
	}
	entries := []entry{}
	for _, d := range l.All() {
		entries = append(entries, entry{d.Pos.File, d.Pos.Line, d.Pos.Column, d.Severity, d.Message, d.Fix, d.Fix})
	}
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(entries); err != nil {
		return err
	}
	return out.Flush()
}

// excerpt returns the part of a line around pos, and the column of pos within it.
func (l *List) excerpt(pos Pos) (string, int) {
	const before, width, cut = 80, 140, "..."
	source := l.sources[pos.File]
	if source == nil {
		return "", 0
	}
	line := source.line(pos.Line)
	at := max(0, min(pos.Column-1, len(line)))
	start := 0
	if len(line) > width {
		start = max(0, at-before)
	}
	end := min(len(line), start+width)
	quoted := printable(string(line[start:end]))
	column := at - start + 1
	if start > 0 {
		quoted = cut + quoted
		column += len(cut)
	}
	if end < len(line) {
		quoted += cut
	}
	return quoted, column
}

// printable keeps a document's control characters away from the terminal, one character for one.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
