package wire

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

// requestFields reads the schema of a query or of headers.
func requestFields(schema *source.Node) []provider.Field {
	var fields []provider.Field
	required := texts(schema.Get("required").Elements())
	properties := schema.Get("properties")
	for _, name := range properties.Keys() {
		p := properties.Get(name)
		field := provider.Field{Required: slices.Contains(required, name)}
		field.Param = provider.Param{Name: name, Enum: texts(p.Get("enum").Elements()), Default: text(p)}
		if only := p.Get("const").Str(); only != "" {
			field.Enum = []string{only}
		}
		fields = append(fields, field)
	}
	for _, name := range required {
		if properties.Get(name) == nil {
			fields = append(fields, provider.Field{Param: provider.Param{Name: name}, Required: true})
		}
	}
	return fields
}

// uncheckedKeywords are the rules of a schema that a request is not held to.
var uncheckedKeywords = []string{
	"pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"items", "minItems", "maxItems", "allOf", "anyOf", "oneOf", "not", "if", "dependencies", "patternProperties",
}

func checkRequestSchema(what string, schema *source.Node, diags *diag.List) {
	for _, m := range schema.Entries() {
		if slices.Contains(uncheckedKeywords, m.Key) || m.Key == "additionalProperties" && !m.Value.True() {
			diags.Warnf(m.KeyPos, "%s is not checked against %s", what, m.Key).
				WithFix("required, enum and const are checked; check the rest in your own middleware")
		}
	}
	for _, property := range schema.Get("properties").Entries() {
		checkRequestSchema(what, property.Value, diags)
	}
}
