package typegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
)

// decoder writes statements that read a value into a zero place.
type decoder struct{ body }

func decoding(set *types.Set) decoder { return decoder{body{set: set, coder: "d"}} }

func decoderParam() jen.Code { return jen.Id("d").Op("*").Qual(codecPath, "Decoder") }

func (d decoder) value(g *jen.Group, t *types.Type, at place) {
	if t.Name != "" {
		g.Id(at.expr).Dot("DecodeJSON").Call(jen.Id("d"))
		return
	}
	d.inline(g, t, at)
}

func (d decoder) inline(g *jen.Group, t *types.Type, at place) {
	d.checked(g, t, at, func(g *jen.Group, b body) {
		switch d := (decoder{b}); t.Kind {
		case types.List:
			d.list(g, t, at)
		case types.Map:
			g.Add(at.code()).Op("=").Add(goType(t)).Values()
			d.members(g, jen.Qual(codecPath, "NoKeys"), func(g *jen.Group, d decoder, m string) { d.entry(g, t.Elem, at, m) })
		case types.Struct:
			d.object(g, t, at)
		case types.Union:
			d.union(g, t, at)
		case types.Box:
			d.value(g, t.Elem, at.field(types.ValueField))
		case types.Checked:
			d.value(g, t.Elem, at)
		case types.Nullable:
			g.If(jen.Op("!").Add(d.call("Null"))).BlockFunc(func(g *jen.Group) {
				g.Add(at.field("Valid").code()).Op("=").True()
				d.value(g, t.Elem, at.field("V"))
			})
		case types.Pointer:
			d.pointer(g, t, at)
		case types.External:
			g.Add(d.call("External", at.address(), d.schema(t)))
		default:
			g.Add(at.code()).Op("=").Add(d.scalar(t))
		}
	})
}

func (d decoder) scalar(t *types.Type) jen.Code {
	var args []jen.Code
	if t.Bits != 0 {
		args = append(args, jen.Lit(t.Bits))
	}
	read := d.call(scalars[t.Kind].method, args...)
	if t.Lenient {
		return d.call("LenientTime")
	}
	if needsConversion(t) {
		return goType(t).Call(read)
	}
	return read
}

func alloc(t *types.Type) jen.Code {
	return jen.Qual(codecPath, "Alloc").Types(goType(t)).Call(jen.Id("d"))
}

func (d decoder) pointer(g *jen.Group, t *types.Type, at place) {
	read := func(g *jen.Group) {
		g.Add(at.code()).Op("=").Add(alloc(t.Elem))
		d.value(g, t.Elem, at.target())
	}
	if t.NilIsNull {
		g.If(jen.Op("!").Add(d.call("Null"))).BlockFunc(read)
	} else {
		read(g)
	}
}

func (d decoder) list(g *jen.Group, t *types.Type, at place) {
	i := d.local("i")
	next := jen.Qual(codecPath, "Item").Call(jen.Id("d"), at.address(), jen.Lit(t.Elem.ObjectsInside()))
	g.For(jen.Id(i).Op(":=").Lit(0), next, jen.Id(i).Op("++")).BlockFunc(func(g *jen.Group) {
		decoder{d.nested()}.value(g, t.Elem, at.index(i))
	})
}

// members writes the loop over an object.
func (d decoder) members(g *jen.Group, keys jen.Code, each func(g *jen.Group, d decoder, m string)) {
	m := d.local("m")
	g.Id(m).Op(":=").Add(d.call("Object", jen.Op("&").Add(keys)))
	g.For(d.call("Next", jen.Op("&").Id(m))).BlockFunc(func(g *jen.Group) {
		each(g, decoder{d.nested()}, m)
	})
}

// entry reads the value of an undeclared key into the map at a place.
func (d decoder) entry(g *jen.Group, elem *types.Type, at place, m string) {
	item := d.local("item")
	g.Var().Id(item).Add(goType(elem))
	d.value(g, elem, place{expr: item})
	g.Qual(codecPath, "Put").Call(jen.Id("d"), at.address(), jen.Id(m).Dot("Key"), jen.Id(item))
}

func (d decoder) object(g *jen.Group, t *types.Type, at place) {
	if len(t.Fields)+len(t.Forbidden) > 0 {
		g.Add(keyConstants(t))
	}
	read := func(g *jen.Group) {
		d.members(g, jen.Id(t.Table), func(g *jen.Group, d decoder, m string) {
			g.Switch(jen.Id(m).Dot("Index")).BlockFunc(func(g *jen.Group) { d.cases(g, t, at, m) })
		})
	}
	if t.Loose {
		g.If(jen.Op("!").Add(d.call("NotObject", at.field(types.LooseField).address()))).BlockFunc(read)
	} else {
		read(g)
	}
}

// indexes declares a constant for each entry of a type's table. A new entry then changes no line but its own.
func indexes(t *types.Type, names []string) jen.Code {
	return jen.Const().DefsFunc(func(g *jen.Group) {
		g.Id("_").Op("=").Iota().Op("-").Lit(1).Comment("// the order of " + t.Table)
		for _, name := range names {
			g.Id(name)
		}
	})
}

func keyConstants(t *types.Type) jen.Code {
	var names []string
	for _, f := range t.Fields {
		names = append(names, "key"+f.Name)
	}
	for _, f := range t.Forbidden {
		names = append(names, "forbidden"+f.Name)
	}
	return indexes(t, names)
}

func (d decoder) cases(g *jen.Group, t *types.Type, at place, m string) {
	for _, f := range t.Fields {
		g.Case(jen.Id("key" + f.Name)).BlockFunc(func(g *jen.Group) {
			field := at.field(f.Name)
			if !f.Required && !f.NilIsAbsent() {
				g.Add(field.field("Set").code()).Op("=").True()
				field = field.field("V")
			}
			d.value(g, f.Type, field)
		})
	}
	for _, f := range t.Forbidden {
		g.Case(jen.Id("forbidden" + f.Name)).Block(d.call("Fail", jen.Lit("false"), jen.Lit("")))
	}
	g.Default().BlockFunc(func(g *jen.Group) {
		switch extra := at.field(types.ExtraField); {
		case t.Extra == nil:
			g.Add(d.call("Fail", jen.Lit("additionalProperties"), jen.Lit("")))
		case holdsAnything(t.Extra):
			g.Add(d.call("Extra", extra.address(), jen.Id(m).Dot("Key")))
		default:
			d.entry(g, t.Extra, extra, m)
		}
	})
}
