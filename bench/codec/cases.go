package main

import (
	"bytes"
	"encoding/json"
	"log"
	"math/rand/v2"
	"reflect"
	"sort"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"
	goccy "github.com/goccy/go-json"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/bench/codec/payloads"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec"
)

type library string

const (
	byEvgen      library = "evgen"
	bySonic      library = "sonic"
	byGoccy      library = "goccy"
	byOgen       library = "ogen"
	byJSONSchema library = "json+schema"
)

// libraries holds each library's way through the same payloads.
type libraries map[library]func()

// A shape is one schema, with each library's way to decode and encode it.
type shape struct {
	name string
	// texts returns different payloads of about a size, with keys in the schema's order.
	texts func(size int) [][]byte
	// Each decoder reuses one variable, and each encoder one buffer.
	decoders, encoders func(texts [][]byte) libraries
	// Here each library returns a new value or a new buffer, as the Catalog does. They are nil for a schema with no message.
	catalogDecoders, catalogEncoders func(texts [][]byte) libraries
}

var shapes = []shape{
	ownShape("order", payloads.MessageOrder.Payload, newOrder),
	ownShape("flat", payloads.MessageFlat.Payload, newTicket),
	ownShape("nested", payloads.MessageNested.Payload, newPush),
	ownShape("unions", payloads.MessageUnions.Payload, newSession),
	ownShape("numbers", payloads.MessageNumbers.Payload, newTrack),
	ownShape("text", payloads.MessageText.Payload, newThread),
	withEscapes(ownShape("text", payloads.MessageText.Payload, newThread)),
}

func withEscapes(s shape) shape {
	plain := s.texts
	s.name = "escaped"
	s.texts = func(size int) [][]byte { return respell(plain(size*6/10), escaped) }
	return s
}

// ownShape is for a message of payloads.asyncapi.yaml.
func ownShape[Plain, T any](name string, ours codec.Codec[T], build func(*rand.Rand, int) Plain) shape {
	s := newShape[Plain](name, ours,
		func() (*jsonschema.Schema, error) { return compile(document, reference(reflect.TypeFor[T]().Name())) },
		func(r *rand.Rand, n int) []byte { return must.Get(json.Marshal(build(r, n))) })
	if peer, ok := ogenCodecs[name]; ok {
		s.decoders = with(s.decoders, byOgen, peer.decoder)
		s.encoders = with(s.encoders, byOgen, peer.encoder)
	}
	message, _ := payloads.Catalog.Lookup(name)
	s.catalogDecoders = func(texts [][]byte) libraries { return catalogDecoders[Plain](message, texts) }
	s.catalogEncoders = func(texts [][]byte) libraries { return catalogEncoders[Plain](message, texts) }
	return s
}

// peerCodec returns one library's way through some payloads.
type peerCodec struct{ decoder, encoder func(texts [][]byte) func() }

// with adds one library to others.
func with(others func([][]byte) libraries, name library, one func([][]byte) func()) func([][]byte) libraries {
	return func(texts [][]byte) libraries {
		all := others(texts)
		all[name] = one(texts)
		return all
	}
}

// newShape takes a function that makes a payload which grows with n.
func newShape[Plain, T any](name string, ours codec.Codec[T], schema func() (*jsonschema.Schema, error), payload func(r *rand.Rand, n int) []byte) shape {
	s := shape{name: name}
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
	s.decoders = func(texts [][]byte) libraries { return decoders[Plain](ours, must.Get(schema()), texts) }
	s.encoders = func(texts [][]byte) libraries { return encoders[Plain](ours, texts) }
	return s
}

func decoders[Plain, T any](ours codec.Codec[T], schema *jsonschema.Schema, texts [][]byte) libraries {
	var typed T
	var plain, zero Plain
	for _, text := range texts { // a decoder that drops something must not be timed
		var want, got Plain
		must.Do(ours.Decode(text, &typed), json.Unmarshal(text, &want), json.Unmarshal(must.Get(ours.Append(nil, &typed)), &got))
		if !reflect.DeepEqual(got, want) {
			log.Fatalf("%s does not survive a round trip", text)
		}
	}
	return libraries{
		byEvgen: each(texts, func(text []byte) error { return ours.Decode(text, &typed) }),
		bySonic: each(texts, func(text []byte) error { plain = zero; return sonic.Unmarshal(text, &plain) }),
		byGoccy: each(texts, func(text []byte) error { plain = zero; return goccy.Unmarshal(text, &plain) }),
		byJSONSchema: each(texts, func(text []byte) error {
			var tree any
			must.Do(json.Unmarshal(text, &tree), schema.Validate(tree))
			plain = zero
			return json.Unmarshal(text, &plain)
		}),
	}
}

func encoders[Plain, T any](ours codec.Codec[T], texts [][]byte) libraries {
	plain := decoded[Plain](texts)
	typed := make([]*T, len(texts))
	for i, text := range texts {
		typed[i] = new(T)
		must.Do(ours.Decode(text, typed[i]))
	}
	var buffer []byte
	var stream bytes.Buffer
	writer := goccy.NewEncoder(&stream)
	writer.SetEscapeHTML(false)
	return libraries{
		byEvgen: each(typed, func(v *T) (err error) { buffer, err = ours.Append(buffer[:0], v); return err }),
		bySonic: each(plain, func(v *Plain) error { buffer = buffer[:0]; return encoder.EncodeInto(&buffer, v, 0) }),
		byGoccy: each(plain, func(v *Plain) error { stream.Reset(); return writer.Encode(v) }),
	}
}

func catalogDecoders[Plain any](message bus.Message, texts [][]byte) libraries {
	return libraries{
		byEvgen: each(texts, func(text []byte) error { return errorOf(message.Decode(text)) }),
		bySonic: each(texts, func(text []byte) error { return sonic.Unmarshal(text, new(Plain)) }),
		byGoccy: each(texts, func(text []byte) error { return goccy.Unmarshal(text, new(Plain)) }),
	}
}

func catalogEncoders[Plain any](message bus.Message, texts [][]byte) libraries {
	plain := decoded[Plain](texts)
	var values []any
	for _, text := range texts {
		values = append(values, must.Get(message.Decode(text)))
	}
	return libraries{
		byEvgen: each(values, func(v any) error { return errorOf(message.Encode(v)) }),
		bySonic: each(plain, func(v *Plain) error { return errorOf(sonic.Marshal(v)) }),
		byGoccy: each(plain, func(v *Plain) error { return errorOf(goccy.MarshalWithOption(v, goccy.DisableHTMLEscape())) }),
	}
}

func decoded[T any](texts [][]byte) (values []*T) {
	for _, text := range texts {
		v := new(T)
		must.Do(json.Unmarshal(text, v))
		values = append(values, v)
	}
	return values
}

func errorOf[T any](_ T, err error) error { return err }

func each[T any](inputs []T, run func(T) error) func() {
	return func() {
		for _, input := range inputs {
			if err := run(input); err != nil {
				log.Fatal(err)
			}
		}
	}
}
