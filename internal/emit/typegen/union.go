package typegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
)

// untaggedField is set in a union whose value arrived with no tag, so that it goes out again with none.
const untaggedField = "untagged"

// variantPlace is the variable that holds the variant at hand.
var variantPlace = place{expr: "variant"}

func unionFields(g *jen.Group, t *types.Type) {
	g.Id(types.ValueField).Id(t.Interface)
	if t.KeepsUntagged {
		g.Line().Add(Comment(untaggedField + " marks a value that was decoded with no tag, and so is encoded with none.")).Id(untaggedField).Bool()
	}
}

func (d decoder) union(g *jen.Group, t *types.Type, at place) {
	table := jen.Op("&").Id(t.Table)
	if t.KeepsUntagged {
		g.Add(at.field(untaggedField).code()).Op("=").Add(d.call("Untagged", table))
	}
	var names []string
	constants := map[*types.Type][]jen.Code{}
	scope := naming.NewScope()
	for _, variant := range t.Variants {
		name := scope.Claim("branch" + variant.Name)
		names = append(names, name)
		constants[variant] = append(constants[variant], jen.Id(name))
	}
	g.Add(indexes(t, names))
	g.Switch(d.call("Choose", table)).BlockFunc(func(g *jen.Group) {
		for _, variant := range t.DistinctVariants() {
			g.Case(constants[variant]...).BlockFunc(func(g *jen.Group) {
				if variant.IsStruct() {
					g.Add(variantPlace.code()).Op(":=").Add(alloc(variant))
				} else {
					g.Var().Add(variantPlace.code(), goType(variant))
				}
				d.value(g, variant, variantPlace)
				g.Add(at.field(types.ValueField).code()).Op("=").Add(variantPlace.code())
			})
		}
	})
}

func (e encoder) union(g *jen.Group, t *types.Type, at place) {
	start := jen.Id("start")
	table := jen.Op("&").Id(t.Table)
	discriminated := t.Choice.Discriminator != ""
	if t.Overlaps || discriminated {
		g.Add(start).Op(":=").Add(e.call("Mark"))
	}
	g.Switch(variantPlace.code().Op(":=").Add(at.field(types.ValueField).code()).Assert(jen.Type())).BlockFunc(func(g *jen.Group) {
		for _, variant := range t.DistinctVariants() {
			g.Case(variantType(variant)).BlockFunc(func(g *jen.Group) {
				e.variant(g, t, variant, at)
				if discriminated {
					g.Add(e.call("Selects", start, table, jen.Lit(variant.Name)))
				}
			})
		}
		g.Default().Block(e.call("NoVariant"))
	})
	if t.Overlaps && !discriminated {
		g.Add(e.call("Unambiguous", start, table))
	}
}

func (e encoder) variant(g *jen.Group, union, variant *types.Type, at place) {
	if !variant.IsStruct() {
		e.value(g, variant, variantPlace)
		return
	}
	g.If(e.call("Present", variantPlace.code().Op("!=").Nil())).BlockFunc(func(g *jen.Group) {
		if fill := union.Fills[variant]; fill != nil {
			fillTag(g, union, variant, fill, at)
		}
		e.value(g, variant, variantPlace)
		if union.Overlaps && union.Choice.Discriminator == "" && union.Rest == nil && union.ApartByKeys(variant) {
			g.Add(returnIfApart(variant))
		}
	})
}

// returnIfApart skips the check for a second match, which is all that follows.
func returnIfApart(variant *types.Type) jen.Code {
	done := jen.Return().Comment("// it lacks a key of each other branch")
	if variant.Extra == nil {
		return done
	}
	return jen.If(jen.Len(variantPlace.field(types.ExtraField).code()).Op("==").Lit(0)).Block(done)
}

// fillTag writes the statement that swaps a variant with no tag for a copy that has one. The caller's value stays as it is.
func fillTag(g *jen.Group, union, variant *types.Type, fill *types.Fill, at place) {
	object := variantPlace
	if variant.Kind == types.Box {
		object = object.field(types.ValueField)
	}
	missing, set := tagAccess(fill, object)
	if union.KeepsUntagged {
		missing = missing.Op("&&").Op("!").Add(at.field(untaggedField).code())
	}
	g.If(missing).BlockFunc(func(g *jen.Group) {
		g.Add(variantPlace.code()).Op("=").New(variantPlace.target().code())
		for _, statement := range set {
			g.Add(statement)
		}
	})
}

// tagAccess returns the test for an object having no tag, and the statements that give it one.
func tagAccess(fill *types.Fill, object place) (missing *jen.Statement, set []jen.Code) {
	if fill.Field == nil {
		extra := object.field(types.ExtraField)
		tagged := jen.Qual(codecPath, "WithTag").Call(extra.code(), text(fill.Key), text(fill.Tag))
		return extra.code().Index(text(fill.Key)).Op("==").Nil(), []jen.Code{extra.code().Op("=").Add(tagged)}
	}
	at := object.field(fill.Field.Name)
	var flags []place
	if !fill.Field.Required {
		flags = append(flags, at.field("Set"))
		at = at.field("V")
	}
	if fill.Field.Type.Kind == types.Nullable {
		flags = append(flags, at.field("Valid"))
		at = at.field("V")
	}
	for _, flag := range flags {
		set = append(set, flag.code().Op("=").True())
	}
	t := fill.Field.Type.Underlying()
	missing = isZero(t, at)
	value := text(fill.Tag)
	switch {
	case t.Kind == types.Raw:
		value = jen.Index().Byte().Call(text(fill.JSON))
	case t.ZeroTag() != "":
		value = jen.Id(fill.Tag)
		if len(flags) > 0 { // a zero that is set is a tag
			missing = jen.Op("!").Add(flags[len(flags)-1].code())
		}
	}
	return missing, append(set, at.code().Op("=").Add(value))
}

// isZero returns the test for a tag's field having its zero value.
func isZero(t *types.Type, at place) *jen.Statement {
	switch t.Kind {
	case types.Raw:
		return at.code().Op("==").Nil()
	case types.Bool:
		return jen.Op("!").Add(at.code())
	case types.Int, types.Uint, types.Float:
		return at.code().Op("==").Lit(0)
	}
	return at.code().Op("==").Lit("")
}
