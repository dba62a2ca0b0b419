package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

// The functions here write a JSON text in another way, as other senders would.

func respell(texts [][]byte, spell func([]byte) []byte) (respelled [][]byte) {
	for _, text := range texts {
		respelled = append(respelled, spell(text))
	}
	return respelled
}

// escaped spells all that is not ASCII as \u escapes, as Python does.
func escaped(text []byte) (out []byte) {
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < 0x80 {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// spaced puts a space after each comma and colon, as Python does.
func spaced(text []byte) []byte { return layout{comma: ", ", colon: ": "}.write(text) }

// reversed writes the keys of every object in the opposite order, which puts the tag of a union last.
func reversed(text []byte) []byte { return layout{comma: ",", colon: ":", reverse: true}.write(text) }

type layout struct {
	comma, colon string
	reverse      bool
}

func (l layout) write(text []byte) []byte {
	if text[0] != '{' && text[0] != '[' {
		return text
	}
	var parts [][]byte
	d := json.NewDecoder(bytes.NewReader(text))
	for must.Get(d.Token()); d.More(); {
		var key string
		if text[0] == '{' {
			key = fmt.Sprintf("%q%s", must.Get(d.Token()), l.colon)
		}
		var value json.RawMessage
		must.Do(d.Decode(&value))
		parts = append(parts, append([]byte(key), l.write(value)...))
	}
	if text[0] == '{' && l.reverse {
		slices.Reverse(parts)
	}
	return slices.Concat(text[:1], bytes.Join(parts, []byte(l.comma)), text[len(text)-1:])
}
