//go:build ogen

package main

import (
	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/bench/codec/ogen"
)

// ogenCodecs has ogen's code for each message of payloads.asyncapi.yaml.
var ogenCodecs = map[string]peerCodec{
	"order":   ogenCodec[ogen.Order](),
	"flat":    ogenCodec[ogen.Ticket](),
	"nested":  ogenCodec[ogen.Push](),
	"unions":  ogenCodec[ogen.Session](),
	"numbers": ogenCodec[ogen.Track](),
	"text":    ogenCodec[ogen.Thread](),
}

func ogenCodec[T any, P ogenType[T]]() peerCodec {
	return peerCodec{ogenDecoder[T, P], ogenEncoder[T, P]}
}

// ogenType is a pointer to a type that ogen has generated.
type ogenType[T any] interface {
	*T
	Decode(*jx.Decoder) error
	Encode(*jx.Encoder)
	Validate() error
}

func ogenDecoder[T any, P ogenType[T]](texts [][]byte) func() {
	var v, zero T
	var d jx.Decoder
	return each(texts, func(text []byte) error {
		v = zero
		d.ResetBytes(text)
		if err := P(&v).Decode(&d); err != nil {
			return err
		}
		return P(&v).Validate()
	})
}

func ogenEncoder[T any, P ogenType[T]](texts [][]byte) func() {
	var e jx.Encoder
	return each(decoded[T](texts), func(v *T) error {
		if err := P(v).Validate(); err != nil {
			return err
		}
		e.Reset()
		P(v).Encode(&e)
		return nil
	})
}
