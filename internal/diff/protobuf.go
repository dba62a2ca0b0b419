package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/spec"
)

// protoDiff judges a message and the types that it uses by buf's WIRE rules, or by WIRE_JSON for a payload in JSON.
type protoDiff struct {
	scope
	flow    flow
	json    bool
	visited map[match[protoreflect.FullName]]bool
	// edited says that the source files differ.
	edited bool
}

func (s scope) protobuf(payloads match[*foreign.Payload], schemas match[*spec.ForeignSchema], f flow) {
	before := payloads.before.Protobuf.Message
	after := payloads.after.Protobuf.Message
	d := protoDiff{
		scope: s, flow: f, json: payloads.after.Encoding != foreign.Binary,
		visited: map[match[protoreflect.FullName]]bool{}, edited: !SameSource(schemas.before, schemas.after),
	}
	// Only a schema id puts the message's name on the wire.
	named := !s.delivery || payloads.before.Framing != nil && payloads.after.Framing != nil
	if named && before.FullName() != after.FullName() {
		s.add(Breaking, "payload", "payload: %s", s.changed("the Protobuf message", before.FullName(), after.FullName()))
		return
	}
	d.message(before, after)
	rules := validationRules(schemas.before)
	if d.edited && !slices.Equal(rules, validationRules(schemas.after)) && (!s.delivery || rules != nil) {
		s.add(Unknown, "payload", "payload: cannot tell what the change to the validation rules in its Protobuf options does")
	}
}

var validationRule = regexp.MustCompile(`\(\s*[\w.]*validate\.[^;]*`)

func validationRules(schema *spec.ForeignSchema) []string {
	rules := validationRule.FindAllString(schema.Text, -1)
	for _, path := range slices.Sorted(maps.Keys(schema.Imports)) {
		rules = append(rules, validationRule.FindAllString(schema.Imports[path], -1)...)
	}
	return rules
}

func (d protoDiff) note(impact Impact, about protoreflect.Descriptor, format string, args ...any) {
	d.add(impact, "payload", "payload %s: %s", about.FullName(), fmt.Sprintf(format, args...))
}

func (d protoDiff) firstVisit(before, after protoreflect.Descriptor) bool {
	pair := match[protoreflect.FullName]{before.FullName(), after.FullName()}
	visited := d.visited[pair]
	d.visited[pair] = true
	return !visited
}

// unknownTo judges a field or a value that readers do not know where data flows in the given direction.
func (d protoDiff) unknownTo(direction flow) (Impact, string) {
	const why = ", and Protobuf's JSON readers refuse what they do not know unless they are set to ignore it"
	switch {
	case !d.json || d.flow&direction == 0:
		return Compatible, ""
	case d.delivery:
		return Lossy, why // evgen's are
	}
	return Unknown, why
}

func (d protoDiff) message(before, after protoreflect.MessageDescriptor) {
	if !d.firstVisit(before, after) {
		return
	}
	for i := range before.Fields().Len() {
		old := before.Fields().Get(i)
		if moved := after.Fields().ByName(old.Name()); moved != nil && moved.Number() != old.Number() {
			d.note(Breaking, old, "%s", d.changed("the field's number", old.Number(), moved.Number()))
		} else if kept := after.Fields().ByNumber(old.Number()); kept != nil {
			d.field(old, kept)
		} else {
			d.removedField(old, after)
		}
	}
	for i := range after.Fields().Len() {
		field := after.Fields().Get(i)
		switch {
		case before.Fields().ByNumber(field.Number()) != nil, before.Fields().ByName(field.Name()) != nil:
		case field.Cardinality() == protoreflect.Required && !d.delivery:
			d.note(Breaking, field, "a required field was added")
		default:
			impact, why := d.unknownTo(sent)
			d.note(impact, field, "the field %s%s", d.added(), why)
		}
	}
	d.reserved(after, fieldRanges(before), fieldRanges(after), before.ReservedNames(), after.ReservedNames())
	if d.edited && before.ExtensionRanges().Len() > 0 {
		d.note(Unknown, after, "cannot tell whether the message's extensions changed")
	}
}

func (d protoDiff) removedField(old protoreflect.FieldDescriptor, after protoreflect.MessageDescriptor) {
	switch {
	case old.Cardinality() == protoreflect.Required && d.delivery:
		d.note(Breaking, old, "the receiver requires the field, which the sender does not have")
	case old.Cardinality() == protoreflect.Required:
		d.note(Breaking, old, "a required field was removed")
	case d.delivery:
		d.note(Lossy, old, neverSent)
	case !after.ReservedRanges().Has(old.Number()):
		d.note(Breaking, old, "the field was removed, and its number %d is not reserved", old.Number())
	case d.json && !after.ReservedNames().Has(old.Name()):
		d.note(Breaking, old, "the field was removed, and its name is not reserved")
	default:
		impact, why := d.unknownTo(received)
		d.note(impact, old, "the field was removed and reserved, so its readers find it unset%s", why)
	}
}

