package site

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// notation is what Avro or Protobuf says of a type that JSON Schema has no keyword for.
type notation struct {
	kind  string
	rules rules
}

// translator turns Avro and Protobuf types into schemas that tables can show. They validate nothing.
type translator struct {
	notation map[*spec.Schema]notation
	// Each Avro payload is compiled apart. Its named types are shared with the others', unless a definition differs.
	avroTypes       map[string]*spec.Schema
	avroDefinitions map[string]string
	protobufTypes   map[protoreflect.Descriptor]*spec.Schema
}

func newTranslator(c *catalog) *translator {
	return &translator{
		notation: c.notation, avroTypes: map[string]*spec.Schema{}, avroDefinitions: map[string]string{},
		protobufTypes: map[protoreflect.Descriptor]*spec.Schema{},
	}
}

func (t *translator) payload(p *foreign.Payload) *spec.Schema {
	switch {
	case p == nil:
		return nil
	case p.Protobuf != nil:
		return t.protobufMessage(p.Protobuf.Message)
	case p.Avro == nil:
		return p.JSONSchema
	}
	definitions := map[string]string{}
	defineAvro(p.Avro.Root, definitions)
	for name, definition := range definitions {
		if known, ok := t.avroDefinitions[name]; ok && known != definition {
			return t.avro(p.Avro.Root, map[string]*spec.Schema{})
		}
	}
	for name, definition := range definitions {
		t.avroDefinitions[name] = definition
	}
	return t.avro(p.Avro.Root, t.avroTypes)
}

// defineAvro returns a text that stands for a type, and records that of each named type within it.
func defineAvro(a *avro.Type, definitions map[string]string) string {
	if a == nil {
		return ""
	}
	if _, known := definitions[a.Name]; known {
		return a.Name
	}
	if a.Name != "" {
		definitions[a.Name] = ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s %q %q %d (%s)", a.Kind, a.Logical, a.Doc, a.Symbols, a.Size, defineAvro(a.Element, definitions))
	for _, branch := range a.Branches {
		fmt.Fprintf(&text, " (%s)", defineAvro(branch, definitions))
	}
	for _, f := range a.Fields {
		fmt.Fprintf(&text, " %s %q %t (%s)", f.Name, f.Doc, f.HasDefault, defineAvro(f.Type, definitions))
	}
	if a.Name == "" {
		return text.String()
	}
	definitions[a.Name] = text.String()
	return a.Name
}

func (t *translator) avro(a *avro.Type, named map[string]*spec.Schema) *spec.Schema {
	if known := named[a.Name]; known != nil {
		return known
	}
	s := &spec.Schema{Name: a.Name[strings.LastIndexByte(a.Name, '.')+1:], Description: a.Doc, Format: a.Logical, Enum: stringNodes(a.Symbols)}
	own := notation{kind: a.Kind}
	if a.Name != "" {
		named[a.Name] = s
	}
	if a.Name != s.Name {
		own.rules.add("full name", a.Name)
	}
	switch a.Kind {
	case "null":
		s.Types = spec.TypeNull
	case "array":
		s.Items = t.avro(a.Element, named)
	case "map":
		s.AdditionalProperties = t.avro(a.Element, named)
	case "fixed":
		own.rules.add("exactly " + count(a.Size, "byte"))
	}
	for _, branch := range a.Branches {
		s.OneOf = append(s.OneOf, t.avro(branch, named))
	}
	if a.Nullable() != nil {
		own.kind = ""
	}
	for _, f := range a.Fields {
		s.Properties = append(s.Properties, &spec.Property{Name: f.Name, Description: f.Doc, Schema: t.avro(f.Type, named)})
		if !f.HasDefault {
			s.Required = append(s.Required, f.Name)
		}
	}
	t.notation[s] = own
	return s
}

func (t *translator) protobufMessage(m protoreflect.MessageDescriptor) *spec.Schema {
	if known := t.protobufTypes[m]; known != nil {
		return known
	}
	if m.ParentFile().Package() == "google.protobuf" {
		return t.protobufScalar(string(m.FullName()))
	}
	s := t.protobufNamed(m, "message")
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		field := &spec.Schema{AllOf: []*spec.Schema{t.protobufField(f)}}
		var own rules
		own.add("field " + strconv.Itoa(int(f.Number())))
		if group := f.ContainingOneof(); group != nil && !group.IsSynthetic() {
			own.add("excludes the other fields of the oneof", string(group.Name()))
		}
		t.notation[field] = notation{rules: own}
		s.Properties = append(s.Properties, &spec.Property{Name: string(f.Name()), Description: comment(f), Schema: field})
		if f.Cardinality() == protoreflect.Required {
			s.Required = append(s.Required, string(f.Name()))
		}
	}
	return s
}

func (t *translator) protobufField(f protoreflect.FieldDescriptor) *spec.Schema {
	var s *spec.Schema
	switch {
	case f.IsMap():
		s = t.protobufScalar("map from " + f.MapKey().Kind().String())
		s.AdditionalProperties = t.protobufField(f.MapValue())
	case f.Message() != nil:
		s = t.protobufMessage(f.Message())
	case f.Enum() != nil:
		s = t.protobufEnum(f.Enum())
	default:
		s = t.protobufScalar(f.Kind().String())
	}
	if f.IsList() {
		return &spec.Schema{Items: s}
	}
	return s
}

func (t *translator) protobufEnum(e protoreflect.EnumDescriptor) *spec.Schema {
	if known := t.protobufTypes[e]; known != nil {
		return known
	}
	s := t.protobufNamed(e, "enum")
	var values []string
	for i := range e.Values().Len() {
		v := e.Values().Get(i)
		values = append(values, fmt.Sprintf("%s = %d", v.Name(), v.Number()))
	}
	t.notation[s] = notation{kind: "enum", rules: rules{{Words: "one of", Values: values}}}
	return s
}

func (t *translator) protobufNamed(d protoreflect.Descriptor, kind string) *spec.Schema {
	name := strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
	s := &spec.Schema{Name: name, Description: comment(d)}
	t.protobufTypes[d] = s
	t.notation[s] = notation{kind: kind}
	return s
}

func (t *translator) protobufScalar(kind string) *spec.Schema {
	s := &spec.Schema{}
	t.notation[s] = notation{kind: kind}
	return s
}

func comment(d protoreflect.Descriptor) string {
	at := d.ParentFile().SourceLocations().ByDescriptor(d)
	return strings.TrimSpace(at.LeadingComments + at.TrailingComments)
}

func stringNodes(texts []string) []*source.Node {
	var nodes []*source.Node
	for _, text := range texts {
		nodes = append(nodes, &source.Node{Kind: source.String, Text: text})
	}
	return nodes
}
