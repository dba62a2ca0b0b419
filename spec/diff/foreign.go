package diff

import (
	"maps"

	"github.com/evgen-dev/evgen/spec"
)

// foreign compares payloads of which at least one is not described by JSON Schema.
func (s scope) foreign(before, after *spec.ForeignSchema, _ flow) {
	language := func(f *spec.ForeignSchema) string {
		if f == nil {
			return "JSON Schema"
		}
		return string(f.Language)
	}
	if language(before) != language(after) {
		s.setting(Breaking, "payload", "the payload's schema language", language(before), language(after))
		return
	}
	if string(before.Node.JSON()) != string(after.Node.JSON()) || before.Text != after.Text ||
		before.Fragment != after.Fragment || !maps.Equal(before.Imports, after.Imports) {
		s.at(before.Pos, after.Pos).add(Unknown, "payload", "payload: cannot tell what the change to its %s schema does", language(after))
	}
}
