package source

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// jsonReader walks text that encoding/json has found valid. No JSON library tells where a value starts.
type jsonReader struct {
	*builder
	cursor *cursor
	next   int
}

func (b *builder) json() *Node {
	r := &jsonReader{builder: b, cursor: newCursor(b.name, b.text)}
	fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(b.text), new(json.RawMessage)))
	// Text that is too deep for the library is valid up to there, and reading ends at our own limit long before.
	if ok && !strings.Contains(fault.Error(), libraryDepth) {
		at := int(fault.Offset) - 1
		d := b.fail(r.cursor.at(at), "invalid JSON: %v", fault)
		if b.text[at] == '/' {
			d.WithFix("JSON has no comments: remove it, or write the file in YAML")
		} else if strings.IndexByte("}]", b.text[at]) >= 0 && strings.HasSuffix(strings.TrimSpace(b.text[:at]), ",") {
			d.WithFix("remove the comma before it")
		}
		return nil
	}
	return r.value(0)
}

// peek moves to the next token. Commas and colons carry no meaning in valid JSON.
func (r *jsonReader) peek() byte {
	for strings.IndexByte(" \t\n,:", r.text[r.next]) >= 0 {
		r.next++
	}
	return r.text[r.next]
}

func (r *jsonReader) value(depth int) *Node {
	first := r.peek()
	n := &Node{Pos: r.cursor.at(r.next)}
	if !r.admit(n.Pos, depth) {
		return n
	}
	switch first {
	case '{':
		n.Kind = Object
		for r.next++; !r.failed && r.peek() != '}'; {
			m := Member{KeyPos: r.cursor.at(r.next)}
			m.Key = r.string()
			m.Value = r.value(depth + 1)
			r.member(n, m)
		}
		r.next++
	case '[':
		n.Kind = Array
		for r.next++; !r.failed && r.peek() != ']'; {
			n.Items = append(n.Items, r.value(depth+1))
		}
		r.next++
	case '"':
		n.Kind = String
		n.Text = r.string()
	case 'n':
		r.word()
	case 't', 'f':
		n.Kind = Bool
		n.Text = r.word()
	default:
		n.Kind = Number
		n.Text = r.word()
	}
	return n
}

// word reads a number or a literal, which always has a bracket somewhere after it.
func (r *jsonReader) word() string {
	start := r.next
	r.next += strings.IndexAny(r.text[start:], " \t\n,]}")
	return r.text[start:r.next]
}

func (r *jsonReader) string() string {
	start := r.next
	escaped := false
	for r.next++; r.text[r.next] != '"'; r.next++ {
		if r.text[r.next] == '\\' {
			escaped = true
			r.next++
		}
	}
	r.next++
	s := r.text[start+1 : r.next-1]
	if escaped {
		_ = json.Unmarshal([]byte(r.text[start:r.next]), &s) // known to be valid
	}
	return s
}

var stringOrComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//.*|(?s:/\*.*?(?:\*/|$))`)

// blankComments replaces with spaces the comments that Avro's parser for Java allows in JSON, so that places stay.
func blankComments(text string) string {
	if start := strings.TrimSpace(text); start == "" || !strings.Contains("{[/", start[:1]) {
		return text
	}
	return stringOrComment.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return strings.Map(func(r rune) rune {
			if r == '\n' {
				return r
			}
			return ' '
		}, found)
	})
}
