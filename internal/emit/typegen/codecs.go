package typegen

import (
	"reflect"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// Codecs writes the methods that validate, decode and encode each type, and the tables that they use.
func Codecs(file *jen.File, set *types.Set) {
	nameImports(file)
	rootCodecs(file, set)
	for _, p := range set.Patterns { // in a block, a longer name would realign the others
		file.Var().Add(compiledPattern(p)).Line()
	}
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

func rootCodecs(file *jen.File, set *types.Set) {
	if len(set.Roots) == 0 {
		return
	}
	file.Var().DefsFunc(func(g *jen.Group) {
		for _, t := range set.Roots {
			g.Id(t.Codec).Op("=").Add(rootCodec(t, set))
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

// keys returns a struct's table, with a line for each key.
func keys(t *types.Type) jen.Code {
	declared := []codec.Key{}
	for _, f := range slices.Concat(t.Fields, t.Forbidden) {
		declared = append(declared, codec.Key{Name: f.Key, Required: f.Required})
	}
	return tables{}.printer().Reflected(reflect.ValueOf(&codec.Keys{Declared: declared}).Elem()).Code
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
	encode := jen.Id("v").Dot("EncodeJSON")
	decode := jen.Id("v").Dot("DecodeJSON")

	onValue("Validate", "returns the first rule of the schema that v breaks, or nil.").Params().Error().Values(run("Validate", encode)).Line()
	marshalDoc := "validates v and returns it as JSON."
	if t.IsStruct() {
		marshalDoc += " A struct that embeds " + t.Name + " inherits it, and so loses its other fields."
	}
	onValue("MarshalJSON", marshalDoc).Params().Params(jen.Index().Byte(), jen.Error()).Values(run("Marshal", encode)).Line()
	if hasEqual(t) {
		onValue("Equal", "reports whether v and other are the same JSON value.").Params(jen.Id("other").Id(t.Name)).Bool().
			Values(run("Equal", jen.Id("v"), jen.Id("other"))).Line()
	}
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

// hasEqual reports whether t gets an Equal method. A scalar has ==, and a field of that name keeps it.
func hasEqual(t *types.Type) bool {
	taken := slices.ContainsFunc(t.Fields, func(f *types.Field) bool { return f.Name == "Equal" })
	return !taken && (t.IsStruct() || t.Kind == types.List || t.Kind == types.Map)
}

// knownMethod is exported where a decoded value may fail it.
func knownMethod(t *types.Type) string {
	if t.Open {
		return "Known"
	}
	return "known"
}

// known returns the method that tests for a listed value, with a line for each.
func known(t *types.Type) jen.Code {
	doc := jen.Null()
	if t.Open {
		doc = Comment("Known reports whether v is one of the constants of " + t.Name + ".")
	}
	method := doc.Func().Params(jen.Id("v").Id(t.Name)).Id(knownMethod(t)).Params().Bool()
	if len(t.Enum) > longestSwitch {
		set := jen.Id("constants" + t.Name)
		return method.Values(jen.Return(set.Clone().Index(jen.Id("v")))).Line().Line().Var().Add(set).Op("=").Add(setOfConstants(t))
	}
	return method.Block(
		jen.Switch(jen.Id("v")).BlockFunc(func(g *jen.Group) {
			for _, c := range t.Enum {
				g.Case(jen.Id(c.Name))
			}
			g.Default().Block(jen.Return(jen.False()))
		}),
		jen.Return(jen.True()),
	)
}

// longestSwitch bounds the cases of a switch, whose compile time grows faster than their number.
const longestSwitch = 256

func setOfConstants(t *types.Type) jen.Code {
	oneALine := jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}
	return jen.Qual(codecPath, "SetOf").Call(jen.Index().Id(t.Name).CustomFunc(oneALine, func(g *jen.Group) {
		for _, c := range t.Enum {
			g.Id(c.Name)
		}
	}))
}
