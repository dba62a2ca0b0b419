package templates

import (
	"fmt"
	"strings"
	"unicode"
)

// Diagram is a flowchart. Its lines of text may hold anything.
type Diagram struct {
	Nodes []*Node
	Edges []Edge
}

// Kind says what a node stands for, and so its shape.
type Kind string

// The kinds of node.
const (
	Application Kind = "application"
	Channel     Kind = "channel"
	Trigger     Kind = "trigger"
	Sink        Kind = "sink"
	DeadLetters Kind = "deadLetters"
)

// Node is a box.
type Node struct {
	ID    string
	Kind  Kind
	Lines []string
}

// Arrow is the look of an edge.
type Arrow string

// The arrows.
const (
	Solid  Arrow = "-->"
	Dotted Arrow = "-.->"
	Both   Arrow = "<-->"
)

// Edge joins two nodes.
type Edge struct {
	From, To *Node
	Arrow    Arrow
	Lines    []string
}

// Mermaid returns the diagram's source.
func (d *Diagram) Mermaid() ([]byte, error) { return render("diagram.mmd.tmpl", d) }

// label joins lines so that Mermaid shows them as they are. It reads a label as Markdown, HTML, icons and formulas,
// and some statements even between quotes, so all that is not plainly part of a word or a name is an entity.
func label(lines []string) string {
	var b strings.Builder
	for n, line := range lines {
		if n > 0 {
			b.WriteString("<br>")
		}
		text := []rune(strings.Join(strings.Fields(line), " "))
		word := func(i int) bool {
			return i >= 0 && i < len(text) && unicode.In(text[i], unicode.L, unicode.N, unicode.M)
		}
		after := func(i int, prefix string) bool { return string(text[max(0, i-len(prefix)):i]) == prefix }
		for i, r := range text {
			switch {
			case !unicode.IsGraphic(r):
				b.WriteRune(unicode.ReplacementChar)
			case word(i), strings.ContainsRune("{}(),/", r), r == ' ' && !after(i, "direction"),
				r == '_' && word(i-1) && word(i+1),
				strings.ContainsRune(".-", r) && i > 0 && i+1 < len(text) && text[i+1] != ' ' && !after(i, "www"):
				b.WriteRune(r)
			default:
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
	}
	if b.Len() == 0 {
		return " "
	}
	return b.String()
}
