package diff

import (
	"maps"
	"slices"
	"strings"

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
	before, after := a.Foreign, b.Foreign
	if language(before) != language(after) {
		s.setting(Breaking, "payload", "the payload's schema language", language(before), language(after))
		return
	}
	if s.registry.before != s.registry.after && b.Form() == spec.FormForeign && !strings.HasSuffix(b.ContentType, "json") &&
		!b.Ext.Encrypt && b.Bindings["kafka"].Get("schemaIdLocation") == nil {
		s.add(Breaking, "envelope", "only one of the documents has a schema registry, whose ids go before the payload")
	}
	if bare(before.Node) == bare(after.Node) && before.Text == after.Text &&
		before.Fragment == after.Fragment && maps.Equal(before.Imports, after.Imports) {
		return
	}
	s = s.at(before.Pos, after.Pos)
	judged := after.Language == spec.Avro && s.avro(a, b, f) || after.Language == spec.Protobuf && s.protobuf(a, b)
	if !judged {
		s.add(Unknown, "payload", "payload: cannot tell what the change to its %s schema does", language(after))
	}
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
