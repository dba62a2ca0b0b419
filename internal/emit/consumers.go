package emit

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir"
)

func consumersFile(file *jen.File, p *ir.Package) {
	if p.Application == nil {
		return
	}
	for _, r := range p.Application.Receivers {
		receiver(file, r, nil)
	}
}

// receiver writes a function of the application, or a method of mirror if that is set.
func receiver(file *jen.File, r *ir.Receiver, mirror *owner) {
	if r.Interface != "" {
		declare(file, handlerInterface(r), fmt.Sprintf("%s handles the messages of the operation %q.", r.Interface, r.Operation.Source.Name))
	}
	declare(file, subscribeFunc(r, mirror), receiverComment(r), operationProse(r.Operation.Source))
	if r.Batch != "" {
		declare(file, subscribeBatchFunc(r, mirror), batchComment(r, mirror))
	}
	file.Add(operationVar(r)).Line()
}

func receiverComment(r *ir.Receiver) string {
	what := "the events"
	if r.Interface == "" {
		what = r.Cases[0].Event.Message.Info.Name
	}
	text := fmt.Sprintf("%s returns the subscription to %s at %s, for [bus.Bus.Run].", r.Func, what, place(r.Channel))
	if r.Reply != nil {
		text += " What the handler returns is sent as the reply."
	}
	if r.Operation.Implied {
		text += " The instances that name one group share the events."
	}
	return text
}

func handlerInterface(r *ir.Receiver) jen.Code {
	return jen.Type().Id(r.Interface).InterfaceFunc(func(g *jen.Group) {
		for _, c := range r.Cases {
			m := c.Event.Message.Source
			g.Add(typegen.Comment(strings.TrimSpace(fmt.Sprintf("%s handles %s. %s", c.Method, m.Name, m.Summary)))).
				Id(c.Method).Add(handlerSignature(c.Event, handlerResult(r.Reply)))
		}
	})
}

// handlerResult returns what a handler returns before its error, or nil.
func handlerResult(r *ir.Reply) jen.Code {
	switch {
	case r == nil:
		return nil
	case r.Answer != "":
		return jen.Id(r.Answer)
	}
	return PayloadType(r.Choices[0].Event.Message)
}

func handlerSignature(e *ir.Event, result jen.Code) jen.Code {
	params := jen.Params(contextParam(), jen.Id("e").Id(e.Alias))
	if result == nil {
		return params.Error()
	}
	return params.Params(result, jen.Error())
}

// subscribeHead starts a function that returns r's subscription. It returns the parameters before the handler, and the options to pass on.
func subscribeHead(name string, r *ir.Receiver, mirror *owner) (head *jen.Statement, params []jen.Code, opts jen.Code) {
	params, first := addressParam(r.Channel, "At")
	if r.Operation.Implied {
		params = append(params, jen.Id("group").String())
		first = append(first, jen.Qual(busPath, "Group").Call(jen.Id("group")))
	}
	opts = options("SubscribeOption", first...)
	if mirror == nil {
		return jen.Func().Id(name), params, opts
	}
	return mirror.method(name), params, jen.Qual(generatedPath, "Mirror").Call(jen.Id(mirror.variable).Dot("name"), opts).Op("...")
}

func batchComment(r *ir.Receiver, mirror *owner) string {
	single := r.Func
	if mirror != nil {
		single = mirror.typeName + "." + single
	}
	text := fmt.Sprintf("%s is [%s] with a handler of many events at once. See [bus.BatchSize] and [bus.BatchErrors].", r.Batch, single)
	if len(r.Cases) == 1 {
		return text
	}
	var events []*ir.Event
	for _, c := range r.Cases {
		events = append(events, c.Event)
	}
	return text + " " + eachIsOneOf(events)
}

func subscribeBatchFunc(r *ir.Receiver, mirror *owner) jen.Code {
	head, params, opts := subscribeHead(r.Batch, r, mirror)
	element := jen.Qual(busPath, "AnyEvent")
	if len(r.Cases) == 1 {
		element = jen.Id(r.Cases[0].Event.Alias)
	}
	var handlers []jen.Code
	for _, c := range r.Cases {
		e := c.Event
		handlers = append(handlers, jen.Qual(generatedPath, "Gather").Types(jen.Op("*").Id(e.Alias)).Call(jen.Id(e.Channel.Var), jen.Id(e.Message.Var)))
	}
	params = append(params, jen.Id("handle").Func().Params(contextParam(), jen.Id("events").Index().Add(element)).Error(), optionsParam("SubscribeOption"))
	return head.Params(params...).Qual(busPath, "Subscription").Block(
		jen.Return(jen.Qual(generatedPath, "SubscribeBatch").Call(jen.Id(r.Var), handlerList(handlers), jen.Id("handle"), opts)))
}

func subscribeFunc(r *ir.Receiver, mirror *owner) jen.Code {
	head, params, opts := subscribeHead(r.Func, r, mirror)
	var handlers []jen.Code
	if r.Interface == "" {
		e := r.Cases[0].Event
		params = append(params, jen.Id("handle").Func().Add(handlerSignature(e, handlerResult(r.Reply))))
		handlers = append(handlers, handler(e, r.Reply, jen.Id("handle")))
	} else {
		params = append(params, jen.Id("h").Id(r.Interface))
		for _, c := range r.Cases {
			handlers = append(handlers, handler(c.Event, r.Reply, jen.Id("h").Dot(c.Method)))
		}
	}
	return head.Params(append(params, optionsParam("SubscribeOption"))...).Qual(busPath, "Subscription").
		Block(jen.Return(jen.Qual(busPath, "Subscribe").Call(jen.Id(r.Var), handlerList(handlers), opts)))
}

func handler(e *ir.Event, r *ir.Reply, handle *jen.Statement) jen.Code {
	channel := jen.Id(e.Channel.Var)
	message := jen.Id(e.Message.Var)
	if r == nil {
		return jen.Qual(generatedPath, "On").Call(channel, message, jen.Func().Params(contextParam(), jen.Id("e").Op("*").Id(e.Alias)).Error().Block(
			jen.Return(handle.Call(jen.Id("ctx"), jen.Op("*").Id("e"))),
		))
	}
	answer := jen.Id("reply").Dot("answer")
	if r.Answer == "" {
		answer = jen.Qual(generatedPath, "NewAnswer").Call(jen.Id(r.Choices[0].Event.Message.Var), jen.Nil(), jen.Op("&").Id("reply"))
	}
	return jen.Qual(generatedPath, "OnRequest").Call(channel, message, jen.Id(r.Var), jen.Func().Add(handlerSignature(e, jen.Qual(generatedPath, "Answer"))).Block(
		jen.List(jen.Id("reply"), jen.Err()).Op(":=").Add(handle).Call(jen.Id("ctx"), jen.Id("e")),
		jen.Return(answer, jen.Err()),
	))
}

func operationVar(r *ir.Receiver) jen.Code {
	fields := []jen.Code{field("Name", jen.Lit(r.Operation.Source.Name)), field("Channel", UntypedChannel(r.Channel))}
	if delivery := r.Operation.Delivery; !reflect.ValueOf(delivery).IsZero() {
		fields = append(fields, field("Delivery", Literal(delivery)))
	}
	if bindings := r.Operation.Bindings; len(bindings) > 0 {
		fields = append(fields, field("Bindings", Literal(bindings)))
	}
	return jen.Var().Id(r.Var).Op("=").Op("&").Qual(busPath, "Operation").Add(lines("{", "}", fields...))
}