func (d protoDiff) field(before, after protoreflect.FieldDescriptor) {
	changed := func(impact Impact, what string, was, is any) {
		if was != is {
			d.note(impact, before, "%s", d.changed(what, was, is))
		}
	}
	changed(d.renamed(), "the field's name", before.Name(), after.Name())
	if d.json && before.Name() == after.Name() {
		changed(Breaking, "the field's JSON name", before.JSONName(), after.JSONName())
	}
	changed(Breaking, "the field's oneof", oneofName(before), oneofName(after))
	sameWire := before.Cardinality() == after.Cardinality() && (!d.json || before.IsMap() == after.IsMap())
	changed(breaksIf(!sameWire), "the field", cardinality(before), cardinality(after))
	if before.HasDefault() || after.HasDefault() {
		changed(Breaking, "the default", defaultText(before), defaultText(after))
	}
	changed(breaksIf(!d.readable(before, after)), "the type", typeName(before), typeName(after))
	if d.delivery && !d.json && d.readable(before, after) && before.Kind() != after.Kind() && !holds(before.Kind(), after.Kind()) {
		d.note(Lossy, before, "a %s that does not fit is read as another %s", after.Kind(), before.Kind())
	}
	switch {
	case before.IsMap() && after.IsMap(), before.Message() != nil && typeName(before) == typeName(after), d.bothMessages(before, after):
		d.message(before.Message(), after.Message())
	case before.Message() != nil && after.Message() != nil && before.IsMap() != after.IsMap():
		d.message(before.Message(), after.Message()) // a map is a list of entries
	case before.Enum() != nil && after.Enum() != nil:
		d.enum(before.Enum(), after.Enum())
	}
}

// renamed judges another name for a number. Between two applications, it suggests that they mean different things.
func (d protoDiff) renamed() Impact {
	if d.delivery && !d.json {
		return Lossy
	}
	return breaksIf(d.json)
}

// bothMessages reports whether two applications' fields hold messages, whose names are not on the wire.
func (d protoDiff) bothMessages(before, after protoreflect.FieldDescriptor) bool {
	if !d.delivery || before.Kind() != protoreflect.MessageKind || after.Kind() != protoreflect.MessageKind || before.IsMap() != after.IsMap() {
		return false
	}
	// The well-known types have JSON forms and meanings of their own.
	return !slices.Contains([]protoreflect.FullName{before.Message().ParentFile().Package(), after.Message().ParentFile().Package()}, "google.protobuf")
}

// holds reports whether a reader's kind has every value of a writer's kind with the same encoding.
func holds(reader, writer protoreflect.Kind) bool {
	switch writer {
	case protoreflect.BoolKind, protoreflect.StringKind:
		return true
	case protoreflect.Int32Kind:
		return reader == protoreflect.Int64Kind
	case protoreflect.Uint32Kind:
		return reader == protoreflect.Int64Kind || reader == protoreflect.Uint64Kind
	}
	return writer == protoreflect.Sint32Kind
}

func oneofName(f protoreflect.FieldDescriptor) protoreflect.Name {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof.Name()
	}
	return "none"
}

func cardinality(f protoreflect.FieldDescriptor) string {
	switch {
	case f.IsMap():
		return "a map"
	case f.Cardinality() == protoreflect.Optional && !f.HasPresence():
		return "implicit"
	}
	return f.Cardinality().String()
}

func defaultText(f protoreflect.FieldDescriptor) string {
	value := f.Default().Interface()
	if bytes, ok := value.([]byte); ok {
		value = string(bytes)
	}
	return fmt.Sprintf("%q", fmt.Sprint(value))
}

func typeName(f protoreflect.FieldDescriptor) string {
	switch {
	case f.IsMap():
		return "map"
	case f.Message() != nil:
		return f.Kind().String() + " " + string(f.Message().FullName())
	case f.Enum() != nil:
		return "enum " + string(f.Enum().FullName())
	}
	return f.Kind().String()
}

// The kinds that can stand for each other, in the binary encoding and in JSON.
var (
	binaryFamilies = [][]protoreflect.Kind{
		{protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.BoolKind},
		{protoreflect.Sint32Kind, protoreflect.Sint64Kind},
		{protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind},
		{protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind},
	}
	jsonFamilies = [][]protoreflect.Kind{
		{protoreflect.Int32Kind, protoreflect.Uint32Kind},
		{protoreflect.Int64Kind, protoreflect.Uint64Kind},
		{protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind},
		{protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind},
	}
)

