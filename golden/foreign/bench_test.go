package foreign_test

import (
	"math/big"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"

	avroshop "github.com/evgen-dev/evgen/golden/cases/avro"
	protoshop "github.com/evgen-dev/evgen/golden/cases/protobuf"
	"github.com/evgen-dev/evgen/runtime/codec"
)

func run(b *testing.B, name string, f func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			check(f())
		}
	})
}

// compiled times a codec, and returns the value's bytes.
func compiled[T any](b *testing.B, c codec.Codec[T], v T) []byte {
	data, buffer, into := must(c.Append(nil, &v)), make([]byte, 0, 1024), new(T)
	run(b, "encode/evgen", func() error { _, err := c.Append(buffer, &v); return err })
	run(b, "decode/evgen", func() error { return c.Decode(data, into) })
	return data
}

// avroLibraries times twmb/avro on a T, and goavro on its own form.
func avroLibraries[T any](b *testing.B, schema string, data []byte, opts ...avro.Opt) {
	bare, linkedIn, buffer := avro.MustParse(schema), must(goavro.NewCodec(schema)), make([]byte, 0, 1024)
	v, into := new(T), new(T)
	must(bare.Decode(data, v, opts...))
	native, _, err := linkedIn.NativeFromBinary(data)
	check(err)
	run(b, "encode/twmb", func() error { _, err := bare.AppendEncode(buffer, v); return err })
	run(b, "decode/twmb", func() error { *into = *new(T); _, err := bare.Decode(data, into, opts...); return err })
	run(b, "encode/goavro", func() error { _, err := linkedIn.BinaryFromNative(buffer, native); return err })
	run(b, "decode/goavro", func() error { _, _, err := linkedIn.NativeFromBinary(data); return err })
}

func BenchmarkAvro(b *testing.B) {
	avroLibraries[avroshop.Order](b, avroSchema(avroshop.MessageOrderPlaced), compiled(b, avroshop.MessageOrderPlaced.Payload, avroOrder))
}

// The libraries have no typed form of such a union, so they work on maps.
func BenchmarkAvroUnion(b *testing.B) {
	earlier := avroshop.ShopAudit{ID: "a-1", Value: avroshop.ShopAuditValue{Long: new(int64(1000))}, At: &noon}
	audit := avroshop.ShopAudit{ID: "a-2", Value: avroshop.ShopAuditValue{Line: &avroOrder.Lines[0]}, Amount: big.NewRat(5, 2), History: []avroshop.ShopAudit{earlier}}
	avroLibraries[any](b, avroSchema(avroshop.MessageAudited), compiled(b, avroshop.MessageAudited.Payload, audit), avro.TaggedUnions())
}

func BenchmarkProtobuf(b *testing.B) {
	data, buffer := compiled(b, protoshop.MessageOrderPlaced.Payload, protoOrder), make([]byte, 0, 1024)
	run(b, "encode/proto", func() error { _, err := proto.MarshalOptions{}.MarshalAppend(buffer, protoOrder); return err })
	run(b, "decode/proto", func() error { return proto.Unmarshal(data, new(protoshop.Order)) })
}

// BenchmarkKey compares reading a publish's key from the typed value with reading it from the JSON view.
func BenchmarkKey(b *testing.B) {
	a, p := avroshop.MessageOrderPlaced, protoshop.MessageOrderPlaced
	avroData, protoData := must(a.Encode(avroOrder)), must(p.Encode(protoOrder))
	run(b, "avro/typed", func() error { a.Find(&avroOrder, a.Spec.Key.Path); return nil })
	run(b, "avro/view", func() error { _, err := a.JSON(avroData); return err })
	run(b, "protobuf/typed", func() error { p.Find(&protoOrder, p.Spec.Key.Path); return nil })
	run(b, "protobuf/view", func() error { _, err := p.JSON(protoData); return err })
}
