package diff

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// avro judges a change by Avro's rules of resolution, with the named types of each document put in.
func (s scope) avro(payloads match[*foreign.Payload], f flow) {
	texts := match[string]{payloads.before.Avro.Text, payloads.after.Avro.Text}
	var ignored diag.List // the texts are JSON that evgen wrote
	trees := match[*source.Node]{
		source.Parse("before.json", []byte(texts.before), &ignored), source.Parse("after.json", []byte(texts.after), &ignored),
	}
	if bare(trees.before) == bare(trees.after) {
		return
	}
	before, errBefore := avro.Parse(texts.before, avro.WithLaxNames(avro.JavaNaming))
	after, errAfter := avro.Parse(texts.after, avro.WithLaxNames(avro.JavaNaming))
	if err := cmp.Or(errBefore, errAfter); err != nil {
		s.add(Unknown, "payload", "payload: cannot tell what the change to its Avro schema does: %v", err)
		return
	}
	broken := false
	check := func(direction flow, writer, reader *avro.Schema) {
		if fault, ok := errors.AsType[*avro.CompatibilityError](avro.CheckCompatibility(writer, reader)); ok && f&direction != 0 {
			s.add(Breaking, "payload", "%s: %s", s.directed(place("payload", fault.Path), direction), fault.Detail)
			broken = true
		}
	}
	check(sent, after, before)
	check(received, before, after)
	if broken || s.avroFields(avroFieldsOf(trees.before), avroFieldsOf(trees.after), f, payloads.after.Encoding) {
		return
	}
	identified := payloads.before.Framing != nil && payloads.after.Framing != nil
	switch {
	case identified || string(before.Canonical()) == string(after.Canonical()):
		s.add(Compatible, "payload", "payload, %s: the Avro schema changed, and readers can resolve it", f)
	case s.delivery:
		s.add(Unknown, "payload", "payload: the Avro schemas differ, and with no schema id the receiver cannot learn the sender's")
	default:
		s.add(Unknown, "payload", "payload, %s: only readers that know the writer's Avro schema can resolve the change, and events carry no schema id", f)
	}
}

// directed adds the direction to a place, where there can be more than one.
func (s scope) directed(place string, f flow) string {
	if s.delivery {
		return place
	}
	return place + ", " + f.String()
}

// avroField is a field of a record, or the root of a schema.
type avroField struct {
	// record is the short name of its record, by which Avro resolves it.
	record, name string
	aliases      []string
	// logical spells the logical types in the field's type, less those within records.
	logical  string
	fallback *source.Node
}

func (f *avroField) path() string { return strings.Trim(f.record+"."+f.name, ".") }

func avroFieldsOf(schema *source.Node) []*avroField {
	fields := []*avroField{{}}
	var visit func(n *source.Node, within *avroField)
	visit = func(n *source.Node, within *avroField) {
		within.logical += n.Get("logicalType").Str() + n.Get("scale").Str()
		fullName := n.Get("name").Str()
		for _, written := range n.Get("fields").Elements() {
			field := &avroField{record: fullName[strings.LastIndexByte(fullName, '.')+1:], name: written.Get("name").Str(), fallback: written.Get("default")}
			for _, alias := range written.Get("aliases").Elements() {
				field.aliases = append(field.aliases, alias.Text)
			}
			fields = append(fields, field)
			visit(written, field)
		}
		for _, inner := range append([]*source.Node{n.Get("type"), n.Get("items"), n.Get("values")}, n.Elements()...) {
			if inner != nil {
				visit(inner, within)
			}
		}
	}
	visit(schema, fields[0])
	return fields
}

// avroFields lists the changes that resolution lets pass, and reports whether one may break a reader.
func (s scope) avroFields(before, after []*avroField, f flow, encoding foreign.Encoding) (breaks bool) {
	note := func(impact Impact, field *avroField, format string, args ...any) {
		s.add(impact, "payload", "%s: "+format, append([]any{place("payload", field.path())}, args...)...)
		breaks = breaks || impact.Breaks()
	}
	inRecord := by(func(field *avroField) string { return field.record })
	pairs, removed, _ := pairUp(before, after,
		by(func(field *avroField) string { return "/" + field.path() }),
		inRecord.and(func(old, field *avroField) bool {
			return slices.Contains(old.aliases, field.name) || f&sent == 0 && slices.Contains(field.aliases, old.name)
		}),
		by(func(field *avroField) string { return field.name })) // in a record that has another name now
	for _, p := range pairs {
		// Resolution is blind to logical types, although milliseconds read as microseconds are wrong.
		if p.before.logical != p.after.logical {
			note(Unknown, p.after, "%s", s.changed("the logical type", cmp.Or(p.before.logical, "none"), cmp.Or(p.after.logical, "none")))
		}
		if was, is := spelling(p.before.fallback), spelling(p.after.fallback); was != is {
			// Only in plain JSON may a writer leave a field out, and mean its own default.
			differs := encoding == foreign.PlainJSON && was != "" && is != "" && !s.delivery
			note(breaksIf(differs), p.after, "the default changed from %s to %s", cmp.Or(was, "none"), cmp.Or(is, "none"))
		}
	}
	for _, field := range removed {
		// The fields of a record that is gone from a union are not missed.
		recordKept := slices.ContainsFunc(after, func(other *avroField) bool { return other.record == field.record })
		switch {
		case f&sent == 0 || !recordKept && len(after) > 1:
			note(Compatible, field, "the field was removed")
		case s.delivery:
			note(Lossy, field, neverSent)
		default:
			note(Breaking, field, lostField)
		}
	}
	return breaks
}
