package emit

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

// lineWidth is about the longest that a literal gets before it is broken into lines.
const lineWidth = 90

// constants holds the names of the runtime's constants, by value.
var constants = map[any]string{
	bus.InHeader: "InHeader", bus.InPayload: "InPayload",
	confluent.RecordName: "RecordName", confluent.TopicRecordName: "TopicRecordName",
	mqttbinding.AtMostOnce: "AtMostOnce", mqttbinding.ExactlyOnce: "ExactlyOnce",
	provider.StartAll: "StartAll", provider.StartLast: "StartLast", provider.StartNew: "StartNew",
	provider.StartLastPerSubject: "StartLastPerSubject", provider.StartSequence: "StartSequence", provider.StartTime: "StartTime",
}

// expression is Go code with a rough measure of its length.
type expression struct {
	code  *jen.Statement
	width int
}

// Literal returns the Go expression of a value that is made of the runtime's plain structs. It leaves out zero fields.
func Literal(v any) *jen.Statement { return literal(reflect.ValueOf(v), true).code }

// literal writes the type of a composite only if typed is set, since the elements of a slice need none.
func literal(v reflect.Value, typed bool) expression {
	switch x := v.Interface().(type) {
	case time.Duration:
		return expression{duration(x), 16}
	case time.Time:
		return expression{date(x.UTC()), 48}
	case nil:
		return expression{jen.Nil(), 3}
	}
	if e, ok := shorthand(v.Interface()); ok {
		return e
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		if !typed {
			return composite(jen.Null(), 0, fieldsOf(v))
		}
		return composite(typeName(t), len(t.String()), fieldsOf(v))
	case reflect.Pointer:
		e := literal(v.Elem(), true)
		return expression{jen.Op("&").Add(e.code), e.width}
	case reflect.Interface:
		if n, ok := v.Interface().(json.Number); ok {
			return expression{jen.Qual("encoding/json", "Number").Call(jen.Lit(string(n))), len(n) + 15}
		}
		return literal(v.Elem(), true)
	case reflect.Map:
		var pairs []expression
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			pairs = append(pairs, expression{jen.Lit(key.String()).Op(":").Add(literal(v.MapIndex(key), false).code), lineWidth})
		}
		return composite(jen.Map(jen.String()).Add(typeName(t.Elem())), 0, pairs)
	case reflect.Slice:
		elements := make([]expression, v.Len())
		for i := range elements {
			elements[i] = literal(v.Index(i), false)
		}
		if t.Name() != "" {
			return composite(typeName(t), len(t.String()), elements)
		}
		return composite(jen.Index().Add(typeName(t.Elem())), len(t.String()), elements)
	}
	return scalar(v)
}

func scalar(v reflect.Value) expression {
	var text string
	switch name := constants[v.Interface()]; {
	case name != "":
		return expression{jen.Qual(v.Type().PkgPath(), name), len(name) + 6}
	case v.CanInt():
		text = strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		text = strconv.FormatUint(v.Uint(), 10)
	case v.Kind() == reflect.Bool:
		text = strconv.FormatBool(v.Bool())
	default:
		text = strconv.Quote(v.String())
	}
	return expression{jen.Id(text), len(text)}
}

func typeName(t reflect.Type) *jen.Statement {
	if t.PkgPath() == "" {
		return jen.Id(cmp.Or(t.Name(), "any"))
	}
	return jen.Qual(t.PkgPath(), t.Name())
}

func fieldsOf(v reflect.Value) []expression {
	var fields []expression
	for f, value := range v.Fields() {
		if !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
			e := literal(value, true)
			fields = append(fields, expression{field(f.Name, e.code), len(f.Name) + 2 + e.width})
		}
	}
	return fields
}

func composite(name *jen.Statement, width int, items []expression) expression {
	codes := make([]jen.Code, len(items))
	for i, item := range items {
		codes[i], width = item.code, width+item.width+2
	}
	if width > lineWidth {
		return expression{name.Add(lines("{", "}", codes...)), width}
	}
	return expression{name.Values(codes...), width}
}

func field(name string, value jen.Code) *jen.Statement { return jen.Id(name).Op(":").Add(value) }

func duration(d time.Duration) *jen.Statement {
	unit, name := time.Nanosecond, "Nanosecond"
	for larger, largerName := range map[time.Duration]string{time.Millisecond: "Millisecond", time.Second: "Second", time.Minute: "Minute", time.Hour: "Hour"} {
		if d%larger == 0 && larger > unit {
			unit, name = larger, largerName
		}
	}
	switch d {
	case 0:
		return jen.Lit(0)
	case unit:
		return jen.Qual("time", name)
	}
	return jen.Id(strconv.FormatInt(int64(d/unit), 10)).Op("*").Qual("time", name)
}

func date(t time.Time) *jen.Statement {
	return jen.Qual("time", "Date").Call(
		jen.Lit(t.Year()), jen.Qual("time", t.Month().String()), jen.Lit(t.Day()),
		jen.Lit(t.Hour()), jen.Lit(t.Minute()), jen.Lit(t.Second()), jen.Lit(t.Nanosecond()), jen.Qual("time", "UTC"))
}
