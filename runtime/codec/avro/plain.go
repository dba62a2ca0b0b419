package avro

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/event"
)

// Avro's JSON writes bytes as a string with one character for each, so that "12.50" is the five
// bytes of the decimal 2112952865.76. This file and plain_write.go translate between that and plain JSON, in
// which a decimal is a number and a UUID has its usual spelling.

// isLogicalBytes reports whether n is a logical type over bytes.
func isLogicalBytes(n *node) bool { return n.logical != "" && (n.kind == "bytes" || n.kind == "fixed") }

// fromPlain returns plain JSON as the library is to read it. What is not JSON is left for the library to refuse.
func fromPlain(root *node, data []byte) ([]byte, error) {
	if !utf8.Valid(data) || !json.Valid(data) {
		return data, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, invalid(err)
	}
	value, err := root.readPlain(value)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (n *node) readPlain(v any) (any, error) {
	switch text, isText := v.(string); {
	case n.kind == "union":
		return n.readPlainUnion(v)
	case n.kind == "record":
		return v, n.readPlainFields(v)
	case n.kind == "array", n.kind == "map":
		return v, convertItems(v, n.parts[0].readPlain)
	case isText && isLogicalBytes(n):
		return n.readPlainText(text)
	}
	if number, ok := v.(json.Number); ok {
		return v, n.checkWhole(number.String())
	}
	return v, nil
}

func (n *node) readPlainFields(v any) (err error) {
	object, _ := v.(map[string]any)
	for i, field := range n.Fields {
		for _, key := range append([]string{field.Name}, field.Aliases...) {
			value, present := object[key]
			if !present {
				continue
			}
			object[key], err = n.parts[i].readPlain(value)
			if err != nil {
				return inside(key, err)
			}
		}
	}
	return nil
}

// readPlainUnion names the branch that it chose, so that the library cannot choose another.
func (n *node) readPlainUnion(v any) (any, error) {
	branch, value := n.namedBranch(v)
	if branch == nil {
		branch = n.plainBranch(v)
		value = v
	}
	if branch == nil {
		return nil, &event.ValidationError{Rule: "type", Message: "fits no branch of its Avro union"}
	}
	if branch.kind == "null" {
		return value, nil
	}
	value, err := branch.readPlain(value)
	return map[string]any{branch.name: value}, err
}

// plainBranch returns the first branch that takes v, or nil. For a whole number it prefers one that keeps it.
func (n *node) plainBranch(v any) *node {
	first := n.firstPart(func(b *node) bool { return b.accepts(v, true) })
	number, isNumber := v.(json.Number)
	if !isNumber {
		return first
	}
	keeps := func(b *node) bool { return b.acceptsNumber(number) && b.checkWhole(number.String()) == nil }
	return cmp.Or(n.firstPart(keeps), first)
}

// namedBranch returns the branch and the value of a union in Avro's form, or nil.
func (n *node) namedBranch(v any) (*node, any) {
	if object, _ := v.(map[string]any); len(object) != 1 {
		return nil, nil
	}
	name, value := untag(v)
	return n.firstPart(func(b *node) bool {
		return (name == b.name || name == shortName(b.name) || name == b.kind+"."+b.logical) && b.accepts(value, false)
	}), value
}

// accepts reports whether v is the kind of JSON value that n takes. With deep, it also looks at a record's fields.
func (n *node) accepts(v any, deep bool) bool {
	if n.kind == "union" {
		named, _ := n.namedBranch(v)
		return named != nil || n.firstPart(func(b *node) bool { return b.accepts(v, false) }) != nil
	}
	switch v := v.(type) {
	case bool:
		return n.kind == "boolean"
	case json.Number:
		return n.acceptsNumber(v)
	case string:
		return n.acceptsText(v)
	case []any:
		return n.kind == "array"
	case map[string]any:
		return n.kind == "map" || n.kind == "record" && (!deep || n.acceptsFields(v))
	}
	return n.kind == "null"
}

func (n *node) acceptsNumber(number json.Number) bool {
	whole, err := number.Int64()
	switch n.kind {
	case "int":
		return err == nil && whole == int64(int32(whole))
	case "long":
		return err == nil
	}
	return n.kind == "float" || n.kind == "double" || isDecimal(n)
}

func (n *node) acceptsText(text string) bool {
	switch {
	case isLogicalBytes(n):
		_, err := n.readPlainText(text)
		return err == nil
	case n.kind == "enum":
		return slices.Contains(n.Symbols, text)
	case n.kind == "fixed":
		return utf8.RuneCountInString(text) == n.Size
	case n.kind == "float", n.kind == "double":
		return text == "NaN" || text == "Infinity" || text == "-Infinity"
	}
	return n.kind == "string" || n.kind == "bytes"
}

func (n *node) acceptsFields(object map[string]any) bool {
	for i, field := range n.Fields {
		value, present := object[field.Name]
		if present && !n.parts[i].accepts(value, false) {
			return false
		}
		if !present && !field.HasDefault && len(field.Aliases) == 0 && n.parts[i].kind != "union" {
			return false
		}
	}
	return true
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// readPlainText reads a string that stands for a logical type over bytes.
func (n *node) readPlainText(text string) (any, error) {
	switch {
	case isDecimal(n) && jsonNumber.MatchString(text):
		return json.Number(text), nil
	case n.logical == "uuid" && format.UUID(text):
		id, err := uuid.Parse(text)
		return bytesAsText(id[:]), err
	case isBinary(text):
		return text, nil
	}
	return nil, &event.ValidationError{Rule: "format", Message: "must be a valid " + n.logical}
}

// isBinary reports whether a string is clearly Avro's form of bytes, and no sender's spelling of a value.
func isBinary(text string) bool {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return true
	}
	return strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) && !strings.ContainsAny(text, "0123456789")
}

func bytesAsText(data []byte) string {
	var text strings.Builder
	for _, b := range data {
		text.WriteRune(rune(b))
	}
	return text.String()
}
