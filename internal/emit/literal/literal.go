// Package literal writes values of the runtime's plain types as Go expressions. It goes by reflection, so that a field
// added to the runtime cannot be left out of generated code.
package literal

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dave/jennifer/jen"
)

// LineWidth is about the longest that a literal gets before it is broken into lines.
const LineWidth = 90

// Expression is Go code with a rough measure of its length.
type Expression struct {
	Code  *jen.Statement
	Width int
}

// Printer writes literals, leaving out fields that are zero or unexported.
type Printer struct {
	// Special may give the expression for a value, such as the name of a constant or a variable. It may be nil.
	Special func(value any) (Expression, bool)
	// Breaks says whether a struct, a slice or a map gets a line for each item. If it is nil, the width decides.
	Breaks func(t reflect.Type, items []Expression) bool
}

// Value returns the expression for v.
func (p Printer) Value(v any) Expression { return p.value(reflect.ValueOf(v), true) }

// Element is Value for an element of a slice or a map, which needs no type.
func (p Printer) Element(v any) Expression { return p.value(reflect.ValueOf(v), false) }

// Reflected is Value for a value that is of an interface type, or must not be copied.
func (p Printer) Reflected(v reflect.Value) Expression { return p.value(v, true) }

// Fields returns "Name: value" for each field of a struct that is set.
func (p Printer) Fields(v any) []Expression { return p.fields(reflect.ValueOf(v)) }

// value writes the type of a struct only if typed is set, since the elements of a slice or a map need none.
func (p Printer) value(v reflect.Value, typed bool) Expression {
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return word("nil")
	}
	if p.Special != nil {
		if e, ok := p.Special(v.Interface()); ok {
			return e
		}
	}
	switch x := v.Interface().(type) {
	case time.Duration:
		return Expression{duration(x), len("30 * time.Second")}
	case time.Time:
		return Expression{date(x.UTC()), len("time.Date(2030, time.May, 1, 0, 0, 0, 0, time.UTC)")}
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		if !typed {
			return p.composite(t, Expression{Code: jen.Null()}, p.fields(v))
		}
		return p.composite(t, typeName(t), p.fields(v))
	case reflect.Pointer:
		return p.pointer(v.Elem(), typed)
	case reflect.Interface:
		if n, ok := v.Interface().(json.Number); ok { // its digits alone would be a string
			return Expression{jen.Qual("encoding/json", "Number").Call(jen.Lit(string(n))), len(n) + len(`json.Number("")`)}
		}
		return p.value(v.Elem(), true)
	case reflect.Map:
		return p.composite(t, Expression{Code: jen.Map(jen.String()).Add(typeName(t.Elem()).Code)}, p.entries(v))
	case reflect.Slice:
		items := make([]Expression, v.Len())
		for i := range items {
			items[i] = p.value(v.Index(i), false)
		}
		if !typed && t.Name() != "" {
			return p.composite(t, Expression{Code: jen.Null()}, items)
		}
		return p.composite(t, typeName(t), items)
	}
	return scalar(v)
}

func (p Printer) pointer(target reflect.Value, typed bool) Expression {
	e := p.value(target, typed)
	switch {
	case target.Kind() != reflect.Struct:
		e.Code = jen.New(e.Code)
	case typed:
		e.Code = jen.Op("&").Add(e.Code)
	}
	return e
}

func (p Printer) fields(v reflect.Value) []Expression {
	var fields []Expression
	for f, value := range v.Fields() {
		if f.IsExported() && !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
			e := p.value(value, true)
			fields = append(fields, Expression{jen.Id(f.Name).Op(":").Add(e.Code), len(f.Name+": ") + e.Width})
		}
	}
	return fields
}

// entries counts each entry of a map as a full line.
func (p Printer) entries(v reflect.Value) []Expression {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	var entries []Expression
	for _, key := range keys {
		entries = append(entries, Expression{p.value(key, false).Code.Op(":").Add(p.value(v.MapIndex(key), false).Code), LineWidth})
	}
	return entries
}

func (p Printer) composite(t reflect.Type, name Expression, items []Expression) Expression {
	if p.Breaks == nil {
		return Composite(name, items)
	}
	return braced(name, items, p.Breaks(t, items))
}

// Composite returns a type's name and then items in braces, on one line if they fit.
func Composite(name Expression, items []Expression) Expression {
	return braced(name, items, len(items) > 0 && name.Width+Width(items) > LineWidth)
}

func braced(name Expression, items []Expression, linePerItem bool) Expression {
	braces := jen.Options{Open: "{", Close: "}", Separator: ",", Multi: linePerItem}
	return Expression{name.Code.Custom(braces, Codes(items)...), name.Width + Width(items)}
}

// Width returns the length of items with a comma and a space after each.
func Width(items []Expression) (width int) {
	for _, item := range items {
		width += item.Width + len(", ")
	}
	return width
}

// Codes returns the code of each item.
func Codes(items []Expression) []jen.Code {
	codes := make([]jen.Code, len(items))
	for i, item := range items {
		codes[i] = item.Code
	}
	return codes
}

func word(text string) Expression { return Expression{jen.Id(text), len(text)} }

func scalar(v reflect.Value) Expression {
	switch {
	case v.CanInt():
		return word(strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return word(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		return word(strconv.FormatFloat(v.Float(), 'f', -1, 64))
	case v.Kind() == reflect.Bool:
		return word(strconv.FormatBool(v.Bool()))
	}
	return word(strconv.Quote(v.String()))
}

func typeName(t reflect.Type) Expression {
	var code *jen.Statement
	switch {
	case t.PkgPath() != "":
		code = Qual(t.PkgPath(), t.Name())
	case t.Kind() == reflect.Pointer:
		code = jen.Op("*").Add(typeName(t.Elem()).Code)
	case t.Kind() == reflect.Slice:
		code = jen.Index().Add(typeName(t.Elem()).Code)
	default:
		code = jen.Id(cmp.Or(t.Name(), "any"))
	}
	return Expression{code, len(t.String())}
}

// Qual names something of a package. The runtime's descriptors are defined in an internal one, so they go by their aliases.
func Qual(path, name string) *jen.Statement {
	runtime, isModel := strings.CutSuffix(path, "/internal/model")
	switch {
	case !isModel:
		return jen.Qual(path, name)
	case slices.Contains([]string{"Delivery", "Location", "InHeader", "InPayload"}, name):
		return jen.Qual(runtime+"/bus", name)
	}
	return jen.Qual(runtime+"/generated", name)
}
