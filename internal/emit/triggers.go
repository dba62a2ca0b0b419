package emit

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/literal"
	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/broker"
)

const brokerPath = runtimePath + "broker"

func triggersFile(file *jen.File, p *ir.Package) {
	t := p.Triggers
	if t == nil {
		return
	}
	file.ImportName(brokerPath, "broker")
	if len(t.Fields) == 0 {
		declare(file, sinksStruct(t), "Sinks is empty, since no trigger calls the program's own code.")
	} else {
		declare(file, sinksStruct(t), "Sinks holds the code that the triggers call. Make it with [SinksOf], so that the compiler demands all of it: "+
			"a field that a literal leaves out is found only when [Triggers] starts.")
		declare(file, sinksInterface(t), "SinkHandlers has a method for each field of [Sinks], so that the build fails while one is missing.")
		declare(file, sinksOf(t), "SinksOf returns the sinks that call h.")
	}
	declare(file, triggersFunc(t), "Triggers returns the subscription that runs every trigger, for [bus.Bus.Run]. The options apply to each of them.")
}

func sinksStruct(t *ir.Triggers) jen.Code {
	return jen.Type().Id("Sinks").StructFunc(func(g *jen.Group) {
		for _, f := range t.Fields {
			goType := jen.Func().Add(sinkSignature(f))
			if f.Kind == trigger.Custom {
				goType = jen.Qual(brokerPath, "Sink")
			}
			g.Add(typegen.Comment(sinkComment(f))).Id(f.Name).Add(goType)
		}
	})
}

func sinkComment(f *ir.SinkField) string {
	users := make([]string, len(f.Users))
	for i, name := range f.Users {
		users[i] = strconv.Quote(name)
	}
	does := "takes the dead letters of"
	if f.Message != nil {
		does = "handles " + f.Message.Info.Name + " for"
	} else if f.Kind == trigger.Custom {
		does = "is a sink of"
	}
	return fmt.Sprintf("%s %s %s.", f.Name, does, strings.Join(users, ", "))
}

func sinkSignature(f *ir.SinkField) jen.Code {
	param := jen.Id("l").Op("*").Qual(busPath, "DeadLetter")
	switch {
	case f.Event != nil:
		param = jen.Id("e").Id(f.Event.Alias)
	case f.Message != nil:
		param = jen.Id("e").Qual(busPath, "Event").Types(PayloadType(f.Message), FieldsType(f.Message.Headers), FieldsType(nil))
	case f.Kind == trigger.Custom:
		param = jen.Id("e").Op("*").Qual(brokerPath, "Event")
	}
	return jen.Params(contextParam(), param).Error()
}

func sinksInterface(t *ir.Triggers) jen.Code {
	return jen.Type().Id("SinkHandlers").InterfaceFunc(func(g *jen.Group) {
		for _, f := range t.Fields {
			g.Id(f.Name).Add(sinkSignature(f))
		}
	})
}

func sinksOf(t *ir.Triggers) jen.Code {
	var fields []jen.Code
	for _, f := range t.Fields {
		method := jen.Id("h").Dot(f.Name)
		if f.Kind == trigger.Custom {
			method = jen.Qual(brokerPath, "SinkFunc").Call(method)
		}
		fields = append(fields, field(f.Name, method))
	}
	return jen.Func().Id("SinksOf").Params(jen.Id("h").Id("SinkHandlers")).Id("Sinks").Block(jen.Return(jen.Id("Sinks").Add(lines("{", "}", fields...))))
}

func triggersFunc(t *ir.Triggers) jen.Code {
	var subscriptions []jen.Code
	for _, f := range t.Fields {
		subscriptions = append(subscriptions, jen.Qual(brokerPath, "Require").Call(jen.Lit("Sinks."+f.Name), jen.Id("sinks").Dot(f.Name).Op("!=").Nil()))
	}
	for _, r := range t.Routes {
		subscriptions = append(subscriptions, triggerSubscription(r))
	}
	return jen.Func().Id("Triggers").Params(jen.Id("sinks").Id("Sinks"), optionsParam("SubscribeOption")).Qual(busPath, "Subscription").
		Block(jen.Return(jen.Qual(busPath, "Join").Add(lines("(", ")", subscriptions...))))
}

