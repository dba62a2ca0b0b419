package protobuf

import (
	"strings"
	"text/scanner"
)

// outline is a .proto file or a message, with the messages declared in it. It is
// all that a schema id's indexes need, and takes neither a compiler nor imports.
type outline struct {
	// name is a file's package, or a message's own name.
	name     string
	messages []*outline
}

func outlineOf(text string) *outline {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode &^= scanner.ScanRawStrings
	s.Error = func(*scanner.Scanner, string) {} // Go's literals are stricter, and end at the same quote
	file := new(outline)
	open := []*outline{file}
	// words are those of the statement so far.
	var words []string
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		switch token {
		case '{':
			block := new(outline)
			if parent := open[len(open)-1]; len(words) == 2 && words[0] == "message" {
				block.name = words[1]
				parent.messages = append(parent.messages, block)
			}
			open = append(open, block)
		case '}':
			open = open[:max(len(open)-1, 1)]
		case ';':
			if len(open) == 1 && len(words) > 1 && words[0] == "package" {
				file.name = strings.Join(words[1:], "")
			}
		default:
			words = append(words, s.TokenText())
			continue
		}
		words = words[:0]
	}
	return file
}

// nameAt returns the full name of a message, or "" if the file has none there.
func (o *outline) nameAt(indexes []int64) string {
	name := o.name
	for _, index := range indexes {
		if index >= int64(len(o.messages)) {
			return ""
		}
		o = o.messages[index]
		name += "." + o.name
	}
	return strings.TrimPrefix(name, ".")
}
