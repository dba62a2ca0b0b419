package protobuf

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// JSON returns the view of a message that keys and filters look into. It is
// Protobuf's JSON with the schema's own field names, with zero values, and with
// 64-bit integers as numbers, so that a filter can compare them.
func (p *Payload[M]) JSON(v *M) ([]byte, error) {
	w := viewer{types: p.types()}
	w.message((*v).ProtoReflect())
	return w.Bytes(), nil
}

// Find returns the string or integer that the JSON view has at a path of
// fields, without making the view. For anything else it returns "".
func (*Payload[M]) Find(v *M, path []string) string {
	m := (*v).ProtoReflect()
	for i, name := range path {
		field := m.Descriptor().Fields().ByTextName(name)
		if field == nil || field.Cardinality() == protoreflect.Repeated || !m.Has(field) {
			break
		}
		if field.Message() != nil {
			// Some of these have a JSON form of their own.
			m = m.Get(field).Message()
			if field.Message().ParentFile().Package() == "google.protobuf" {
				break
			}
			continue
		}
		switch value := m.Get(field); field.Kind() {
		case protoreflect.EnumKind, protoreflect.BytesKind, protoreflect.FloatKind, protoreflect.DoubleKind:
		default:
			if text := value.String(); i == len(path)-1 && utf8.ValidString(text) {
				return text
			}
		}
		break
	}
	return ""
}

type viewer struct {
	jx.Encoder
	types types
}

func (w *viewer) message(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	switch file := m.Descriptor().ParentFile(); {
	case file.Path() == "google/protobuf/wrappers.proto":
		w.value(fields.Get(0), m.Get(fields.Get(0)))
		return
	case file.Package() == "google.protobuf":
		// One with no JSON form, such as an Any of an unknown type, is shown by its fields.
		var compact bytes.Buffer
		text, err := protojson.MarshalOptions{UseProtoNames: true, Resolver: w.types}.Marshal(m.Interface())
		if err == nil && json.Compact(&compact, text) == nil {
			w.Raw(compact.Bytes())
			return
		}
	}
	w.ObjStart()
	for i := range fields.Len() {
		if field := fields.Get(i); m.Has(field) || !field.HasPresence() {
			w.FieldStart(field.TextName())
			w.field(field, m.Get(field))
		}
	}
	w.ObjEnd()
}

func (w *viewer) field(field protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch {
	case field.IsList():
		w.ArrStart()
		for i := range v.List().Len() {
			w.value(field, v.List().Get(i))
		}
		w.ArrEnd()
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range v.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		w.ObjStart()
		for _, key := range keys {
			w.FieldStart(key.String())
			w.value(field.MapValue(), v.Map().Get(key))
		}
		w.ObjEnd()
	default:
		w.value(field, v)
	}
}

func (w *viewer) value(field protoreflect.FieldDescriptor, v protoreflect.Value) {
	switch x := v.Interface().(type) {
	case protoreflect.Message:
		w.message(x)
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(x); known != nil {
			w.Str(string(known.Name()))
		} else {
			w.Int32(int32(x))
		}
	case string:
		w.Str(strings.ToValidUTF8(x, "\uFFFD"))
	case []byte:
		w.Base64(append([]byte{}, x...))
	case float32:
		w.float(float64(x), 32)
	case float64:
		w.float(x, 64)
	default:
		w.RawStr(v.String())
	}
}

func (w *viewer) float(x float64, bits int) {
	switch {
	case math.IsNaN(x):
		w.Str("NaN")
	case math.IsInf(x, 1):
		w.Str("Infinity")
	case math.IsInf(x, -1):
		w.Str("-Infinity")
	case bits == 32:
		w.Float32(float32(x))
	default:
		w.Float64(x)
	}
}
