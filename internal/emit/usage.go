package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/spec"
)

// packageComment opens go doc with how to use the package, in its own names. The document's description follows.
func packageComment(file *jen.File, p *ir.Package) {
	doc := p.Wire.Source
	does := "publishes and consumes the events"
	if p.TypesOnly {
		does = "holds the types"
	}
	say := func(paragraphs ...string) {
		for line := range strings.Lines(fmt.Sprintf("%#v", typegen.Comment(paragraphs...).Var().Id("_").Int())) {
			if strings.HasPrefix(line, "//") {
				file.PackageComment(strings.TrimSpace(line))
			}
		}
	}
	say(fmt.Sprintf("Package %s %s of the AsyncAPI document %q, version %s.", p.Name, does, doc.Title, doc.Version))
	for _, s := range usage(p) {
		file.PackageComment("//")
		say(s.text)
		if len(s.code) > 0 {
			file.PackageComment("//")
		}
		for _, line := range s.code {
			file.PackageComment("//\t" + line)
		}
	}
	if strings.TrimSpace(doc.Description) != "" {
		file.PackageComment("//")
		say("# About the application", doc.Description)
	}
}

// step is a paragraph of the package comment, and the code that follows it.
type step struct {
	text string
	code []string
}

func usage(p *ir.Package) []step {
	const byName = "The types validate when they go through encoding/json. [Catalog] decodes and encodes a message by its name."
	if p.TypesOnly {
		return []step{{text: byName}}
	}
	server := `bus.URL(url)`
	if i := slices.IndexFunc(p.Servers, func(s *ir.Server) bool { return s.Provider != "" }); i >= 0 {
		server = p.Name + "." + p.Servers[i].Var
	}
	steps := []step{{"Connect to a broker:", []string{fmt.Sprintf("b, err := %s.Connect(ctx, %s)", p.Name, server)}}}
	if p.HTTP {
		steps[0].text = "To be the HTTP server, call [NewHTTPServer]. Otherwise connect:"
	}
	if p.WebSocket {
		steps[0].text = "To be the WebSocket server, call [NewWebSocketServer]. Otherwise connect:"
	}
	if p.Application != nil {
		steps = append(steps, sideUsage(p, p.Application, p.Name+".NewPublisher(b)", p.Name)...)
	}
	switch mirror := p.Name + `.NewMirror(b, "my-service")`; {
	case p.Mirror == nil || len(p.Mirror.Senders)+len(p.Mirror.Receivers) == 0:
	case p.Application == nil:
		steps = append(steps, sideUsage(p, p.Mirror, mirror, mirror)...)
	default:
		steps = append(steps, step{text: "A program that talks to the application uses [Mirror], which has the opposite of each operation."})
	}
	if p.Triggers != nil {
		steps = append(steps, step{text: "[Triggers] returns the subscription that runs the triggers."})
	}
	return append(steps, step{text: byName + " Package bustest runs handlers in tests, with no broker."})
}

// sideUsage shows a side's first sender and its first receiver. Publisher and subscriber are what has them.
func sideUsage(p *ir.Package, side *ir.Side, publisher, subscriber string) []step {
	var steps []step
	if len(side.Senders) > 0 {
		s := side.Senders[0]
		text := "Publish an event, which is validated first:"
		result := "receipt"
		if s.Reply != nil {
			text = "Send a request, and wait for its reply:"
			result = "reply"
		}
		steps = append(steps, step{text, []string{fmt.Sprintf("%s, err := %s.%s(%s)", result, publisher, s.Method, senderArguments(s))}})
	}
	if len(side.Receivers) > 0 {
		r := side.Receivers[0]
		text := "Handle events until ctx ends. One whose handler returns an error is retried, and in the end kept as a dead letter:"
		if r.Reply != nil {
			text = "Answer requests until ctx ends:"
		}
		steps = append(steps, step{text, receiverUsage(p, r, subscriber)})
	}
	return steps
}

func senderArguments(s *ir.Sender) string {
	c := s.Event.Channel
	m := s.Event.Message
	arguments := []string{"ctx"}
	add := func(name string, needed bool) {
		if needed {
			arguments = append(arguments, name)
		}
	}
	add("address", c.Spec.Address == "")
	add("params", c.Params != nil)
	add("key", m.NeedsKey())
	add("headers", m.Headers != nil)
	add("payload", m.Form != spec.FormNone)
	return strings.Join(arguments, ", ")
}

func receiverUsage(p *ir.Package, r *ir.Receiver, subscriber string) []string {
	call := "err = b.Run(ctx, " + subscriber + "." + r.Func + "("
	if r.Channel.Spec.Address == "" {
		call += "address, "
	}
	if r.Operation.Implied {
		call += `"my-group", `
	}
	switch {
	case r.Interface != "":
		return []string{fmt.Sprintf("%shandler)) // handler implements %s.%s", call, p.Name, r.Interface)}
	case r.Reply != nil:
		return []string{call + "handle)) // handle returns the reply"}
	}
	return []string{
		fmt.Sprintf("%sfunc(ctx context.Context, e %s.%s) error {", call, p.Name, r.Cases[0].Event.Alias),
		"\treturn nil // use e.Payload here",
		"}))",
	}
}
