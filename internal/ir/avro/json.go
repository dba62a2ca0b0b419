package avro

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

var jsonTypes = map[string]spec.Types{
	"null": spec.TypeNull, "boolean": spec.TypeBoolean, "int": spec.TypeInteger, "long": spec.TypeInteger,
	"float": spec.TypeNumber, "double": spec.TypeNumber, "array": spec.TypeArray, "map": spec.TypeObject, "record": spec.TypeObject,
	"string": spec.TypeString, "bytes": spec.TypeString, "enum": spec.TypeString, "fixed": spec.TypeString,
}

// JSONSchema describes the schema's values as plain JSON. Unlike Avro, it can
// leave a missing type open, so the rest of a JSON payload still gets Go types.
func (s *Schema) JSONSchema(at diag.Pos) *spec.Schema {
	made := map[*Type]*spec.Schema{}
	var describe func(*Type) *spec.Schema
	describe = func(t *Type) *spec.Schema {
		if made[t] != nil {
			return made[t]
		}
		out := &spec.Schema{Pos: at}
		made[t] = out
		if slices.ContainsFunc(s.Missing, func(m Mention) bool { return m.Name == t.Name }) {
			return out
		}
		_, out.Name = split(t.Name)
		out.Types = jsonTypes[t.Kind]
		out.Description = t.Doc
		switch {
		case t.Kind == "int":
			out.Format = "int32"
		case t.Kind == "array":
			out.Items = describe(t.Element)
		case t.Kind == "map":
			out.AdditionalProperties = describe(t.Element)
		case t.Nullable() != nil:
			out.Nullable = true
			out.AllOf = []*spec.Schema{describe(t.Nullable())}
			return out
		}
		for _, branch := range t.Branches {
			out.AnyOf = append(out.AnyOf, describe(branch))
		}
		for _, symbol := range t.Symbols {
			out.Enum = append(out.Enum, &source.Node{Kind: source.String, Pos: at, Text: symbol})
		}
		for _, f := range t.Fields {
			out.Properties = append(out.Properties, &spec.Property{Pos: at, Name: f.Name, Description: f.Doc, Schema: describe(f.Type)})
			if !f.HasDefault && f.Type.Nullable() == nil {
				out.Required = append(out.Required, f.Name)
			}
		}
		return out
	}
	return describe(s.Root)
}
