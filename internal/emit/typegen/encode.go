package typegen

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// encoder writes statements that check and write the value at a place.
type encoder struct {
	body
	// key is the text before the value, for a value that is written in one call with it.
	key string
}

func encoding(set *types.Set) encoder { return encoder{body: body{set: set, coder: "e"}} }

func encoderParam() jen.Code { return jen.Id("e").Op("*").Qual(codecPath, "Encoder") }

func (e encoder) value(g *jen.Group, t *types.Type, at place) {
	if t.Name != "" {
		g.Id(at.expr).Dot("EncodeJSON").Call(jen.Id("e"))
		return
	}
	e.inline(g, t, at)
}

func (e encoder) inline(g *jen.Group, t *types.Type, at place) {
	e.checked(g, t, at, func(g *jen.Group, b body) {
		switch e := (encoder{b, e.key}); t.Kind {
		case types.List:
			e.list(g, t, at)
		case types.Map:
			g.Add(e.call("Open", text(e.key+"{")))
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
			g.Add(e.scalar(t, at))
		}
	})
}

func (e encoder) scalar(t *types.Type, at place) jen.Code {
	method := scalars[t.Kind].method
	if e.key == "" {
		return e.call(method, basic(t, at))
	}
	return e.call(method+"Field", text(e.key), basic(t, at))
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
	g.Add(e.call("Open", text(e.key+"[")))
	g.For(jen.Id(i).Op(":=").Range().Add(at.code())).BlockFunc(func(g *jen.Group) {
		g.Add(e.call("Item", jen.Id(i)))
		encoder{body: e.nested()}.value(g, t.Elem, at.index(i))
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
		encoder{body: e.nested()}.value(g, elem, place{expr: item})
	})
}

func (e encoder) object(g *jen.Group, t *types.Type, at place) {
	write := func(g *jen.Group) {
		g.Id("start").Op(":=").Add(e.call("StartStruct"))
		for _, f := range t.Fields {
			e.field(g, f, at.field(f.Name))
		}
		if t.Extra != nil {
			e.entries(g, t.Extra, at.field(types.ExtraField), jen.Op("&").Id(t.Table))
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
	key := "," + codec.Quote(f.Key) + ":"
	switch {
	case !f.Required:
		e.optional(g, f, at, key)
	case f.Fill != "" && isConstant(f.Type):
		g.Add(e.call("ConstField", text(key), at.code(), jen.Id(f.Type.Checks[0].Operand)))
	case f.Fill != "":
		g.If(isZero(f.Type, at)).Block(e.call("Literal", text(key+f.Fill))).
			Else().BlockFunc(func(g *jen.Group) { e.member(g, key, f.Type, at) })
	case f.Type.Name == "" && f.Type.Rest != nil && f.Type.Kind != types.External: // it declares a variable
		g.BlockFunc(func(g *jen.Group) { e.member(g, key, f.Type, at) })
	default:
		e.member(g, key, f.Type, at)
	}
}

// isConstant reports whether t is a plain string whose only rule is its one value.
func isConstant(t *types.Type) bool {
	return t.Kind == types.String && t.Name == "" && t.Rest == nil &&
		len(t.Checks) == 1 && t.Checks[0].Rule == "const"
}

func (e encoder) optional(g *jen.Group, f *types.Field, field place, key string) {
	present, value := presence(field, f)
	g.If(present).BlockFunc(func(g *jen.Group) {
		if f.NilIsAbsent() {
			e.member(g, key, f.Type.Elem, value.target())
		} else {
			e.member(g, key, f.Type, value)
		}
	})
}

// member writes a key and its value.
func (e encoder) member(g *jen.Group, key string, t *types.Type, at place) {
	if takesKey(t) {
		e.key = key
	} else {
		g.Add(e.call("Literal", text(key)))
	}
	e.value(g, t, at)
}

// takesKey reports whether the first call that writes a t can write its key too.
func takesKey(t *types.Type) bool {
	kinds := []types.Kind{types.Bool, types.Int, types.Float, types.String, types.List, types.Map}
	return t.Name == "" && t.Rest == nil && !t.Recursive && slices.Contains(kinds, t.Kind)
}
