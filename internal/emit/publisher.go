package emit

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/spec"
)

func publisherFile(file *jen.File, p *ir.Package) {
	if p.Application == nil || len(p.Application.Senders) == 0 {
		return
	}
	declare(file, jen.Type().Id("Publisher").Struct(jen.Id("bus").Op("*").Qual(busPath, "Bus")),
		"Publisher sends what the application sends. It validates each event, and is safe for concurrent use.")
	declare(file, jen.Func().Id("NewPublisher").Params(busParam()).Op("*").Id("Publisher").
		Block(jen.Return(jen.Op("&").Id("Publisher").Values(field("bus", jen.Id("b"))))),
		"NewPublisher returns a publisher that sends through b.")
	for _, s := range p.Application.Senders {
		owner{"p", "Publisher"}.sender(file, s, operationProse(s.Operation.Source))
	}
}

func mirrorFile(file *jen.File, p *ir.Package) {
	if p.Mirror == nil || len(p.Mirror.Senders)+len(p.Mirror.Receivers) == 0 {
		return
	}
	declare(file, jen.Type().Id("Mirror").Struct(jen.Id("bus").Op("*").Qual(busPath, "Bus"), jen.Id("name").String()),
		"Mirror is the API of a program that talks to the application: it sends what the application receives, and receives what it sends.")
	declare(file, jen.Func().Id("NewMirror").Params(busParam(), jen.Id("name").String()).Op("*").Id("Mirror").
		Block(jen.Return(jen.Op("&").Id("Mirror").Values(field("bus", jen.Id("b").Dot("As").Call(jen.Id("name"))), field("name", jen.Id("name"))))),
		"NewMirror returns the mirror for the program called name. "+
			"The name is the source of its events and the stem of its groups, so instances with one name share the events.")
	mirror := owner{"m", "Mirror"}
	for _, s := range p.Mirror.Senders {
		mirror.sender(file, s, prose(s.Event.Message.Source.Title, s.Event.Message.Source.Summary, ""))
	}
	for _, r := range p.Mirror.Receivers {
		receiver(file, r, &mirror)
	}
}

func operationProse(op *spec.Operation) string { return prose(op.Title, op.Summary, op.Description) }

// owner is the type that methods are declared on.
type owner struct{ variable, typeName string }

func (o owner) method(name string) *jen.Statement {
	return jen.Func().Params(jen.Id(o.variable).Op("*").Id(o.typeName)).Id(name)
}

// call returns a call of a function of the runtime that sends an event.
func (o owner) call(function string, sender *ir.Sender, s signature) *jen.Statement {
	e := sender.Event
	if sender.BindingsVar != "" {
		s.options = append(s.options, jen.Id(sender.BindingsVar))
	}
	return jen.Qual(generatedPath, function).CallFunc(func(g *jen.Group) {
		g.Id("ctx")
		g.Id(o.variable).Dot("bus")
		g.Id(e.Channel.Var)
		g.Id(e.Message.Var)
		for _, argument := range s.arguments {
			g.Add(argument)
		}
		g.Add(options("PublishOption", s.options...))
	})
}

// addressParam returns the parameter for the address of a channel that has none in the document, and the option that passes it on.
func addressParam(c *ir.Channel, option string) (params, options []jen.Code) {
	if c.Spec.Address != "" {
		return nil, nil
	}
	return []jen.Code{jen.Id("address").String()}, []jen.Code{jen.Qual(busPath, option).Call(jen.Id("address"))}
}

// place says where a channel's events go.
func place(c *ir.Channel) string {
	if c.Spec.Address == "" {
		return "the given address"
	}
	return c.Spec.Address
}

