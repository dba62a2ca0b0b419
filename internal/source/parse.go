package source

import (
	"encoding/json"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/evgen-dev/evgen/spec/diag"
)

// The limits on one file.
const (
	// MaxBytes is the size of the largest file.
	MaxBytes = 32 << 20
	// MaxDepth is how deep lists and objects may nest.
	MaxDepth = 256
	// MaxValues is how many values a file may hold.
	MaxValues = 2_000_000
	// MaxAliasValues is how many values a file's YAML aliases may expand to, all together.
	MaxAliasValues = 500_000
)

// libraryDepth is how both parsers word their own limit on nesting, which is far above MaxDepth.
const libraryDepth = "exceeded max depth"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns a file's content with no byte order mark and with \n for each line end, and gives it to diags to quote.
func Text(name string, data []byte, diags *diag.List) (string, bool) {
	start := diag.Pos{File: name, Line: 1, Column: 1}
	if len(data) > MaxBytes {
		diags.Errorf(start, "the file is larger than the limit of %d MiB", MaxBytes>>20)
		return "", false
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		diags.Errorf(start, "the file is not text: %v", err)
		return "", false
	}
	text := lineEnds.Replace(string(data))
	diags.AddSource(name, text)
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			diags.Errorf(newCursor(name, text).at(i), "byte 0x%02X is not UTF-8 text", text[i]).WithFix("save the file as UTF-8")
			return "", false
		}
	}
	return text, true
}

// Parse reads JSON or YAML 1.2. It returns nil, having said why, if there is no tree to be had.
func Parse(name string, data []byte, diags *diag.List) *Node {
	return (&builder{name: name, diags: diags}).parse(data)
}

// ParseAll is [Parse] for a file that may hold several YAML documents. Empty ones are left out.
func ParseAll(name string, data []byte, diags *diag.List) []*Node {
	b := &builder{name: name, diags: diags, several: true}
	if first := b.parse(data); first != nil {
		return append([]*Node{first}, b.later...)
	}
	return nil
}

func (b *builder) parse(data []byte) *Node {
	name := b.name
	diags := b.diags
	text, ok := Text(name, data, diags)
	if !ok {
		return nil
	}
	if strings.EqualFold(path.Ext(name), ".avsc") {
		text = blankComments(text)
	}
	b.text = text
	content := strings.TrimLeft(text, " \t\n")
	likeJSON := strings.HasPrefix(content, "{") || strings.HasPrefix(content, "[") || strings.HasPrefix(content, "/")
	var root *Node
	if ext := strings.ToLower(path.Ext(name)); likeJSON && (ext == ".json" || ext == ".avsc" || json.Valid([]byte(text))) {
		root = b.json()
	} else {
		root = b.yaml()
	}
	if b.failed {
		return nil
	}
	return root
}

// builder holds what the two syntaxes share: the limits and the rule on duplicate keys.
type builder struct {
	name, text string
	diags      *diag.List
	values     int
	failed     bool
	// several admits documents after the first, which go to later.
	several bool
	later   []*Node
}

// fail records the fault that ends the reading of the file.
func (b *builder) fail(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	b.failed = true
	return b.diags.Errorf(pos, format, args...)
}

// admit counts a value, and reports whether reading goes on.
func (b *builder) admit(pos diag.Pos, depth int) bool {
	b.values++
	switch {
	case b.failed:
	case depth > MaxDepth:
		b.fail(pos, "values nest deeper than the limit of %d levels", MaxDepth)
	case b.values > MaxValues:
		b.fail(pos, "the file holds more than the limit of %d values", MaxValues)
	}
	return !b.failed
}

func (b *builder) member(object *Node, m Member) {
	if first, ok := object.Member(m.Key); ok {
		b.diags.Errorf(m.KeyPos, "duplicate key %q", m.Key).WithFix("remove this one or the one on line %d", first.KeyPos.Line)
		return
	}
	object.add(m)
}

// cursor turns rising byte offsets into positions, in one pass over the text.
type cursor struct {
	text   string
	offset int
	pos    diag.Pos
}

func newCursor(name, text string) *cursor {
	return &cursor{text: text, pos: diag.Pos{File: name, Line: 1, Column: 1}}
}

func (c *cursor) at(offset int) diag.Pos {
	for ; c.offset < offset && c.offset < len(c.text); c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.pos.Line++
			c.pos.Column = 1
		} else if utf8.RuneStart(b) {
			c.pos.Column++
		}
	}
	return c.pos
}
