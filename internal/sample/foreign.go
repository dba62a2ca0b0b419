package sample

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// int32Rules keep a number within what any integer type of Avro and Protobuf holds.
var int32Rules = rules{{Minimum: "0", Maximum: "2147483647"}}

func (d *drawer) list(depth int, element func() *source.Node) *source.Node {
	list := &source.Node{Kind: source.Array}
	for range d.length(depth) {
		list.Items = append(list.Items, element())
	}
	return list
}

// mapOf draws a map whose keys are a prefix and a number.
func (d *drawer) mapOf(depth int, prefix string, element func() *source.Node) *source.Node {
	var members []source.Member
	for i := range d.length(depth) {
		members = append(members, source.Member{Key: prefix + strconv.Itoa(i+1), Value: element()})
	}
	return source.NewObject(diag.Pos{}, members)
}

// avro draws the JSON view of an Avro value.
func (d *drawer) avro(name string, depth int, t *avro.Type) *source.Node {
	if d.exhausted(depth) {
		return null()
	}
	switch {
	case t.Logical == "uuid":
		return text(d.formatted("uuid"))
	case t.Logical == "decimal":
		return number(strconv.Itoa(d.choose(10)))
	case t.Logical == "date":
		return number(strconv.FormatInt(d.instant().Unix()/(24*3600), 10))
	case strings.HasSuffix(t.Logical, "timestamp-millis"):
		return number(strconv.FormatInt(d.instant().UnixMilli(), 10))
	case strings.HasSuffix(t.Logical, "timestamp-micros"):
		return number(strconv.FormatInt(d.instant().UnixMicro(), 10))
	}
	element := func() *source.Node { return d.avro(name, depth+1, t.Element) }
	switch t.Kind {
	case "boolean":
		return d.boolean()
	case "int":
		return d.quantity(name, int32Rules, true)
	case "long":
		return d.quantity(name, nil, true)
	case "float", "double":
		return d.quantity(name, nil, false)
	case "string", "bytes":
		return text(d.word(name))
	case "fixed":
		return text(strings.Repeat("x", min(t.Size, maxValues)))
	case "enum":
		if len(t.Symbols) > 0 {
			return text(pick(d, t.Symbols...))
		}
	case "array":
		return d.list(depth, element)
	case "map":
		return d.mapOf(depth, "key", element)
	case "union":
		others := slices.DeleteFunc(slices.Clone(t.Branches), func(b *avro.Type) bool { return b.Kind == "null" })
		if len(others) > 0 && (len(others) == len(t.Branches) || d.includes(depth)) {
			return d.avroBranch(name, depth, pick(d, others...))
		}
	case "record":
		var members []source.Member
		for _, f := range t.Fields {
			members = append(members, source.Member{Key: f.Name, Value: d.avro(f.Name, depth+1, f.Type)})
		}
		return source.NewObject(diag.Pos{}, members)
	}
	return null()
}

func (d *drawer) avroBranch(name string, depth int, t *avro.Type) *source.Node {
	value := d.avro(name, depth, t)
	if !d.avroJSON {
		return value
	}
	return source.NewObject(diag.Pos{}, []source.Member{{Key: t.Tag(), Value: value}})
}

// protobufMessage draws the JSON view of a Protobuf message.
func (d *drawer) protobufMessage(depth int, m protoreflect.MessageDescriptor) *source.Node {
	if d.exhausted(depth) {
		return null()
	}
	if m.ParentFile().Package() == "google.protobuf" {
		return d.wellKnown(depth, m)
	}
	var members []source.Member
	chosen := map[protoreflect.OneofDescriptor]protoreflect.FieldDescriptor{}
	for i := range m.Oneofs().Len() {
		fields := m.Oneofs().Get(i).Fields()
		chosen[m.Oneofs().Get(i)] = fields.Get(d.choose(fields.Len()))
	}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if oneof := f.ContainingOneof(); oneof != nil && chosen[oneof] != f {
			continue
		}
		if f.Cardinality() == protoreflect.Required || d.includes(depth) {
			members = append(members, source.Member{Key: f.TextName(), Value: d.protobufField(depth+1, f)})
		}
	}
	return source.NewObject(diag.Pos{}, members)
}

// wellKnown draws one of the messages that Protobuf writes in a JSON form of their own.
func (d *drawer) wellKnown(depth int, m protoreflect.MessageDescriptor) *source.Node {
	switch name := string(m.Name()); {
	case name == "Timestamp":
		return text(d.formatted("date-time"))
	case name == "Duration":
		return text(strconv.Itoa(1+d.choose(600)) + "s")
	case name == "Value" || name == "FieldMask":
		return text(d.word(""))
	case name == "ListValue":
		return &source.Node{Kind: source.Array}
	case strings.HasSuffix(name, "Value") && m.Fields().ByName("value") != nil:
		return d.protobufSingle(depth, m.Fields().ByName("value"))
	}
	return source.NewObject(diag.Pos{}, nil)
}

func (d *drawer) protobufField(depth int, f protoreflect.FieldDescriptor) *source.Node {
	switch {
	case f.IsMap() && f.MapKey().Kind() == protoreflect.BoolKind:
		return source.NewObject(diag.Pos{}, []source.Member{{Key: "true", Value: d.protobufSingle(depth, f.MapValue())}})
	case f.IsMap():
		prefix := ""
		if f.MapKey().Kind() == protoreflect.StringKind {
			prefix = "key"
		}
		return d.mapOf(depth, prefix, func() *source.Node { return d.protobufSingle(depth, f.MapValue()) })
	case f.IsList():
		return d.list(depth, func() *source.Node { return d.protobufSingle(depth, f) })
	}
	return d.protobufSingle(depth, f)
}

func (d *drawer) protobufSingle(depth int, f protoreflect.FieldDescriptor) *source.Node {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return d.protobufMessage(depth, f.Message())
	case protoreflect.EnumKind:
		values := f.Enum().Values()
		return text(string(values.Get(d.choose(values.Len())).Name()))
	case protoreflect.BoolKind:
		return d.boolean()
	case protoreflect.StringKind:
		return text(d.word(string(f.Name())))
	case protoreflect.BytesKind:
		return text(d.formatted("byte"))
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return d.quantity(string(f.Name()), nil, false)
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return d.quantity(string(f.Name()), nil, true)
	}
	return d.quantity(string(f.Name()), int32Rules, true)
}
