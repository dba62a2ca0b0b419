package typegen

import (
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
)

// place is a Go expression that can be assigned to, or a pointer to one.
type place struct {
	expr    string
	pointer bool
}

var receiver = place{expr: "v", pointer: true}

func (p place) String() string {
	if p.pointer {
		return "*" + p.expr
	}
	return p.expr
}

func (p place) code() *jen.Statement { return jen.Id(p.String()) }

func (p place) address() *jen.Statement {
	if p.pointer {
		return jen.Id(p.expr)
	}
	return jen.Id("&" + p.expr)
}

func (p place) field(name string) place { return place{expr: p.expr + "." + name} }

func (p place) index(i string) place {
	if p.pointer {
		return place{expr: "(*" + p.expr + ")[" + i + "]"}
	}
	return place{expr: p.expr + "[" + i + "]"}
}

// target is what the pointer at p points to.
func (p place) target() place { return place{expr: p.String(), pointer: true} }

// presence returns the test for an optional field being there, and the place of its value.
func presence(at place, f *types.Field) (jen.Code, place) {
	if f.NilIsAbsent() {
		return at.code().Op("!=").Nil(), at
	}
	return at.field("Set").code(), at.field("V")
}

// body is what writing a decoder and an encoder have in common.
type body struct {
	set *types.Set
	// coder is the name of the decoder or encoder.
	coder string
	// depth counts the enclosing loops and marks, to keep their variables apart.
	depth int
}

func (b body) call(method string, args ...jen.Code) *jen.Statement {
	return jen.Id(b.coder).Dot(method).Call(args...)
}

func (b body) local(name string) string {
	if b.depth == 0 {
		return name
	}
	return name + strconv.Itoa(b.depth+1)
}

func (b body) nested() body {
	b.depth++
	return b
}

// checked surrounds the code that reads or writes a value with its checks.
func (b body) checked(g *jen.Group, t *types.Type, at place, code func(*jen.Group, body)) {
	if t.Recursive {
		g.If(b.call("Stopped")).Block(jen.Return())
	}
	run := func(g *jen.Group, inner body) {
		code(g, inner)
		for _, c := range t.Checks {
			if b.coder == "e" && c.Rule == "precision" || b.coder == "d" && c.Rule == "enum" && t.Open {
				continue // each holds in one direction only
			}
			g.Add(b.call("Assert", b.condition(t, c, at), jen.Lit(c.Rule), text(c.Limit)))
		}
	}
	if t.Rest == nil || t.Kind == types.External {
		run(g, b)
		return
	}
	mark := b.local("mark")
	g.Id(mark).Op(":=").Add(b.call("Mark"))
	run(g, b.nested())
	check := b.call("Check", jen.Id(mark), b.schema(t))
	if t.IsSet() {
		g.If(jen.Op("!").Qual(codecPath, "Distinct").Call(at.code())).Block(check)
	} else {
		g.Add(check)
	}
}

// schema returns the address of t's Rest, or nil.
func (b body) schema(t *types.Type) jen.Code {
	if t.Rest == nil {
		return jen.Nil()
	}
	return jen.Op("&").Id(b.set.TableOf[t.Rest].Name)
}

var operators = map[string]string{
	"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<", "const": "==",
	"minItems": ">=", "maxItems": "<=", "minProperties": ">=", "maxProperties": "<=",
}

// condition returns the test of one keyword.
func (b body) condition(t *types.Type, c types.Check, at place) jen.Code {
	op := operators[c.Rule]
	operand := jen.Id(c.Operand)
	switch c.Rule {
	case "enum":
		known := jen.Id(at.expr).Dot(knownMethod(t)).Call()
		if t.Open {
			return known.Op("||").Op("!").Add(b.call("Publishing"))
		}
		return known
	case "precision":
		return b.call("Exact", basic(t, at))
	case "minLength":
		return jen.Qual(codecPath, "MinLength").Call(basic(t, at), operand)
	case "maxLength":
		return jen.Qual(codecPath, "MaxLength").Call(basic(t, at), operand)
	case "format":
		return jen.Qual(formatPath, c.Operand).Call(basic(t, at))
	case "pattern":
		if c.Pattern.Backtracks {
			return b.call("Matches", jen.Id(c.Pattern.Name), basic(t, at))
		}
		return jen.Id(c.Pattern.Name).Dot("Match").Call(basic(t, at))
	case "multipleOf":
		return b.call("MultipleOf", jen.Lit(c.Limit))
	case "minItems", "maxItems", "minProperties", "maxProperties":
		return jen.Len(at.code()).Op(op).Add(operand)
	}
	if t.Kind == types.Float && len(op) == 2 { // a number beyond the limit may have been rounded onto it
		return at.code().Op(op[:1]).Add(operand).Op("||").Add(b.call("Compare", jen.Lit(c.Limit))).Op(op).Lit(0)
	}
	if t.Kind == types.Float && b.coder == "d" { // and so may one within it
		return at.code().Op(op).Add(operand).Op("||").Qual(codecPath, "Inside").Call(jen.Id("d"), at.address(), jen.Lit(c.Limit), jen.Lit(sides[op]))
	}
	return at.code().Op(op).Add(operand)
}

var sides = map[string]int{"<": -1, ">": 1}

// scalars gives the method that reads or writes each kind, and the Go type that it uses if a conversion may be needed.
var scalars = map[types.Kind]struct{ method, basic string }{
	types.Bool: {"Bool", "bool"}, types.Int: {"Int", "int64"}, types.Uint: {"Uint", "uint64"}, types.Float: {"Float", "float64"},
	types.String: {"Text", "string"}, types.Number: {"Number", ""}, types.Time: {"Time", ""}, types.Bytes: {"Base64", ""}, types.Raw: {"Raw", ""},
}

func needsConversion(t *types.Type) bool { return t.Name != "" || t.Bits != 0 && t.Bits != 64 }

// basic returns the scalar at a place as the type that the runtime uses.
func basic(t *types.Type, at place) jen.Code {
	if needsConversion(t) {
		return jen.Id(scalars[t.Kind].basic).Call(at.code())
	}
	return at.code()
}

// holdsAnything reports whether t is raw JSON with nothing to check.
func holdsAnything(t *types.Type) bool { return t.Kind == types.Raw && t.Rest == nil }
