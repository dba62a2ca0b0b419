package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"unicode/utf16"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"
	goccy "github.com/goccy/go-json"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/bench/codec/payloads"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// A shape is one schema, with each library's way to decode and encode it.
type shape struct {
	name   string
	schema func() (*jsonschema.Schema, error)
	// texts returns different payloads of about a size, with keys in the schema's order.
	texts func(size int) [][]byte
	// decoders returns evgen, sonic, goccy, and encoding/json with jsonschema.
	decoders func(texts [][]byte, schema *jsonschema.Schema) []func()
	// encoders returns evgen, sonic and goccy, each writing into a buffer that it reuses.
	encoders func(texts [][]byte) []func()
}

var shapes = []shape{
	ownShape[payloads.Order]("order", newOrder),
	ownShape[payloads.Ticket]("flat", newTicket),
	ownShape[payloads.Push]("nested", newPush),
	ownShape[payloads.Session]("unions", newSession),
	ownShape[payloads.Track]("numbers", newTrack),
	ownShape[payloads.Thread]("text", newThread),
	escaped(ownShape[payloads.Thread]("escaped", newThread)),
}

type generated[T any] interface {
	*T
	DecodeJSON(*codec.Decoder)
	EncodeJSON(*codec.Encoder)
}

// ownShape is for a schema of payloads.asyncapi.yaml.
func ownShape[T any, P generated[T], Plain any](name string, build func(*rand.Rand, int) Plain) shape {
	return newShape[Plain](name,
		codec.New(func(v *T, d *codec.Decoder) { P(v).DecodeJSON(d) }, func(v *T, e *codec.Encoder) { P(v).EncodeJSON(e) }),
		func() (*jsonschema.Schema, error) { return compile(document, reference(reflect.TypeFor[T]().Name())) },
		func(r *rand.Rand, n int) []byte { return must.Get(json.Marshal(build(r, n))) })
}

// newShape takes a function that makes a payload which grows with n.
func newShape[Plain, T any](name string, ours codec.Codec[T], schema func() (*jsonschema.Schema, error), payload func(r *rand.Rand, n int) []byte) shape {
	s := shape{name: name, schema: schema}
	s.texts = func(size int) (texts [][]byte) {
		for seed := range *variety {
			text := func(n int) []byte { return payload(rand.New(rand.NewPCG(seed, 0)), n+1) }
			most := 1
			for len(text(most)) < size {
				most *= 2
			}
			texts = append(texts, text(sort.Search(most, func(n int) bool { return len(text(n)) >= size*9/10 })))
		}
		return texts
	}
	s.decoders = func(texts [][]byte, schema *jsonschema.Schema) []func() {
		var typed T
		var plain, zero Plain
		for _, text := range texts { // a decoder that drops something must not be timed
			var want, got Plain
			must.Do(ours.Decode(text, &typed), json.Unmarshal(text, &want), json.Unmarshal(must.Get(ours.Append(nil, &typed)), &got))
			if !reflect.DeepEqual(got, want) {
				log.Fatalf("%s does not survive a round trip", text)
			}
		}
		return []func(){
			each(texts, func(text []byte) error { return ours.Decode(text, &typed) }),
			each(texts, func(text []byte) error { plain = zero; return sonic.Unmarshal(text, &plain) }),
			each(texts, func(text []byte) error { plain = zero; return goccy.Unmarshal(text, &plain) }),
			each(texts, func(text []byte) error {
				var tree any
				must.Do(json.Unmarshal(text, &tree), schema.Validate(tree))
				plain = zero
				return json.Unmarshal(text, &plain)
			}),
		}
	}
	s.encoders = func(texts [][]byte) []func() {
		typed := make([]*T, len(texts))
		plain := make([]*Plain, len(texts))
		for i, text := range texts {
			typed[i] = new(T)
			plain[i] = new(Plain)
			must.Do(ours.Decode(text, typed[i]), json.Unmarshal(text, plain[i]))
		}
		var buffer []byte
		var stream bytes.Buffer
		writer := goccy.NewEncoder(&stream)
		writer.SetEscapeHTML(false)
		return []func(){
			each(typed, func(v *T) (err error) { buffer, err = ours.Append(buffer[:0], v); return err }),
			each(plain, func(v *Plain) error { buffer = buffer[:0]; return encoder.EncodeInto(&buffer, v, 0) }),
			each(plain, func(v *Plain) error { stream.Reset(); return writer.Encode(v) }),
		}
	}
	return s
}

func each[T any](inputs []T, run func(T) error) func() {
	return func() {
		for _, input := range inputs {
			if err := run(input); err != nil {
				log.Fatal(err)
			}
		}
	}
}

// escaped spells all that is not ASCII as \u escapes, as Python does.
func escaped(s shape) shape {
	plain := s.texts
	s.texts = func(size int) [][]byte {
		texts := plain(size * 6 / 10)
		for i, text := range texts {
			texts[i] = nil
			for _, unit := range utf16.Encode([]rune(string(text))) {
				if unit < 0x80 {
					texts[i] = append(texts[i], byte(unit))
				} else {
					texts[i] = fmt.Appendf(texts[i], `\u%04x`, unit)
				}
			}
		}
		return texts
	}
	return s
}

// reversed writes the keys of every object in the opposite order, which puts the tag of a union last.
func reversed(text []byte) []byte {
	if text[0] != '{' && text[0] != '[' {
		return text
	}
	var parts [][]byte
	d := json.NewDecoder(bytes.NewReader(text))
	for must.Get(d.Token()); d.More(); {
		var key string
		if text[0] == '{' {
			key = fmt.Sprintf("%q:", must.Get(d.Token()))
		}
		var value json.RawMessage
		must.Do(d.Decode(&value))
		parts = append(parts, append([]byte(key), reversed(value)...))
	}
	if text[0] == '{' {
		slices.Reverse(parts)
	}
	return slices.Concat(text[:1], bytes.Join(parts, []byte(",")), text[len(text)-1:])
}
