package source

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/spec/diag"
)

var (
	faultText     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// yamlFault places an error of yaml.v3, which gives at best a line.
func (b *builder) yamlFault(err error) {
	m := faultText.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	problem := m[2]
	pos, mend := b.lineStart(line), ""
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil:
		pos = newCursor(b.name, b.text).at(strings.Index(b.text, "*"+anchor[1]))
		mend = "define &" + anchor[1] + " above this line, or put quotes around text that starts with *"
	case strings.Contains(problem, "control characters"):
		pos = newCursor(b.name, b.text).at(strings.IndexFunc(b.text, func(r rune) bool {
			return unicode.IsControl(r) && !unicode.IsSpace(r)
		}))
		mend = "remove the character, or write it as an escape between double quotes"
	case strings.HasPrefix(problem, "did not find expected") && strings.ContainsAny(problem, "]}"):
		// The parser's errors, unlike the scanner's, count lines from 0.
		pos, mend = b.lineStart(line+1), "close the bracket that opens here, and put quotes around values that hold , [ ] { or }"
	case problem == "did not find expected key", problem == "did not find expected '-' indicator":
		pos, mend = b.lineStart(line+1), "check the indentation and the quotes of the block that starts here"
	case strings.Contains(problem, "mapping values are not allowed"):
		mend = `check the indentation, and put quotes around a value that holds ": "`
	case strings.Contains(problem, "tab character"), strings.Contains(problem, "cannot start any token"):
		mend = "indent with spaces, and put quotes around a value that starts with @, ` or %"
	}
	b.fail(pos, "invalid YAML: %s", problem).Fix = mend
}

// lineStart returns the place of the first character of a line that is not a space.
func (b *builder) lineStart(line int) diag.Pos {
	pos := diag.Pos{File: b.name, Column: 1}
	for text := range strings.Lines(b.text) {
		pos.Line++
		pos.Column = 1 + len(text) - len(strings.TrimLeft(text, " "))
		if pos.Line >= line {
			break
		}
	}
	return pos
}