// readable reports whether a field may change from one type to another.
func (d protoDiff) readable(before, after protoreflect.FieldDescriptor) bool {
	was := before.Kind()
	is := after.Kind()
	families := binaryFamilies
	if d.delivery {
		was, is = is, was // the rules below are of what is written as was and read as is
	}
	switch {
	case d.bothMessages(before, after):
		return true
	case was == protoreflect.EnumKind && is == protoreflect.EnumKind:
		return d.delivery || isSuperset(after.Enum(), before.Enum())
	case d.json:
		families = jsonFamilies
	case was == protoreflect.StringKind && is == protoreflect.BytesKind, d.delivery && was == is && before.IsMap() != after.IsMap():
		return true
	}
	return slices.ContainsFunc(families, func(kinds []protoreflect.Kind) bool { return slices.Contains(kinds, was) && slices.Contains(kinds, is) })
}

// isSuperset reports whether an enum has the short name of another, and all of its values.
func isSuperset(wide, narrow protoreflect.EnumDescriptor) bool {
	for i := range narrow.Values().Len() {
		value := narrow.Values().Get(i)
		if kept := wide.Values().ByName(value.Name()); kept == nil || kept.Number() != value.Number() {
			return false
		}
	}
	return wide.Name() == narrow.Name()
}

func (d protoDiff) enum(before, after protoreflect.EnumDescriptor) {
	if !d.firstVisit(before, after) {
		return
	}
	for i := range before.Values().Len() {
		old := before.Values().Get(i)
		named := after.Values().ByName(old.Name())
		numbered := after.Values().ByNumber(old.Number())
		switch {
		case named != nil && named.Number() != old.Number():
			d.note(Breaking, before, "%s", d.changed("the number of "+string(old.Name()), old.Number(), named.Number()))
		case named != nil:
		case numbered != nil && d.delivery:
			d.note(d.renamed(), before, "%s", d.changed(fmt.Sprint("the value ", old.Number()), old.Name(), numbered.Name()))
		case numbered != nil:
			d.note(d.renamed(), before, "the value %s was renamed to %s", old.Name(), numbered.Name())
		case d.delivery:
		case !after.ReservedRanges().Has(old.Number()):
			d.note(Breaking, before, "the value %s was removed, and its number %d is not reserved", old.Name(), old.Number())
		case d.json && !after.ReservedNames().Has(old.Name()):
			d.note(Breaking, before, "the value %s was removed, and its name is not reserved", old.Name())
		default:
			impact, why := d.unknownTo(received)
			d.note(impact, before, "the value %s was removed and reserved%s", old.Name(), why)
		}
	}
	for i := range after.Values().Len() {
		value := after.Values().Get(i)
		if before.Values().ByNumber(value.Number()) == nil && before.Values().ByName(value.Name()) == nil {
			impact, why := d.unknownTo(sent)
			if d.delivery {
				impact = Lossy
			}
			d.note(impact, after, "the value %s %s%s", value.Name(), d.added(), why)
		}
	}
	d.reserved(after, enumRanges(before), enumRanges(after), before.ReservedNames(), after.ReservedNames())
}

// numbers is a range that includes both of its ends.
type numbers struct{ first, last int64 }

func fieldRanges(m protoreflect.MessageDescriptor) (all []numbers) {
	for i := range m.ReservedRanges().Len() {
		r := m.ReservedRanges().Get(i)
		all = append(all, numbers{int64(r[0]), int64(r[1]) - 1})
	}
	return all
}

func enumRanges(e protoreflect.EnumDescriptor) (all []numbers) {
	for i := range e.ReservedRanges().Len() {
		r := e.ReservedRanges().Get(i)
		all = append(all, numbers{int64(r[0]), int64(r[1])})
	}
	return all
}

// reserved reports what is no longer reserved, since stored events may still hold it with its old meaning.
func (d protoDiff) reserved(about protoreflect.Descriptor, before, after []numbers, namesBefore, namesAfter protoreflect.Names) {
	if d.delivery {
		return
	}
	for _, old := range before {
		for n := old.first; n <= old.last; {
			i := slices.IndexFunc(after, func(r numbers) bool { return r.first <= n && n <= r.last })
			if i < 0 {
				d.note(Breaking, about, "the number %d is no longer reserved", n)
				break
			}
			n = after[i].last + 1
		}
	}
	for i := range namesBefore.Len() {
		if name := namesBefore.Get(i); !namesAfter.Has(name) {
			d.note(Breaking, about, "the name %s is no longer reserved", name)
		}
	}
}