func triggerSubscription(r *ir.Route) jen.Code {
	t := r.Source
	var from []string
	for _, name := range t.From {
		from = append(from, name.Value)
	}
	fields := plainFields(broker.Trigger{Name: t.Name.Value, Filter: r.Filter, From: from})
	fields = append(fields, field("Sink", sink(r.Sink)))
	fields = append(fields, plainFields(broker.Trigger{Decrypt: t.Decrypt, Delivery: r.Delivery, MaxHops: t.MaxHops})...)
	if r.DeadLetter != nil {
		fields = append(fields, field("DeadLetter", sink(r.DeadLetter)))
	}
	var sources []jen.Code
	for _, w := range r.Watches {
		arguments := []jen.Code{UntypedChannel(w.Channel)}
		for _, m := range w.Messages {
			arguments = append(arguments, jen.Id(m.Var))
		}
		sources = append(sources, jen.Qual(brokerPath, "Watch").Call(arguments...))
	}
	return typegen.Comment(t.Description).Qual(brokerPath, "Trigger").Add(lines("{", "}", fields...)).
		Dot("Subscription").Call(jen.Index().Qual(brokerPath, "Source").Add(lines("{", "}", sources...)), jen.Id("opts").Op("..."))
}

// plainFields returns the fields of a struct that are set.
func plainFields(v any) []jen.Code { return literal.Codes(literals().Fields(v)) }

func sink(s *ir.Sink) jen.Code {
	switch s.Kind {
	case trigger.Channel:
		return jen.Qual(brokerPath, "Channel").Values(append([]jen.Code{field("To", UntypedChannel(s.Channel))}, plainFields(broker.Channel{Params: s.Fill})...)...)
	case trigger.Log:
		level := field("Level", jen.Qual("log/slog", "Level"+naming.Exported(s.Target.Value)))
		return jen.Qual(brokerPath, "Log").Values(append([]jen.Code{level}, plainFields(broker.Log{Payload: s.Payload})...)...)
	case trigger.Webhook:
		return Literal(broker.Webhook{
			URL: s.Target.Value, Headers: s.Headers, Env: s.UsesEnv(), Timeout: s.Timeout, MaxRetryAfter: s.MaxRetryAfter, Structured: s.Structured,
		})
	case trigger.Custom:
		return jen.Id("sinks").Dot(s.Fields[0].Name)
	}
	var handlers []jen.Code
	for _, f := range s.Fields {
		switch handle := jen.Id("sinks").Dot(f.Name); {
		case f.Message == nil:
			return jen.Qual(brokerPath, "Parked").Call(handle)
		case f.Event == nil:
			handlers = append(handlers, jen.Qual(brokerPath, "On").Call(jen.Id(f.Message.Var), handle))
		default:
			handlers = append(handlers, handler(f.Event, nil, handle))
		}
	}
	if len(handlers) == 1 {
		return jen.Qual(brokerPath, "Handle").Call(handlers...)
	}
	return jen.Qual(brokerPath, "Handle").Add(lines("(", ")", handlers...))
}

// shorthand writes a part of a filter by the function that makes it, where there is one.
func shorthand(v any) (literal.Expression, bool) {
	call := func(name string, arguments any) (literal.Expression, bool) {
		var items []literal.Expression
		for _, argument := range reflect.ValueOf(arguments).Seq2() {
			items = append(items, literals().Reflected(argument))
		}
		e := literal.Expression{Code: jen.Qual(brokerPath, name), Width: len(name) + len("broker.()") + literal.Width(items)}
		if len(items) > 1 && e.Width > literal.LineWidth {
			e.Code.Add(lines("(", ")", literal.Codes(items)...))
		} else {
			e.Code.Call(literal.Codes(items)...)
		}
		return e, true
	}
	switch v := v.(type) {
	case broker.Match:
		switch exact := len(v.Exact) > 0; {
		case exact && v.Prefix+v.Suffix == "":
			return call("Exact", v.Exact)
		case !exact && v.Prefix != "" && v.Suffix == "":
			return call("Prefix", []string{v.Prefix})
		case !exact && v.Prefix == "" && v.Suffix != "":
			return call("Suffix", []string{v.Suffix})
		}
	case broker.Condition:
		if len(v.In) > 0 && v.Min+v.Max == "" {
			return call("In", v.In)
		}
	}
	return literal.Expression{}, false
}
