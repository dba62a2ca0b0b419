// Package jsontext reads a JSON value as the text that a header, key or attribute would hold.
package jsontext

import (
	"bytes"

	"github.com/go-faster/jx"
)

// Of returns the content of a JSON string, or the JSON of any other value but null.
func Of(raw []byte) (string, bool) {
	raw = bytes.TrimSpace(raw)
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return "", false
	case raw[0] != '"':
		return string(raw), true
	case len(raw) > 1 && bytes.IndexByte(raw, '\\') < 0:
		return string(raw[1 : len(raw)-1]), true
	}
	s, err := jx.DecodeBytes(raw).Str()
	return s, err == nil
}
