package routing

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// payloadSchema describes the JSON that filters see of a message's payload. It is nil where they see none.
func payloadSchema(m *wire.Message) *spec.Schema {
	switch {
	case m.Form == spec.FormJSON:
		return m.Schema
	case m.Foreign == nil:
		return nil
	case m.Foreign.Avro != nil:
		return avroView(m.Foreign.Avro.Root, map[*avro.Type]*spec.Schema{})
	}
	return messageView(m.Foreign.Protobuf.Message, map[protoreflect.FullName]*spec.Schema{})
}

// exactFormat marks a number that no float64 holds, so that a filter may name it with all its digits.
const exactFormat = "decimal"

var avroTypes = map[string]spec.Types{
	"null": spec.TypeNull, "boolean": spec.TypeBoolean, "int": spec.TypeInteger, "long": spec.TypeInteger, "float": spec.TypeNumber,
	"double": spec.TypeNumber, "bytes": spec.TypeString, "string": spec.TypeString, "fixed": spec.TypeString, "enum": spec.TypeString,
	"array": spec.TypeArray, "map": spec.TypeObject, "record": spec.TypeObject,
}

func avroView(t *avro.Type, known map[*avro.Type]*spec.Schema) *spec.Schema {
	if known[t] != nil {
		return known[t]
	}
	s := &spec.Schema{Types: avroTypes[t.Kind]}
	known[t] = s
	if t.Logical == "decimal" || t.Logical == "big-decimal" {
		s.Types = spec.TypeNumber
		s.Format = exactFormat
	}
	for _, symbol := range t.Symbols {
		s.Enum = append(s.Enum, &source.Node{Kind: source.String, Text: symbol})
	}
	for _, f := range t.Fields {
		s.Properties = append(s.Properties, &spec.Property{Name: f.Name, Schema: avroView(f.Type, known)})
	}
	for _, b := range t.Branches {
		s.AnyOf = append(s.AnyOf, avroView(b, known))
	}
	switch t.Kind {
	case "array":
		s.Items = avroView(t.Element, known)
	case "map":
		s.AdditionalProperties = avroView(t.Element, known)
	}
	return s
}

func messageView(m protoreflect.MessageDescriptor, known map[protoreflect.FullName]*spec.Schema) *spec.Schema {
	if known[m.FullName()] != nil {
		return known[m.FullName()]
	}
	s := new(spec.Schema)
	known[m.FullName()] = s
	if m.ParentFile().Package() == "google.protobuf" {
		return s // each has a JSON form of its own
	}
	s.Types = spec.TypeObject
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		var view *spec.Schema
		switch {
		case f.IsMap():
			view = &spec.Schema{Types: spec.TypeObject, AdditionalProperties: valueView(f.MapValue(), known)}
		case f.IsList():
			view = &spec.Schema{Types: spec.TypeArray, Items: valueView(f, known)}
		default:
			view = valueView(f, known)
		}
		s.Properties = append(s.Properties, &spec.Property{Name: f.TextName(), Schema: view})
	}
	return s
}

func valueView(f protoreflect.FieldDescriptor, known map[protoreflect.FullName]*spec.Schema) *spec.Schema {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return messageView(f.Message(), known)
	case protoreflect.BoolKind:
		return &spec.Schema{Types: spec.TypeBoolean}
	case protoreflect.StringKind, protoreflect.BytesKind:
		return &spec.Schema{Types: spec.TypeString}
	case protoreflect.EnumKind:
		s := &spec.Schema{Types: spec.TypeString}
		for i := range f.Enum().Values().Len() {
			s.Enum = append(s.Enum, &source.Node{Kind: source.String, Text: string(f.Enum().Values().Get(i).Name())})
		}
		return s
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return &spec.Schema{Types: spec.TypeNumber}
	}
	return &spec.Schema{Types: spec.TypeNumber, Format: exactFormat}
}
