package model

import (
	"slices"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/internal/jsontext"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Location is a parsed runtime expression, such as $message.payload#/orderId.
// The zero value is nowhere.
type Location struct {
	In Part
	// Path holds the unescaped tokens of the JSON pointer.
	Path []string
}

// Part is a part of a message.
type Part string

// The parts that an expression can point into.
const (
	InHeader  Part = "header"
	InPayload Part = "payload"
)

// Read returns the text at l in a message of m, or "" if there is none.
func (l Location) Read(m Message, headers provider.Headers, payload []byte) string {
	var json []byte
	path := l.Path
	switch {
	case l.In == InPayload:
		json, _ = m.JSON(payload) // a payload that cannot be read has nothing at l
	case l.In == InHeader && len(path) > 0:
		value, _ := headers.Get(path[0])
		if len(path) == 1 {
			return value
		}
		json = []byte(value)
		path = path[1:]
	default:
		return ""
	}
	raw, _ := codec.Find(json, path)
	value, _ := jsontext.Of(raw)
	return value
}

// SetMember returns a copy of a JSON object with raw at path, or false where
// the path leads through something other than objects.
func SetMember(object []byte, path []string, raw []byte) ([]byte, bool) {
	if len(path) == 0 {
		return raw, true
	}
	if len(object) == 0 {
		object = []byte("{}")
	}
	var e jx.Encoder
	e.ObjStart()
	var child []byte
	err := jx.DecodeBytes(object).Obj(func(d *jx.Decoder, key string) error {
		value, err := d.Raw()
		if key == path[0] {
			child = slices.Clone(value)
		} else {
			e.FieldStart(key)
			e.Raw(value)
		}
		return err
	})
	child, ok := SetMember(child, path[1:], raw)
	e.FieldStart(path[0])
	e.Raw(child)
	e.ObjEnd()
	return e.Bytes(), ok && err == nil
}
