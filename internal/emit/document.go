package emit

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/foreigngen"
	"github.com/evgen-dev/evgen/internal/emit/literal"
	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec"
)

func documentFile(file *jen.File, p *ir.Package) {
	packageComment(file, p)
	declare(file, jen.Const().Id("_").Op("=").Qual(generatedPath, "SupportsVersion2"),
		"If this does not compile, the evgen runtime in go.mod does not fit the generator: run go generate again.")
	declare(file, catalog(p), "Catalog lists every message of the document.")
	if !p.TypesOnly {
		declare(file, document(p), "Document ties together the channels and the application's receiving operations.")
		for _, c := range p.Channels {
			declare(file, channelVar(c), fmt.Sprintf("%s is the channel %q.", c.Var, c.Spec.Name), prose(c.Source.Title, c.Source.Summary, c.Source.Description))
		}
	}
	for _, m := range p.Messages {
		declare(file, messageVar(m), fmt.Sprintf("%s is the message %q.", m.Var, m.Info.Name),
			prose(m.Source.Title, m.Source.Summary, m.Source.Description), deprecation(m))
	}
}

// prose returns what the document says of something. A title counts only where there is nothing else.
func prose(title, summary, description string) string {
	if summary == description {
		description = ""
	}
	// gofmt takes a lone line with no full stop for a heading.
	if last, _ := utf8.DecodeLastRuneInString(summary); description != "" && (unicode.IsLetter(last) || unicode.IsDigit(last)) {
		summary += "."
	}
	return cmp.Or(strings.TrimSpace(summary+"\n\n"+description), title)
}

func deprecation(m *ir.Message) string {
	if m.Source.Deprecated {
		return "Deprecated: the document marks the message as deprecated."
	}
	return ""
}

func catalog(p *ir.Package) jen.Code {
	var messages []jen.Code
	for _, m := range p.Messages {
		messages = append(messages, jen.Id(m.Var))
	}
	return jen.Var().Id("Catalog").Op("=").Qual(generatedPath, "NewCatalog").Add(lines("(", ")", messages...))
}

func document(p *ir.Package) jen.Code {
	var channels, operations []jen.Code
	for _, c := range p.Channels {
		channels = append(channels, UntypedChannel(c))
	}
	if p.Application != nil {
		for _, r := range p.Application.Receivers {
			operations = append(operations, jen.Id(r.Var))
		}
	}
	list := func(name string, items []jen.Code) jen.Code {
		if len(items) == 0 {
			return jen.Nil()
		}
		return jen.Index().Op("*").Qual(busPath, name).Add(lines("{", "}", items...))
	}
	return jen.Var().Id("Document").Op("=").Qual(generatedPath, "NewDocument").
		Add(lines("(", ")", jen.Lit(p.Wire.Identity), list("Channel", channels), list("Operation", operations)))
}

// UntypedChannel returns a channel as a *bus.Channel.
func UntypedChannel(c *ir.Channel) *jen.Statement { return jen.Op("&").Id(c.Var).Dot("Channel") }

func channelVar(c *ir.Channel) jen.Code {
	inner := []jen.Code{field("Spec", Literal(c.Spec))}
	if len(c.Servers) > 0 {
		inner = append(inner, field("Servers", Literal(c.Servers)))
	}
	if len(c.Events) > 0 {
		var messages []literal.Expression
		for _, e := range c.Events {
			messages = append(messages, literal.Expression{Code: jen.Id(e.Message.Var), Width: len(e.Message.Var)})
		}
		inner = append(inner, field("Messages", literal.Composite(literal.Expression{Code: jen.Index().Qual(busPath, "Message"), Width: 16}, messages).Code))
	}
	if bindings := sendBindings(c); bindings != nil {
		inner = append(inner, field("SendBindings", bindings))
	}
	switch c.Envelope {
	case spec.EnvelopeStructured:
		inner = append(inner, field("Wrapper", jen.Qual(envelopePath, "Structured")))
	case spec.EnvelopeFlat:
		inner = append(inner, field("Wrapper", jen.Qual(envelopePath, "Flat")))
	case spec.EnvelopeNone:
		inner = append(inner, field("NoEnvelope", jen.True()))
	}
	outer := []jen.Code{field("Channel", jen.Qual(busPath, "Channel").Add(lines("{", "}", inner...)))}
	if c.Params != nil {
		outer = append(outer, field("Params", fieldsLiteral(c.Params)))
	}
	if c.Located != nil {
		outer = append(outer, field("Located", Literal(c.Located)))
	}
	return jen.Var().Id(c.Var).Op("=").Op("&").Qual(generatedPath, "ChannelOf").Types(FieldsType(c.Params)).Add(lines("{", "}", outer...))
}

