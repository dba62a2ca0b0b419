package typegen

import (
	"reflect"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/literal"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// tables writes the runtime's schemas and unions as Go literals.
type tables struct{ set *types.Set }

func (w tables) declare(file *jen.File) {
	var late []jen.Code
	for _, table := range w.set.Tables {
		value := w.value(*table.Schema)
		if table.Cyclic {
			file.Var().Id(table.Name).Qual(codecPath, "Schema").Line()
			late = append(late, jen.Id(table.Name).Op("=").Add(value))
		} else {
			file.Var().Id(table.Name).Op("=").Add(value).Line()
		}
	}
	if late != nil {
		file.Comment("These schemas refer to themselves, which an initializer may not.")
		file.Func().Id("init").Params().Block(late...)
	}
}

func (w tables) union(u *codec.Union) jen.Code {
	return w.printer().Reflected(reflect.ValueOf(u).Elem()).Code // a Union must not be copied
}

func (w tables) value(v any) jen.Code { return w.printer().Value(v).Code }

func (w tables) printer() literal.Printer { return literal.Printer{Special: w.special, Breaks: breaks} }

func (w tables) special(v any) (literal.Expression, bool) {
	switch v := v.(type) {
	case codec.Kind:
		return literal.Expression{Code: kinds(v)}, true
	case string:
		return literal.Expression{Code: text(v), Width: len(v) + len(`""`)}, true
	case *types.Pattern:
		return literal.Expression{Code: jen.Id(v.Name)}, true
	case *codec.Schema:
		if table := w.set.TableOf[v]; table != nil {
			return literal.Expression{Code: jen.Op("&").Id(table.Name)}, true
		}
	}
	return literal.Expression{}, false
}

// breaks goes by the number of items where it can, so that a table keeps its layout when one of them changes.
func breaks(t reflect.Type, items []literal.Expression) bool {
	const mostFieldsOnALine = 4
	switch {
	case t.Kind() == reflect.Struct:
		return len(items) > mostFieldsOnALine
	case t.Kind() == reflect.Map || t.Elem() == reflect.TypeFor[codec.Key]():
		return len(items) > 0
	case t.Elem().Kind() == reflect.String:
		return literal.Width(items) > literal.LineWidth
	}
	return len(items) > 1
}

// kinds spells out a set, or what it lacks where that is one name.
func kinds(set codec.Kind) *jen.Statement {
	if lacking := kindNames(codec.Any &^ set); len(lacking) == 1 {
		return jen.Qual(codecPath, "Any").Op("&^").Add(lacking[0])
	}
	return jen.Union(kindNames(set)...)
}

func kindNames(set codec.Kind) (names []jen.Code) {
	for _, k := range []struct {
		kind codec.Kind
		name string
	}{
		{codec.Null, "Null"}, {codec.Boolean, "Boolean"}, {codec.Number, "Number"}, {codec.Integer, "Integer"},
		{codec.Fraction, "Fraction"}, {codec.String, "String"}, {codec.Array, "Array"}, {codec.Object, "Object"},
	} {
		if set&k.kind == k.kind {
			names = append(names, jen.Qual(codecPath, k.name))
			set &^= k.kind
		}
	}
	return names
}