func (o owner) sender(file *jen.File, s *ir.Sender, about string) {
	e := s.Event
	if s.BindingsVar != "" {
		file.Var().Id(s.BindingsVar).Op("=").Qual(generatedPath, "WithBindings").Call(Literal(s.Operation.SendBindings(e.Message.Message))).Line()
	}
	if s.Reply != nil {
		declare(file, o.requestMethod(s),
			fmt.Sprintf("%s sends %s to %s and waits for the reply.", s.Method, e.Message.Info.Name, place(e.Channel)), about, deprecation(e.Message))
		return
	}
	declare(file, o.publishMethod(s), fmt.Sprintf("%s publishes %s to %s.", s.Method, e.Message.Info.Name, place(e.Channel)), about, deprecation(e.Message))
	batch := fmt.Sprintf("%s is [%s.%s] for many events, sent without waiting for each.", s.Batch, o.typeName, s.Method)
	if e.Message.AvroKey != nil {
		batch += " Put [" + e.Message.WithKey + "] among the options of each."
	} else if e.Message.NeedsKey() {
		batch += " Put [bus.WithKey] among the options of each."
	}
	declare(file, o.batchMethod(s), batch, deprecation(e.Message))
}

// signature gathers the parameters that a function has, and what it passes on for each, present or not:
// an argument or an option.
type signature struct{ params, arguments, options []jen.Code }

func (s *signature) add(name string, goType jen.Code, present bool) {
	if !present {
		s.arguments = append(s.arguments, jen.Nil())
		return
	}
	s.params = append(s.params, jen.Id(name).Add(goType))
	s.arguments = append(s.arguments, jen.Op("&").Id(name))
}

func (s *signature) addMessage(m *ir.Message) {
	s.add("headers", FieldsType(m.Headers), m.Headers != nil)
	s.add("payload", PayloadType(m), m.Form != spec.FormNone)
}

// channelSignature is how every method that sends on a channel starts.
func channelSignature(c *ir.Channel, arguments ...jen.Code) signature {
	address, option := addressParam(c, "WithAddress")
	return signature{append([]jen.Code{contextParam()}, address...), arguments, option}
}

func sendSignature(e *ir.Event, arguments ...jen.Code) signature {
	s := channelSignature(e.Channel, arguments...)
	s.add("params", FieldsType(e.Channel.Params), e.Channel.Params != nil)
	if e.Message.NeedsKey() {
		s.addKey(e.Message)
	}
	s.addMessage(e.Message)
	s.params = append(s.params, optionsParam("PublishOption"))
	return s
}

func (o owner) publishMethod(s *ir.Sender) jen.Code {
	sig := sendSignature(s.Event)
	return o.method(s.Method).Params(sig.params...).Params(jen.Qual(busPath, "Receipt"), jen.Error()).
		Block(jen.Return(o.call("Publish", s, sig)))
}

func (o owner) batchMethod(s *ir.Sender) jen.Code {
	sig := channelSignature(s.Event.Channel, jen.Id("events"))
	params := append(sig.params, jen.Id("events").Index().Add(generic("Outgoing", s.Event)), optionsParam("PublishOption"))
	return o.method(s.Batch).Params(params...).Params(jen.Index().Qual(busPath, "Outcome"), jen.Error()).
		Block(jen.Return(o.call("PublishBatch", s, sig)))
}

func (o owner) requestMethod(s *ir.Sender) jen.Code {
	r := s.Reply
	sig := sendSignature(s.Event, jen.Id(s.Reply.Var), jen.Id("into"))
	result := jen.Id(r.Result)
	if r.Result == "" {
		result = jen.Op("*").Id(r.Choices[0].Event.Alias)
	}
	var targets []jen.Code
	for _, c := range r.Choices {
		target := jen.Op("&").Id("reply")
		if r.Result != "" {
			target.Dot(c.Event.Message.Stem)
		}
		targets = append(targets, jen.Qual(generatedPath, "Into").Call(jen.Id(r.Channel.Var), jen.Id(c.Event.Message.Var), target))
	}
	return o.method(s.Method).Params(sig.params...).Params(result, jen.Error()).Block(
		jen.Var().Id("reply").Add(result),
		jen.Id("into").Op(":=").Add(handlerList(targets)),
		jen.Err().Op(":=").Add(o.call("Request", s, sig)),
		jen.Return(jen.Id("reply"), jen.Err()),
	)
}

func handlerList(handlers []jen.Code) jen.Code {
	return jen.Index().Qual(busPath, "Handler").Add(lines("{", "}", handlers...))
}
