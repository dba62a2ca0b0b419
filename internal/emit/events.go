package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir"
)

// eventsFile writes what both sides use: the types of events and replies, filters and history.
func eventsFile(file *jen.File, p *ir.Package) {
	if p.TypesOnly {
		return
	}
	lookalikes := lookalikeEvents(p.Events)
	for _, e := range p.Events {
		declare(file, eventType(e, lookalikes[e]), fmt.Sprintf("%s is %s as it is received, with its envelope.", e.Alias, e.Message.Info.Name))
	}
	for _, m := range p.Messages {
		if m.AvroKey != nil {
			keyFuncs(file, m)
		}
	}
	for _, r := range p.Replies {
		reply(file, r)
	}
	for _, c := range p.Channels {
		for _, f := range c.Filters {
			declare(file, filterFunc(f), fmt.Sprintf("%s narrows a subscription or the history of %s to one value of {%s}.", f.Func, c.Spec.Address, f.Param))
		}
		if c.History != "" {
			declare(file, historyFunc(c), historyComment(c))
		}
	}
}

// lookalikeEvents returns the events whose type would be spelled as that of another message.
func lookalikeEvents(events []*ir.Event) map[*ir.Event]bool {
	bySpelling := map[string][]*ir.Event{}
	for _, e := range events {
		spelling := generic("Event", e).GoString()
		bySpelling[spelling] = append(bySpelling[spelling], e)
	}
	lookalikes := map[*ir.Event]bool{}
	for _, alike := range bySpelling {
		differ := slices.ContainsFunc(alike, func(e *ir.Event) bool { return e.Message != alike[0].Message })
		for _, e := range alike {
			lookalikes[e] = differ
		}
	}
	return lookalikes
}

// eventType is an alias, unless that would make two messages one type.
func eventType(e *ir.Event, hasLookalike bool) jen.Code {
	if hasLookalike {
		return jen.Type().Id(e.Alias).Add(generic("Event", e))
	}
	return jen.Type().Id(e.Alias).Op("=").Add(generic("Event", e))
}

func reply(file *jen.File, r *ir.Reply) {
	name := r.Operation.Source.Name
	if r.Result != "" {
		declare(file, jen.Type().Id(r.Result).StructFunc(func(g *jen.Group) {
			for _, c := range r.Choices {
				g.Id(c.Event.Message.Stem).Op("*").Id(c.Event.Alias)
			}
		}), fmt.Sprintf("%s is the reply to a request of the operation %q. One field is set.", r.Result, name))
	}
	if r.Answer != "" {
		declare(file, jen.Type().Id(r.Answer).Struct(jen.Id("answer").Qual(generatedPath, "Answer")),
			fmt.Sprintf("%s is what a handler of the operation %q replies. The zero value sends nothing.", r.Answer, name))
		for _, c := range r.Choices {
			declare(file, answerFunc(r, c), fmt.Sprintf("%s replies with %s.", c.Func, c.Event.Message.Info.Name))
		}
	}
	fields := []jen.Code{field("Channel", UntypedChannel(r.Channel))}
	if r.Address.In != "" {
		fields = append(fields, field("Address", Literal(r.Address)))
	}
	file.Var().Id(r.Var).Op("=").Op("&").Qual(generatedPath, "Reply").Add(lines("{", "}", fields...)).Line()
}

func answerFunc(r *ir.Reply, c *ir.Choice) jen.Code {
	sig := signature{arguments: []jen.Code{jen.Id(c.Event.Message.Var)}}
	sig.addMessage(c.Event.Message)
	return jen.Func().Id(c.Func).Params(sig.params...).Id(r.Answer).
		Block(jen.Return(jen.Id(r.Answer).Values(jen.Qual(generatedPath, "NewAnswer").Call(sig.arguments...))))
}

func filterFunc(f *ir.Filter) jen.Code {
	var goType jen.Code = jen.String()
	if f.Type != nil {
		goType = typegen.GoType(f.Type)
	}
	return jen.Func().Id(f.Func).Params(jen.Id("value").Add(goType)).Qual(busPath, "SubscribeOption").
		Block(jen.Return(jen.Qual(busPath, "Where").Call(jen.Lit(f.Param), jen.Id("value"))))
}

func historyComment(c *ir.Channel) string {
	text := fmt.Sprintf("%s yields the events stored at %s, and moves no group. It goes on after a [bus.UnreadableError].", c.History, place(c))
	if len(c.Events) == 1 {
		return text
	}
	return text + " " + eachIsOneOf(c.Events)
}

func eachIsOneOf(events []*ir.Event) string {
	aliases := make([]string, len(events))
	for i, e := range events {
		aliases[i] = "[" + e.Alias + "]"
	}
	return "Each is one of " + strings.Join(aliases, ", ") + "."
}

func historyFunc(c *ir.Channel) jen.Code {
	address, first := addressParam(c, "At")
	params := append([]jen.Code{contextParam(), busParam()}, address...)
	head := func(event jen.Code) *jen.Statement {
		return jen.Func().Id(c.History).Params(append(params, optionsParam("SubscribeOption"))...).Qual("iter", "Seq2").Types(event, jen.Error())
	}
	opts := options("SubscribeOption", first...)
	if e := c.Events[0]; len(c.Events) == 1 {
		yield := jen.Id("yield").Func().Params(jen.Id(e.Alias), jen.Error()).Bool()
		return head(jen.Id(e.Alias)).Block(jen.Return(jen.Func().Params(yield).Block(
			jen.Qual(generatedPath, "YieldHistory").Call(jen.Id("ctx"), jen.Id("b"), jen.Id(c.Var), jen.Id(e.Message.Var), jen.Id("yield"), opts),
		)))
	}
	var cases []jen.Code
	for _, e := range c.Events {
		cases = append(cases, jen.Qual(generatedPath, "Case").Types(jen.Op("*").Id(e.Alias)).Call(jen.Id(c.Var), jen.Id(e.Message.Var)))
	}
	return head(jen.Qual(busPath, "AnyEvent")).Block(jen.Return(jen.Qual(generatedPath, "History").Call(jen.Id("ctx"), jen.Id("b"), handlerList(cases), opts)))
}
