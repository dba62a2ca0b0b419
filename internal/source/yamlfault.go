package source

import (
	"regexp"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/evgen-dev/evgen/spec/diag"
)

const noBreakSpace = "\u00a0"

var (
	pasted        = regexp.MustCompile("(?m)^```|^ *(?:- +)*(?:-|[^\\s:#]+:)?" + noBreakSpace)
	faultText     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// yamlFault places an error of yaml.v3, which gives at best a line.
func (b *builder) yamlFault(text string, err error) {
	m := faultText.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	problem := m[2]
	pos := b.lineStart(line)
	fix := ""
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case strings.Contains(problem, libraryDepth):
		b.admit(pos, MaxDepth+1)
		return
	case anchor != nil:
		pos = newCursor(b.name, b.text).at(strings.Index(b.text, "*"+anchor[1]))
		fix = "define &" + anchor[1] + " above this line, or put quotes around text that starts with *"
	case strings.Contains(problem, "expected alphabetic or numeric"):
		problem = "* or & is followed by no anchor that is defined"
		fix = "define the anchor above this line, or put quotes around text that starts with * or &"
	case strings.Contains(problem, "expected node content"):
		pos = b.lineStart(line + 1)
		fix = "remove the stray comma or bracket, or put quotes around the value"
	case strings.Contains(problem, "tab character"):
		pos = b.lineStart(firstFailing(text, line, err))
		fix = "indent with spaces, not tabs"
	case strings.Contains(problem, "control characters"):
		pos = newCursor(b.name, b.text).at(strings.IndexFunc(b.text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }))
		fix = "remove the character, or write it as an escape between double quotes"
	case strings.HasPrefix(problem, "did not find expected") && strings.ContainsAny(problem, "]}"):
		// The parser's errors, unlike the scanner's, count lines from 0.
		pos = b.lineStart(line + 1)
		fix = "close the bracket that opens here, and put quotes around values that hold , [ ] { or }"
	case problem == "did not find expected key", problem == "did not find expected '-' indicator":
		pos = b.lineStart(firstFailing(text, line+1, err))
		fix = "check the indentation and the quotes"
	case strings.Contains(problem, "mapping values are not allowed"):
		fix = `check the indentation, and put quotes around a value that holds ": "`
	case strings.Contains(problem, "cannot start any token"):
		fix = "indent with spaces, not tabs, and put quotes around a value that starts with @, ` or %"
	}
	// What comes along when text is pasted shows nowhere in the parser's words, and may be on the line above.
	if at := pasted.FindStringIndex(b.text); at != nil {
		if near := newCursor(b.name, b.text).at(at[1] - 1); near.Line == pos.Line || near.Line == pos.Line-1 {
			pos = b.lineStart(near.Line)
			fix = "remove the Markdown code fence"
			if b.text[at[1]-1] != '`' {
				pos = newCursor(b.name, b.text).at(at[1] - len(noBreakSpace))
				fix = "replace this no-break space with a plain one"
			}
		}
	}
	b.fail(pos, "invalid YAML: %s", problem).Fix = fix
}

// firstFailing returns the line at which text begins to fail with err. For a line that does not fit its block,
// yaml.v3 names the block's first line, which may be thousands of lines above.
func firstFailing(text string, from int, err error) int {
	const affordable = 4 << 20 // the search parses the text some twenty times
	if len(text) > affordable {
		return from
	}
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	i := sort.Search(len(ends), func(i int) bool {
		again := yaml.Unmarshal([]byte(text[:ends[i]]), new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	})
	if i == len(ends) {
		return from
	}
	return i + 1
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
