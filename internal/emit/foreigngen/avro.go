package foreigngen

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
)

// AvroTypes writes the Go types of the Avro schemas.
func AvroTypes(file *jen.File, set *foreign.Set) {
	nameImports(file)
	for _, t := range set.AvroTypes {
		summary := t.GoName + " is the Avro " + t.Kind + " " + t.Name + "."
		var body jen.Code
		switch t.Kind {
		case "record":
			body = recordStruct(t)
		case "union":
			summary = t.GoName + " is an Avro union: set one of its fields."
			body = unionStruct(t)
		case "enum":
			body = jen.String()
		default:
			body = jen.Index(jen.Lit(t.Size)).Byte()
		}
		file.Add(typegen.Comment(summary, t.Doc)).Type().Id(t.GoName).Add(body).Line()
		if len(t.Symbols) > 0 {
			file.Add(enumConstants(t)).Line()
		}
		// A field of that name keeps it.
		if (t.Kind == "record" || t.Kind == "union") && !slices.Contains(t.GoParts, "Equal") {
			file.Add(equalMethod(t)).Line()
		}
	}
}

func equalMethod(t *avro.Type) jen.Code {
	call := jen.Qual(avroPackage, "Equal").Call(jen.Op("&").Id("v"), jen.Op("&").Id("other"))
	return typegen.Comment("Equal reports whether v and other are the same Avro value.").
		Func().Params(jen.Id("v").Id(t.GoName)).Id("Equal").Params(jen.Id("other").Id(t.GoName)).Bool().Block(jen.Return(call))
}

func recordStruct(t *avro.Type) jen.Code {
	return jen.StructFunc(func(g *jen.Group) {
		for i, f := range t.Fields {
			g.Add(typegen.Comment(f.Doc)).Id(t.GoParts[i]).Add(avroType(f.Type)).Tag(map[string]string{"avro": f.Name, "json": f.Name})
		}
	})
}

func unionStruct(t *avro.Type) jen.Code {
	return jen.StructFunc(func(g *jen.Group) {
		g.Id("_").Qual(avroPackage, "Union")
		for i, branch := range t.Branches {
			if branch.Kind != "null" {
				g.Id(t.GoParts[i]).Add(pointerTo(branch)).Tag(map[string]string{"avro": branch.Tag(), "json": branch.Tag() + ",omitempty"})
			}
		}
	})
}

func enumConstants(t *avro.Type) jen.Code {
	return typegen.Comment("The symbols of " + t.GoName + ".").Const().DefsFunc(func(g *jen.Group) {
		for i, symbol := range t.Symbols {
			g.Id(t.GoParts[i]).Id(t.GoName).Op("=").Lit(symbol)
		}
	})
}

func isDecimal(t *avro.Type) bool { return strings.HasSuffix(t.Logical, "decimal") }

func pointerTo(t *avro.Type) *jen.Statement {
	if isDecimal(t) {
		return avroType(t)
	}
	return jen.Op("*").Add(avroType(t))
}

var primitives = map[string]string{
	"null": "*struct{}", "boolean": "bool", "int": "int32", "long": "int64",
	"float": "float32", "double": "float64", "bytes": "[]byte", "string": "string",
}

func avroType(t *avro.Type) *jen.Statement {
	switch {
	case t.GoName != "":
		return jen.Id(t.GoName)
	case t.Nullable() != nil:
		return pointerTo(t.Nullable())
	case t.Kind == "array":
		return jen.Index().Add(avroType(t.Element))
	case t.Kind == "map":
		return jen.Map(jen.String()).Add(avroType(t.Element))
	case isDecimal(t):
		return jen.Op("*").Qual("math/big", "Rat")
	case t.Logical == "uuid":
		return jen.Qual(uuidPackage, "UUID")
	case t.Logical == "duration":
		return jen.Qual(avroPackage, "Duration")
	case t.Logical == "date" || strings.Contains(t.Logical, "timestamp-"):
		return jen.Qual("time", "Time")
	case strings.HasPrefix(t.Logical, "time-"):
		return jen.Qual("time", "Duration")
	case t.Kind == "fixed":
		return jen.Index(jen.Lit(t.Size)).Byte()
	}
	return jen.Id(primitives[t.Kind])
}
