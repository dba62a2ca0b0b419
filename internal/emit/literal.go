package emit

import (
	"reflect"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/literal"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

// constants holds the names of the runtime's constants, by value.
var constants = map[any]string{
	generated.FromApplication: "FromApplication", generated.ToApplication: "ToApplication",
	bus.InHeader: "InHeader", bus.InPayload: "InPayload",
	confluent.RecordName: "RecordName", confluent.TopicRecordName: "TopicRecordName",
	mqttbinding.AtMostOnce: "AtMostOnce", mqttbinding.ExactlyOnce: "ExactlyOnce",
	provider.StartAll: "StartAll", provider.StartLast: "StartLast", provider.StartNew: "StartNew",
	provider.StartLastPerSubject: "StartLastPerSubject", provider.StartSequence: "StartSequence", provider.StartTime: "StartTime",
}

// literals writes the runtime's descriptors.
func literals() literal.Printer { return literal.Printer{Special: byName} }

// Literal returns the Go expression of a value that is made of the runtime's plain structs. It leaves out zero fields.
func Literal(v any) *jen.Statement { return literals().Value(v).Code }

// byName writes a value by the runtime's constant or function for it, where there is one.
func byName(v any) (literal.Expression, bool) {
	value := reflect.ValueOf(v)
	if !value.IsValid() || !value.Comparable() || constants[v] == "" {
		return shorthand(v)
	}
	return literal.Expression{Code: literal.Qual(value.Type().PkgPath(), constants[v]), Width: len(constants[v]) + 6}, true
}

func field(name string, value jen.Code) *jen.Statement { return jen.Id(name).Op(":").Add(value) }
