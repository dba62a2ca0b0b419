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
			e.orNull(g, at.field("Valid").code(), t.Elem, at.field("Value"))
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
	key, item := e.local("key"), e.local("item")
	g.For(jen.List(jen.Id("_"), jen.Id(key)).Op(":=").Range().Qual(codecPath, "SortedKeys").Call(jen.Id("e"), at.code())).BlockFunc(func(g *jen.Group) {
		g.Add(e.call("ExtraKey", jen.Id(key), declared))
		g.Id(item).Op(":=").Add(at.index(key).code())
		encoder{e.nested()}.value(g, elem, place{expr: item})
	})
}

func (e encoder) object(g *jen.Group, t *types.Type, at place) {
	write := func(g *jen.Group) {
		e.fields(g, t, at)
		if t.Extra != nil {
			e.entries(g, t.Extra, at.field(types.ExtraField), jen.Id(t.Table))
		}
		g.Add(e.call("Close", jen.LitRune('}')))
	}
	if t.Loose {
		g.If(jen.Op("!").Add(e.call("NotObject", at.field(types.LooseField).code()))).BlockFunc(write)
	} else {
		write(g)
	}
}

// fields opens the object and writes its fields. After a required one, each comma is part of a literal.
func (e encoder) fields(g *jen.Group, t *types.Type, at place) {
	if len(t.Fields) == 0 || !t.Fields[0].Required {
		g.Add(e.call("Open", jen.Lit("{")))
	}
	started := false
	for i, f := range t.Fields {
		name, field := codec.Quote(f.Key)+":", at.field(f.Name)
		key := e.call("Key", text(name))
		if started {
			key = e.call("Literal", text(","+name))
		} else if i == 0 && f.Required {
			key = e.call("Open", text("{"+name))
		}
		if started = started || f.Required; !f.Required {
			e.optional(g, f, field, key)
			continue
		}
		g.Add(key)
		if f.Filled() {
			g.If(field.code().Op("==").Lit("")).Block(e.call("Literal", text(f.Type.Const))).
				Else().BlockFunc(func(g *jen.Group) { e.value(g, f.Type, field) })
		} else {
			e.scoped(g, f.Type, field)
		}
	}
}

func (e encoder) optional(g *jen.Group, f *types.Field, field place, key jen.Code) {
	present, value := presence(field, f)
	g.If(present).BlockFunc(func(g *jen.Group) {
		if g.Add(key); f.NilIsAbsent() {
			e.value(g, f.Type.Elem, value.target())
		} else {
			e.value(g, f.Type, value)
		}
	})
}

func (e encoder) union(g *jen.Group, t *types.Type, at place) {
	if t.Overlaps {
		g.Id("start").Op(":=").Add(e.call("Mark"))
	}
	g.Switch(jen.Id("variant").Op(":=").Add(at.field(types.ValueField).code()).Assert(jen.Type())).BlockFunc(func(g *jen.Group) {
		for _, variant := range t.DistinctVariants() {
			g.Case(variantType(variant)).BlockFunc(func(g *jen.Group) {
				if variant.IsStruct() {
					e.pointer(g, &types.Type{Elem: variant}, place{expr: "variant"})
				} else {
					e.value(g, variant, place{expr: "variant"})
				}
			})
		}
		g.Default().Block(e.call("NoVariant"))
	})
	if t.Overlaps {
		g.Add(e.call("Unambiguous", jen.Id("start"), jen.Op("&").Id(t.Table)))
	}
}
