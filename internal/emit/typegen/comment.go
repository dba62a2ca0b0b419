package typegen

import (
	"go/doc/comment"
	"strings"

	"github.com/dave/jennifer/jen"
)

// commentWidth is where long lines are broken.
const commentWidth = 110

// defuse breaks up what Go tools would act on even in the middle of a comment.
var defuse = strings.NewReplacer("+build", "+ build", "//go:", "// go:")

// Comment returns paragraphs as line comments that end in a line break, to stand before a declaration.
// Whatever they hold stays a comment: it is never a directive, and gofmt leaves it as it is.
func Comment(paragraphs ...string) *jen.Statement {
	var plain strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(strings.Join(paragraphs, "\n\n"), " ")) {
		column := 0
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ' ' || unprintable(r) }) {
			if column > 0 && column+len(word) >= commentWidth {
				plain.WriteByte('\n')
				column = 0
			} else if column > 0 {
				plain.WriteByte(' ')
			}
			plain.WriteString(defuse.Replace(word))
			column += len(word) + 1
		}
		plain.WriteByte('\n')
	}
	out := jen.Null()
	for line := range strings.Lines(asGofmt(asGofmt(plain.String()))) { // moving links can make a new heading
		out = out.Comment(strings.TrimSpace("// " + line)).Line()
	}
	return out
}

// asGofmt returns the text of a doc comment as gofmt rewrites it.
func asGofmt(text string) string {
	return string(new(comment.Printer).Comment(new(comment.Parser).Parse(text)))
}
