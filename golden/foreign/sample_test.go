package foreign_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/avro"
)

const sampleDepth = 4

// appendAvro writes a value of t by the specification, with no library. A map
// has one entry at most, so that the value has only this encoding.
func appendAvro(out []byte, t *avro.Type, r *rand.Rand, depth int) []byte {
	long := func(n int) { out = binary.AppendVarint(out, int64(n)) }
	text := func(s string) {
		long(len(s))
		out = append(out, s...)
	}
	switch t.Kind {
	case "boolean":
		out = append(out, byte(r.IntN(2)))
	case "int", "long":
		long(r.IntN(100_000))
	case "float":
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(r.Float32()))
	case "double":
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(r.NormFloat64()))
	case "bytes":
		text("\x05")
	case "string":
		text("01234567-89ab-4def-8123-456789abcdef")
	case "fixed":
		out = append(append(out, make([]byte, t.Size-1)...), byte(r.IntN(10)))
	case "enum":
		long(r.IntN(len(t.Symbols)))
	case "record":
		for _, f := range t.Fields {
			out = appendAvro(out, f.Type, r, depth+1)
		}
	case "union":
		branch := slices.IndexFunc(t.Branches, func(b *avro.Type) bool { return b.Kind == "null" })
		if branch < 0 || depth < sampleDepth {
			branch = r.IntN(len(t.Branches))
		}
		long(branch)
		out = appendAvro(out, t.Branches[branch], r, depth)
	case "array", "map":
		if depth < sampleDepth && r.IntN(4) > 0 {
			if long(1); t.Kind == "map" {
				text("string")
			}
			out = appendAvro(out, t.Element, r, depth+1)
		}
		long(0)
	}
	return out
}

// fill sets most fields of m.
func fill(m protoreflect.Message, r *rand.Rand, depth int) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch f := fields.Get(i); {
		case f.Cardinality() != protoreflect.Required && (depth >= sampleDepth || r.IntN(4) == 0):
		case f.IsMap():
			entries := m.Mutable(f).Map()
			entries.Set(sample(f.MapKey(), f.MapKey().Default(), r, depth).MapKey(), sample(f.MapValue(), entries.NewValue(), r, depth))
		case f.IsList():
			list := m.Mutable(f).List()
			list.Append(sample(f, list.NewElement(), r, depth))
		default:
			m.Set(f, sample(f, m.NewField(f), r, depth))
		}
	}
}

func sample(f protoreflect.FieldDescriptor, zero protoreflect.Value, r *rand.Rand, depth int) protoreflect.Value {
	switch zero := zero.Interface().(type) {
	case protoreflect.Message:
		fill(zero, r, depth+1)
		return protoreflect.ValueOf(zero)
	case protoreflect.EnumNumber:
		return protoreflect.ValueOf(f.Enum().Values().Get(r.IntN(f.Enum().Values().Len())).Number())
	}
	n := r.IntN(1000)
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.BoolKind: n%2 == 0, protoreflect.StringKind: "é", protoreflect.BytesKind: []byte{0xff},
		protoreflect.FloatKind: r.Float32(), protoreflect.DoubleKind: r.Float64(),
		protoreflect.Int32Kind: int32(n), protoreflect.Sint32Kind: int32(-n), protoreflect.Sfixed32Kind: int32(-n),
		protoreflect.Int64Kind: int64(n), protoreflect.Sint64Kind: int64(-n), protoreflect.Sfixed64Kind: int64(-n),
		protoreflect.Uint32Kind: uint32(n), protoreflect.Fixed32Kind: uint32(n), protoreflect.Uint64Kind: r.Uint64(), protoreflect.Fixed64Kind: r.Uint64(),
	}[f.Kind()])
}