// sendBindings returns nil where no message of the channel has any.
func sendBindings(c *ir.Channel) jen.Code {
	var pairs []jen.Code
	for _, e := range c.Events {
		if bindings := c.SendBindings[e.Message.Message]; len(bindings) > 0 {
			pairs = append(pairs, field(e.Message.Var, literals().Element(bindings).Code))
		}
	}
	if pairs == nil {
		return nil
	}
	return jen.Map(jen.Qual(busPath, "Message")).Qual(providerPath, "Bindings").Add(lines("{", "}", pairs...))
}

func fieldsLiteral(f *wire.Fields) jen.Code {
	fields := []jen.Code{field("Codec", typegen.Codec(f.Type))}
	if len(f.Fields) > 0 {
		fields = append(fields, field("Fields", Literal(f.Fields)))
	}
	if f.OtherJSON {
		fields = append(fields, field("OtherJSON", jen.True()))
	}
	return jen.Qual(generatedPath, "Fields").Types(FieldsType(f)).Add(lines("{", "}", fields...))
}

func messageVar(m *ir.Message) jen.Code {
	info := literals().Fields(m.Info)
	if m.Foreign != nil && m.Foreign.Framing != nil {
		info = append(info, literal.Expression{Code: field("Framing", foreigngen.Framing(m.Foreign)), Width: literal.LineWidth})
	}
	if m.AvroKey != nil {
		info = append(info, literal.Expression{Code: field("KeyFormat", jen.Id(m.AvroKey.Var)), Width: literal.LineWidth})
	}
	if m.AvroKey != nil && m.AvroKey.Framing != nil {
		info = append(info, literal.Expression{Code: field("KeyFraming", foreigngen.Framing(m.AvroKey)), Width: literal.LineWidth})
	}
	fields := []jen.Code{field("Spec", literal.Composite(literal.Expression{Code: jen.Qual(busPath, "MessageInfo"), Width: 16}, info).Code)}
	if m.Form != spec.FormNone {
		fields = append(fields, field("Payload", payloadCodec(m)))
	}
	if m.Headers != nil {
		fields = append(fields, field("Headers", fieldsLiteral(m.Headers)))
	}
	if m.Foreign != nil {
		fields = append(fields, field("ToJSON", foreigngen.ToJSON(m.Foreign)))
		if m.Info.Key.In == bus.InPayload {
			fields = append(fields, field("Find", foreigngen.Find(m.Foreign)))
		}
	}
	if m.Correlation != nil {
		fields = append(fields, field("Correlation", correlationFunc(m)))
	}
	if m.KeyType != nil {
		fields = append(fields, field("CheckKey", jen.Qual(generatedPath, "KeyCheck").Call(typegen.Codec(m.KeyType))))
	}
	return jen.Var().Id(m.Var).Op("=").Op("&").Qual(generatedPath, "MessageOf").Types(PayloadType(m), FieldsType(m.Headers)).Add(lines("{", "}", fields...))
}

func correlationFunc(m *ir.Message) jen.Code {
	payload := "p"
	headers := "_"
	target := jen.Op("&").Id("p")
	if m.Info.CorrelationID.In == bus.InHeader {
		payload = "_"
		headers = "h"
		target = jen.Op("&").Id("h")
	}
	for _, f := range m.Correlation {
		target.Dot(f.Name)
	}
	if m.Correlation[len(m.Correlation)-1].Type.Name != "" {
		target = jen.Parens(jen.Op("*").String()).Call(target)
	}
	return jen.Func().Params(jen.Id(payload).Op("*").Add(PayloadType(m)), jen.Id(headers).Op("*").Add(FieldsType(m.Headers))).
		Op("*").String().Values(jen.Return(target))
}

func payloadCodec(m *ir.Message) jen.Code {
	switch m.Form {
	case spec.FormJSON:
		return typegen.Codec(m.Type)
	case spec.FormPlain:
		return jen.Qual(codecPath, "Plain").Call(typegen.Codec(m.Type))
	case spec.FormText:
		return jen.Qual(codecPath, "Text")
	case spec.FormForeign:
		return foreigngen.Codec(m.Foreign)
	}
	return jen.Qual(codecPath, "Bytes")
}

// PayloadType returns the Go type of a message's payload.
func PayloadType(m *ir.Message) jen.Code {
	switch m.Form {
	case spec.FormJSON, spec.FormPlain:
		return typegen.GoType(m.Type)
	case spec.FormText:
		return jen.String()
	case spec.FormBytes:
		return jen.Index().Byte()
	case spec.FormForeign:
		return foreigngen.GoType(m.Foreign)
	}
	return jen.Qual(busPath, "None")
}

// FieldsType returns the Go type of headers or parameters, which may be nil.
func FieldsType(f *wire.Fields) jen.Code {
	if f == nil {
		return jen.Qual(busPath, "None")
	}
	return typegen.GoType(f.Type)
}

// generic instantiates a type of package bus with an event's payload, headers and parameters.
func generic(name string, e *ir.Event) *jen.Statement {
	return jen.Qual(busPath, name).Types(PayloadType(e.Message), FieldsType(e.Message.Headers), FieldsType(e.Channel.Params))
}
