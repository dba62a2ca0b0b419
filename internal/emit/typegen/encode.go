package typegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// encoder writes statements that check and write the value at a place.
type encoder struct{ body }

func encoding(set *types.Set) encoder { return encoder{body{set: set, coder: "e"}} }

func encoderParam() jen.Code { return jen.Id("e").Op("*").Qual(codecPath, "Encoder") }

func (e encoder) value(g *jen.Group, t *types.Type, at place) {
	if t.Name != "" {
		g.Id(at.expr).Dot("EncodeJSON").Call(jen.Id("e"))
		return
	}
	e.inline(g, t, at)
}

// scoped is like value, in a block of its own if it declares a variable.
func (e encoder) scoped(g *jen.Group, t *types.Type, at place) {
	if t.Name == "" && t.Rest != nil && t.Kind != types.External {
		g.BlockFunc(func(g *jen.Group) { e.value(g, t, at) })
	} else {
		e.value(g, t, at)
	}
}

func (e encoder) inline(g *jen.Group, t *types.Type, at place) {
	e.checked(g, t, at, func(g *jen.Group, b body) {
		switch e := (encoder{b}); t.Kind {
		case types.List:
			e.list(g, t, at)
		case types.Map:
			g.Add(e.call("Open", jen.Lit("{")))
			e.entries(g, t.Elem, at, jen.Nil())
			g.Add(e.call("Close", jen.LitRune('}')))
		case types.Struct:
			e.object(g, t, at)
		case types.Union:
			e.union(g, t, at)
		case types.Box:
			e.value(g, t.Elem, at.field(types.ValueField))
		case types.Checked:
			e.value(g, t.Elem, at)
		case types.Nullable:
			e.orNull(g, at.field("Valid").code(), t.Elem, at.field("V"))
		case types.Pointer:
			e.pointer(g, t, at)
		case types.External:
			g.Add(e.call("External", at.address(), e.schema(t)))
		default:
			g.Add(e.call(scalars[t.Kind].method, basic(t, at)))
		}
	})
}

func (e encoder) orNull(g *jen.Group, valid jen.Code, t *types.Type, at place) {
	g.If(valid).BlockFunc(func(g *jen.Group) { e.value(g, t, at) }).Else().Block(e.call("Literal", jen.Lit("null")))
}

func (e encoder) pointer(g *jen.Group, t *types.Type, at place) {
	notNil := at.code().Op("!=").Nil()
	if t.NilIsNull {
		e.orNull(g, notNil, t.Elem, at.target())
	} else {
		g.If(e.call("Present", notNil)).BlockFunc(func(g *jen.Group) { e.value(g, t.Elem, at.target()) })
	}
}

func (e encoder) list(g *jen.Group, t *types.Type, at place) {
	i := e.local("i")
	g.Add(e.call("Open", jen.Lit("[")))
	g.For(jen.Id(i).Op(":=").Range().Add(at.code())).BlockFunc(func(g *jen.Group) {
		g.Add(e.call("Item", jen.Id(i)))
		encoder{e.nested()}.value(g, t.Elem, at.index(i))
	})
	g.Add(e.call("Close", jen.LitRune(']')))
}

// entries writes the members of the map at a place, none of which may be among declared.
func (e encoder) entries(g *jen.Group, elem *types.Type, at place, declared jen.Code) {
	if holdsAnything(elem) {
		g.Add(e.call("Extra", at.code(), declared))
		return
	}
	key := e.local("key")
	item := e.local("item")
	g.For(jen.List(jen.Id("_"), jen.Id(key)).Op(":=").Range().Qual(codecPath, "SortedKeys").Call(jen.Id("e"), at.code())).BlockFunc(func(g *jen.Group) {
		g.Add(e.call("ExtraKey", jen.Id(key), declared))
		g.Id(item).Op(":=").Add(at.index(key).code())
		encoder{e.nested()}.value(g, elem, place{expr: item})
	})
}

func (e encoder) object(g *jen.Group, t *types.Type, at place) {
	write := func(g *jen.Group) {
		g.Id("start").Op(":=").Add(e.call("StartStruct"))
		for _, f := range t.Fields {
			e.field(g, f, at.field(f.Name))
		}
		if t.Extra != nil {
			e.entries(g, t.Extra, at.field(types.ExtraField), jen.Id(t.Table))
		}
		g.Add(e.call("EndStruct", jen.Id("start")))
	}
	if t.Loose {
		g.If(jen.Op("!").Add(e.call("NotObject", at.field(types.LooseField).code()))).BlockFunc(write)
	} else {
		write(g)
	}
}

func (e encoder) field(g *jen.Group, f *types.Field, at place) {
	key := e.call("Literal", text(","+codec.Quote(f.Key)+":"))
	if !f.Required {
		e.optional(g, f, at, key)
		return
	}
	g.Add(key)
	if f.Fill == "" {
		e.scoped(g, f.Type, at)
		return
	}
	g.If(at.code().Op("==").Lit("")).Block(e.call("Literal", text(f.Fill))).
		Else().BlockFunc(func(g *jen.Group) { e.value(g, f.Type, at) })
}

func (e encoder) optional(g *jen.Group, f *types.Field, field place, key jen.Code) {
	present, value := presence(field, f)
	g.If(present).BlockFunc(func(g *jen.Group) {
		g.Add(key)
		if f.NilIsAbsent() {
			e.value(g, f.Type.Elem, value.target())
		} else {
			e.value(g, f.Type, value)
		}
	})
}
