package typegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
)

// Codecs writes the methods that validate, decode and encode each type, and the tables that they use.
func Codecs(file *jen.File, set *types.Set) {
	nameImports(file)
	variables(file, set.Roots, func(t *types.Type) jen.Code { return jen.Id(t.Codec).Op("=").Add(rootCodec(t, set)) })
	variables(file, set.Patterns, compiledPattern)
	for _, t := range set.Types {
		switch t.Kind {
		case types.Struct:
			file.Var().Id(t.Table).Op("=").Add(keys(t)).Line()
		case types.Union:
			file.Var().Id(t.Table).Op("=").Add(tables{set}.union(t.Choice)).Line()
		}
		methods(file, t, set)
		for _, f := range t.Fields {
			if f.Accessor != "" && f.Literal == "" { // such a default is decoded, so that each caller gets its own
				file.Add(accessor(t, f, set)).Line()
			}
		}
	}
	tables{set}.declare(file)
}

func variables[T any](file *jen.File, items []T, declare func(T) jen.Code) {
	if len(items) == 0 {
		return
	}
	file.Var().DefsFunc(func(g *jen.Group) {
		for _, item := range items {
			g.Add(declare(item))
		}
	}).Line()
}

func compiledPattern(p *types.Pattern) jen.Code {
	path := patternPath
	if p.Backtracks {
		path = backtrackPath
	}
	return jen.Id(p.Name).Op("=").Qual(path, "MustCompile").Call(text(p.Source))
}

func rootCodec(t *types.Type, set *types.Set) jen.Code {
	pointer := jen.Op("*").Add(goType(t))
	switch {
	case holdsAnything(t):
		return jen.Qual(codecPath, "Raw")
	case t.Name != "":
		return jen.Qual(codecPath, "New").Call(jen.Parens(pointer).Dot("DecodeJSON"), jen.Parens(pointer).Dot("EncodeJSON"))
	}
	return jen.Qual(codecPath, "New").Call(
		jen.Func().Params(jen.Id("v").Add(pointer), decoderParam()).BlockFunc(func(g *jen.Group) { decoding(set).value(g, t, receiver) }),
		jen.Func().Params(jen.Id("v").Add(pointer), encoderParam()).BlockFunc(func(g *jen.Group) { encoding(set).value(g, t, receiver) }),
	)
}

func keys(t *types.Type) jen.Code {
	var names []string
	var required []jen.Code
	for i, f := range t.Fields {
		if names = append(names, f.Key); f.Required {
			required = append(required, jen.Lit(i))
		}
	}
	return jen.Qual(codecPath, "NewKeys").Call(append([]jen.Code{stringList(append(names, t.Forbidden...))}, required...)...)
}

func methods(file *jen.File, t *types.Type, set *types.Set) {
	onValue := func(name, doc string) *jen.Statement {
		return file.Comment(name + " " + doc).Line().Func().Params(jen.Id("v").Id(t.Name)).Id(name)
	}
	onPointer := func(name, doc string) *jen.Statement {
		return file.Comment(name + " " + doc).Line().Func().Params(jen.Id("v").Op("*").Id(t.Name)).Id(name)
	}
	run := func(function string, args ...jen.Code) jen.Code {
		return jen.Return(jen.Qual(codecPath, function).Call(args...))
	}
	encode, decode := jen.Id("v").Dot("EncodeJSON"), jen.Id("v").Dot("DecodeJSON")

	onValue("Validate", "returns the first rule of the schema that v breaks, or nil.").Params().Error().Values(run("Validate", encode)).Line()
	onValue("MarshalJSON", "validates v and returns it as JSON.").Params().Params(jen.Index().Byte(), jen.Error()).Values(run("Marshal", encode)).Line()
	onPointer("UnmarshalJSON", "validates data and replaces v with it.").Params(jen.Id("data").Index().Byte()).Error().
		Block(receiver.code().Op("=").Add(zero(t)), run("Unmarshal", jen.Id("data"), decode)).Line()
	onPointer("DecodeJSON", "reads the next value into a zero v. It is for generated code.").Params(decoderParam()).
		BlockFunc(func(g *jen.Group) { decoding(set).inline(g, t, receiver) }).Line()
	onPointer("EncodeJSON", "writes v. It is for generated code.").Params(encoderParam()).
		BlockFunc(func(g *jen.Group) { encoding(set).inline(g, t, receiver) }).Line()
	if t.Enum != nil {
		file.Add(known(t)).Line()
	}
}

func known(t *types.Type) jen.Code {
	var names []jen.Code
	for i, c := range t.Enum {
		if names = append(names, jen.Id(c.Name)); i > 0 && i%4 == 0 {
			names[i] = jen.Line().Id(c.Name)
		}
	}
	return jen.Func().Params(jen.Id("v").Id(t.Name)).Id("known").Params().Bool().Block(
		jen.Switch(jen.Id("v")).Block(jen.Case(names...).Block(jen.Return(jen.True()))),
		jen.Return(jen.False()),
	)
}
