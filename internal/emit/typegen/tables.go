package typegen

import (
	"reflect"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
)

// tables writes the runtime's schemas and unions as Go literals. It goes by
// reflection, so that a keyword added to the runtime cannot be left out here.
type tables struct{ set *types.Set }

func (w tables) declare(file *jen.File) {
	var late []jen.Code
	for _, table := range w.set.Tables {
		value := w.literal(reflect.ValueOf(*table.Schema))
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

func (w tables) union(u *codec.Union) jen.Code { return w.literal(reflect.ValueOf(u).Elem()) }

func (w tables) literal(v reflect.Value) *jen.Statement {
	if v.Kind() == reflect.Struct {
		return typeName(v.Type()).Add(w.fields(v))
	}
	switch value := v.Interface().(type) {
	case codec.Kind:
		return kinds(value)
	case string:
		return text(value)
	case bool:
		return jen.Lit(value)
	case int:
		return count(value)
	case *int:
		return jen.New(count(*value))
	case []string:
		return stringList(value)
	case *types.Pattern:
		return jen.Id(value.Name)
	case map[string]*codec.Schema:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
		var entries []jen.Code
		for _, key := range keys {
			entries = append(entries, text(key.String()).Op(":").Add(w.element(v.MapIndex(key))))
		}
		return jen.Map(jen.String()).Add(typeName(v.Type().Elem()), braces(entries, true))
	case *codec.Schema:
		if table := w.set.TableOf[value]; table != nil {
			return jen.Op("&").Id(table.Name)
		}
	}
	if v.Kind() == reflect.Pointer {
		return jen.Op("&").Add(w.literal(v.Elem()))
	}
	var items []jen.Code
	for i := range v.Len() {
		items = append(items, w.element(v.Index(i)))
	}
	return jen.Index().Add(typeName(v.Type().Elem()), braces(items, len(items) > 1))
}

// element writes an item of a slice or map, where Go lets the type be left out.
func (w tables) element(v reflect.Value) jen.Code {
	if s, ok := v.Interface().(*codec.Schema); ok && s == nil {
		return jen.Nil()
	} else if ok && w.set.TableOf[s] != nil {
		return w.literal(v)
	}
	return w.fields(reflect.Indirect(v))
}

func (w tables) fields(v reflect.Value) jen.Code {
	var fields []jen.Code
	for field, value := range v.Fields() {
		if field.IsExported() && !value.IsZero() {
			fields = append(fields, jen.Id(field.Name).Op(":").Add(w.literal(value)))
		}
	}
	return braces(fields, len(fields) > 4)
}

func typeName(t reflect.Type) *jen.Statement {
	if t.Kind() == reflect.Pointer {
		return jen.Op("*").Add(typeName(t.Elem()))
	}
	return jen.Qual(t.PkgPath(), t.Name())
}

func braces(items []jen.Code, linePerItem bool) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: linePerItem}, items...)
}

// count fits an int on every platform, and is still far more than a payload can hold.
func count(n int) *jen.Statement { return jen.Lit(min(n, 1<<31-1)) }

func stringList(items []string) *jen.Statement {
	var literals []jen.Code
	length := 0
	for _, item := range items {
		literals, length = append(literals, text(item)), length+len(item)+4
	}
	return jen.Index().String().Add(braces(literals, length > 90))
}

func kinds(set codec.Kind) *jen.Statement {
	if set == codec.Any&^codec.Null {
		return jen.Qual(codecPath, "Any").Op("&^").Qual(codecPath, "Null")
	}
	var names []jen.Code
	for _, k := range []struct {
		kind codec.Kind
		name string
	}{
		{codec.Null, "Null"}, {codec.Boolean, "Boolean"}, {codec.Number, "Number"}, {codec.Integer, "Integer"},
		{codec.Fraction, "Fraction"}, {codec.String, "String"}, {codec.Array, "Array"}, {codec.Object, "Object"},
	} {
		if set&k.kind == k.kind {
			names, set = append(names, jen.Qual(codecPath, k.name)), set&^k.kind
		}
	}
	return jen.Union(names...)
}
