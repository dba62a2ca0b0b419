package avro

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/event"
)

// layout is as much of a schema as it takes to find the strings in a binary
// value. The library does not check that they are UTF-8, or a uuid where it is asked for.
type layout struct {
	form form
	size int
	// parts are a record's fields, a union's branches, or what makes one item of an array or map.
	parts []*layout
	names []string
}

type form uint8

const (
	formFixed form = iota
	formVarint
	formBytes
	formString
	formUUID
	formRecord
	formUnion
	formBlocks
)

var layouts = map[string]layout{
	"null": {}, "boolean": {size: 1}, "float": {size: 4}, "double": {size: 8}, "fixed": {},
	"int": {form: formVarint}, "long": {form: formVarint}, "enum": {form: formVarint},
	"bytes": {form: formBytes}, "string": {form: formString}, "union": {form: formUnion},
	"record": {form: formRecord}, "array": {form: formBlocks}, "map": {form: formBlocks},
}

func layoutOf(n *node, made map[*node]*layout) *layout {
	if made[n] != nil {
		return made[n]
	}
	l := new(layouts[n.kind])
	made[n] = l
	switch {
	case n.kind == "fixed":
		l.size = n.Size
	case n.kind == "string" && n.logical == "uuid":
		l.form = formUUID
	case n.kind == "map":
		l.parts = []*layout{{form: formString}}
	}
	for _, part := range n.parts {
		l.parts = append(l.parts, layoutOf(part, made))
	}
	for _, field := range n.Fields {
		l.names = append(l.names, field.Name)
	}
	return l
}

func cutShort() *event.ValidationError {
	return &event.ValidationError{Rule: "syntax", Message: "is cut short"}
}

// check passes the value that data starts with.
func (l *layout) check(data []byte) (rest []byte, bad *event.ValidationError) {
	n := int64(l.size)
	switch l.form {
	case formFixed:
	case formRecord:
		return l.checkParts(data)
	default:
		var size int
		n, size = binary.Varint(data)
		if size <= 0 {
			return nil, cutShort()
		}
		data = data[size:]
	}
	switch {
	case l.form == formVarint:
		return data, nil
	case l.form == formBlocks:
		return l.checkBlocks(n, data)
	case l.form == formUnion && uint64(n) < uint64(len(l.parts)):
		return l.parts[n].check(data)
	case l.form == formUnion || uint64(n) > uint64(len(data)):
		return nil, cutShort()
	case l.form == formString && !utf8.Valid(data[:n]):
		return nil, &event.ValidationError{Rule: "type", Message: "is not valid UTF-8"}
	case l.form == formUUID && !format.UUID(string(data[:n])):
		return nil, &event.ValidationError{Rule: "format", Message: "must be a valid uuid"}
	}
	return data[n:], nil
}

func (l *layout) checkParts(data []byte) (rest []byte, bad *event.ValidationError) {
	for i, part := range l.parts {
		data, bad = part.check(data)
		if bad != nil {
			if l.form == formRecord {
				bad.Pointer = "/" + l.names[i] + bad.Pointer
			}
			return nil, bad
		}
	}
	return data, nil
}

// checkBlocks passes the rest of an array or map whose first block has n items.
func (l *layout) checkBlocks(n int64, data []byte) (rest []byte, bad *event.ValidationError) {
	for n != 0 {
		var size int
		if n < 0 { // the block's size follows
			_, size = binary.Varint(data)
			n = -n
			data = data[max(size, 0):]
		}
		for before := -1; n > 0 && len(data) != before; n-- { // items of no bytes are all alike
			before = len(data)
			data, bad = l.checkParts(data)
			if bad != nil {
				return nil, bad
			}
		}
		n, size = binary.Varint(data)
		if size <= 0 {
			return nil, cutShort()
		}
		data = data[size:]
	}
	return data, nil
}
