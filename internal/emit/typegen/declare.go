package typegen

import (
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
)

// Types writes the declarations that users read: types, constants and the accessors of simple defaults.
func Types(file *jen.File, set *types.Set) {
	nameImports(file)
	for _, t := range set.Types {
		file.Add(typeComment(t)).Type().Id(t.Name).Add(definition(t)).Line()
		if alias := set.Aliases[t]; alias != "" {
			file.Add(Comment(alias + " is the name that " + t.Name + " has in its own file.")).Type().Id(alias).Op("=").Id(t.Name).Line()
		}
		if t.Enum != nil {
			file.Add(constants(t)).Line()
		}
		if t.Kind == types.Union {
			variantInterface(file, t)
		}
		for _, f := range t.Fields {
			if f.Literal != "" {
				file.Add(accessor(t, f, set)).Line()
			}
		}
	}
}

func typeComment(t *types.Type) *jen.Statement {
	summary := t.Name + " is " + t.Origin() + "."
	if t.Kind == types.Union {
		var names []string
		for _, variant := range t.DistinctVariants() {
			names = append(names, variantPrefix(variant)+variant.Name)
		}
		summary += " Read its Value with a type switch: it is one of " + strings.Join(names, ", ") + "."
	}
	return Comment(summary, t.Doc, deprecation(t.Deprecated))
}

func deprecation(deprecated bool) string {
	if deprecated {
		return "Deprecated: the document marks it so."
	}
	return ""
}

func definition(t *types.Type) jen.Code {
	switch t.Kind {
	case types.Struct:
		return jen.StructFunc(func(g *jen.Group) { structFields(g, t) })
	case types.Union:
		return jen.StructFunc(func(g *jen.Group) { unionFields(g, t) })
	case types.Box:
		return jen.Struct(jen.Id(types.ValueField).Add(goType(t.Elem)))
	}
	return spelledOut(t)
}

func structFields(g *jen.Group, t *types.Type) {
	for i, f := range t.Fields {
		doc := f.Doc
		if f.Tags["json"] == "" { // a tag cannot hold the key
			doc += "\nIts key is " + strconv.Quote(f.Key) + "."
		}
		switch {
		case f.Fill != "" && f.Type.Const != "":
			doc += "\nAlways " + f.Fill + ", which is written if the field is left empty."
		case f.Fill != "":
			doc += "\nThe discriminator. " + f.Fill + " is written if the field is left empty."
		}
		if i > 0 {
			g.Line() // gofmt aligns neighbours, so without it a new field would change their lines
		}
		g.Add(Comment(doc, deprecation(f.Deprecated))).Id(f.Name).Add(fieldType(f)).Tag(f.Tags)
	}
	if len(t.Fields) > 0 && (t.Extra != nil || t.Loose) {
		g.Line()
	}
	untagged := map[string]string{"json": "-"}
	if t.Extra != nil {
		g.Add(Comment(types.ExtraField + " holds the keys that the schema does not declare.")).
			Id(types.ExtraField).Add(mapOf(t.Extra)).Tag(untagged)
	}
	if t.Loose {
		g.Add(Comment(types.LooseField+" holds a value that is not an object, which a schema with no type allows.")).
			Id(types.LooseField).Qual(jsonPath, "RawMessage").Tag(untagged)
	}
}

func fieldType(f *types.Field) jen.Code {
	if f.Required || f.NilIsAbsent() {
		return goType(f.Type)
	}
	return jen.Qual(eventPath, "Optional").Types(goType(f.Type))
}

func constants(t *types.Type) jen.Code {
	doc := "The values of " + t.Name + "."
	if t.Open {
		doc = "The known values of " + t.Name + ". Others may arrive, so give a switch a default."
	}
	return Comment(doc).Const().DefsFunc(func(g *jen.Group) {
		for _, c := range t.Enum {
			g.Add(Comment(c.Doc)).Id(c.Name).Id(t.Name).Op("=").Id(c.Value)
		}
	})
}

// variantPrefix is the star of a variant that a union holds by pointer.
func variantPrefix(variant *types.Type) string {
	if variant.IsStruct() {
		return "*"
	}
	return ""
}

func variantType(variant *types.Type) *jen.Statement {
	return jen.Id(variantPrefix(variant) + variant.Name)
}

func variantInterface(file *jen.File, t *types.Type) {
	marker := "is" + t.Name
	file.Add(Comment(t.Interface + " is implemented by the types that " + t.Name + " can hold.")).
		Type().Id(t.Interface).Interface(jen.Id(marker).Params()).Line()
	for _, variant := range t.DistinctVariants() {
		file.Func().Params(variantType(variant)).Id(marker).Params().Block()
	}
	file.Line()
}

func accessor(t *types.Type, f *types.Field, set *types.Set) jen.Code {
	present, value := presence(receiver.field(f.Name), f)
	shown := "its default"
	if len(f.Default) <= 60 {
		shown += ", " + f.Default + ","
	}
	return Comment(f.Accessor + " returns " + f.Name + ", or " + shown + " if it is absent.").
		Func().Params(jen.Id("v").Id(t.Name)).Id(f.Accessor).Params().Add(goType(f.Type)).BlockFunc(func(g *jen.Group) {
		g.If(present).Block(jen.Return(value.code()))
		if f.Literal != "" {
			g.Return(jen.Id(f.Literal))
			return
		}
		g.Var().Id("value").Add(goType(f.Type))
		g.Qual(codecPath, "Default").Call(text(f.Default), jen.Func().Params(decoderParam()).BlockFunc(func(g *jen.Group) {
			decoding(set).value(g, f.Type, place{expr: "value"})
		}))
		g.Return(jen.Id("value"))
	})
}
