// Package foreigngen writes the Go for Avro and Protobuf payloads.
package foreigngen

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/literal"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

const (
	avroPackage      = "github.com/evgen-dev/evgen/runtime/codec/avro"
	protobufPackage  = "github.com/evgen-dev/evgen/runtime/codec/protobuf"
	confluentPackage = "github.com/evgen-dev/evgen/runtime/codec/confluent"
	uuidPackage      = "github.com/google/uuid"
)

// GoType returns the payload's Go type.
func GoType(p *foreign.Payload) *jen.Statement {
	switch {
	case p.Avro != nil:
		return avroType(p.Avro.Root)
	case p.Message.Import != "":
		return jen.Op("*").Qual(p.Message.Import, p.Message.Name)
	}
	return jen.Op("*").Id(p.Message.Name)
}

// Codec returns an expression of type codec.Codec for the payload.
func Codec(p *foreign.Payload) jen.Code { return jen.Id(p.Var).Dot("Codec").Call() }

// ToJSON returns the function that gives the payload's JSON view.
func ToJSON(p *foreign.Payload) jen.Code { return jen.Id(p.Var).Dot("JSON") }

// Find returns the function that reads a key from the typed payload.
func Find(p *foreign.Payload) jen.Code { return jen.Id(p.Var).Dot("Find") }

// Framing returns a *confluent.Framing, for a payload that has one.
func Framing(p *foreign.Payload) jen.Code {
	return jen.Op("&").Qual(confluentPackage, "Framing").ValuesFunc(func(g *jen.Group) {
		g.Id("Format").Op(":").Id(p.Var)
		if name := map[confluent.Strategy]string{confluent.RecordName: "RecordName", confluent.TopicRecordName: "TopicRecordName"}[p.Framing.Strategy]; name != "" {
			g.Id("Strategy").Op(":").Qual(confluentPackage, name)
		}
		if p.Framing.OfKey {
			g.Id("OfKey").Op(":").True()
		}
		if p.Framing.InHeader {
			g.Id("InHeader").Op(":").True()
		}
		if p.Framing.Required {
			g.Id("Required").Op(":").True()
		}
	})
}

// Payloads writes the variable of each payload, and the schemas that they hold.
func Payloads(file *jen.File, set *foreign.Set) {
	nameImports(file)
	for _, p := range set.Payloads {
		value := protobufPayload
		if p.Avro != nil {
			value = avroPayload
		}
		file.Var().Id(p.Var).Op("=").Add(value(p)).Line()
	}
	written := map[string]bool{"": true}
	for _, p := range set.Payloads {
		if !written[p.SchemaVar] {
			written[p.SchemaVar] = true
			file.Add(schemaDeclaration(p)).Line()
		}
	}
}

func schemaDeclaration(p *foreign.Payload) jen.Code {
	if p.Avro != nil {
		return jen.Const().Id(p.SchemaVar).Op("=").Add(rawString(indent(p.Avro.Text)))
	}
	return jen.Var().Id(p.SchemaVar).Op("=").Add(registrySchema(p.Protobuf.Source()))
}

func nameImports(file *jen.File) {
	file.ImportNames(map[string]string{avroPackage: "avro", protobufPackage: "protobuf", confluentPackage: "confluent", uuidPackage: "uuid"})
}

func avroPayload(p *foreign.Payload) jen.Code {
	if p.IsKey {
		return jen.Qual(avroPackage, "NewKey").Types(GoType(p)).Call(jen.Id(p.SchemaVar))
	}
	encoding := [...]string{foreign.Binary: "Binary", foreign.OwnJSON: "JSON", foreign.PlainJSON: "PlainJSON"}[p.Encoding]
	return jen.Qual(avroPackage, "New").Types(GoType(p)).Call(jen.Qual(avroPackage, encoding), jen.Id(p.SchemaVar))
}

// indent gives a changed field a diff of its own lines.
func indent(schema string) string {
	var out bytes.Buffer
	if json.Indent(&out, []byte(schema), "", "\t") != nil {
		return schema
	}
	return out.String()
}

func protobufPayload(p *foreign.Payload) jen.Code {
	encoding := "JSON"
	if p.Encoding == foreign.Binary {
		encoding = "Binary"
	}
	value := jen.Qual(protobufPackage, "New").Call(jen.Qual(protobufPackage, encoding), jen.Parens(GoType(p)).Call(jen.Nil()))
	if p.Framing == nil {
		return value
	}
	return value.Dot("WithSource").CallFunc(func(g *jen.Group) {
		g.Id(p.SchemaVar)
		for _, index := range p.Protobuf.Indexes() {
			g.Lit(index)
		}
	})
}

func registrySchema(s confluent.Schema) jen.Code {
	sources := func(v any) (literal.Expression, bool) {
		text, _ := v.(string)
		return literal.Expression{Code: rawString(text), Width: literal.LineWidth}, strings.Contains(text, "\n")
	}
	return literal.Printer{Special: sources}.Value(s).Code
}

// rawString keeps the lines of text where a raw string can hold it.
func rawString(text string) *jen.Statement {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	// The go command finds a directive by its line alone, also inside a string.
	if !strconv.CanBackquote(strings.ReplaceAll(text, "\n", "")) || strings.Contains(text, "//go:") {
		return jen.Lit(text)
	}
	return jen.Op("`" + text + "`")
}
