package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// foreign compares payloads of which at least one is not described by JSON Schema.
func (s scope) foreign(a, b *spec.Message, f flow) {
	language := func(f *spec.ForeignSchema) string {
		if f == nil {
			return "JSON Schema"
		}
		return string(f.Language)
	}
	before := a.Foreign
	after := b.Foreign
	if language(before) != language(after) {
		s.setting(Breaking, "payload", "the payload's schema language", language(before), language(after))
		return
	}
	payloads := match[*foreign.Payload]{s.readers.before.Payload(a), s.readers.after.Payload(b)}
	was := payloads.before
	is := payloads.after
	if was != nil && is != nil && (was.Framing == nil) != (is.Framing == nil) && was.Encoding == is.Encoding &&
		a.Ext.Encrypt == b.Ext.Encrypt && b.Bindings["kafka"].Get("schemaIdLocation") == nil {
		s.add(Breaking, "envelope", "only one of the documents has a schema registry, whose ids go before the payload")
	}
	s = s.at(before.Pos, after.Pos)
	switch {
	case compiled(was) && compiled(is) && after.Language == spec.Avro:
		s.avro(payloads, f)
	case compiled(was) && compiled(is):
		s.protobuf(payloads, match[*spec.ForeignSchema]{before, after}, f)
	case !SameSource(before, after) || compiled(was) != compiled(is):
		s.add(Unknown, "payload", "payload: cannot tell what the change to its %s schema does", language(after))
	case after.Language != spec.UnknownLanguage:
		s.add(Unchecked, "payload", "payload: its %s schema is incomplete, so the types that it lacks were not compared; evgen lint names them", language(after))
	}
}

// compiled reports whether all of a payload's schema is known.
func compiled(p *foreign.Payload) bool { return p != nil && (p.Avro != nil || p.Protobuf != nil) }

// SameSource reports whether two schemas that are not JSON Schema are written alike, but for their prose.
func SameSource(a, b *spec.ForeignSchema) bool {
	return bare(a.Node) == bare(b.Node) && a.Text == b.Text && a.Fragment == b.Fragment && maps.Equal(a.Imports, b.Imports)
}

// bare spells a schema that has no model of its own, less its prose and the order of its keys.
func bare(n *source.Node) string {
	var b strings.Builder
	var write func(*source.Node, bool)
	write = func(n *source.Node, data bool) {
		if !n.Is(source.Object) && !n.Is(source.Array) {
			b.Write(append(n.JSON(), ','))
			return
		}
		b.WriteString(n.Kind.String() + "(")
		for _, item := range n.Items {
			write(item, data)
		}
		for _, key := range slices.Sorted(slices.Values(n.Keys())) {
			if value := n.Get(key); data || !value.Is(source.String) || key != "doc" && key != "description" && key != "title" {
				b.WriteString(key + ":")
				write(value, data || key == "default" || key == "const" || key == "enum")
			}
		}
		b.WriteByte(')')
	}
	write(n, false)
	return b.String()
}
