// Package graph lays out which applications, channels, triggers and dead letters are joined by which messages.
package graph

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/templates"
)

// Application is a document and its triggers.
type Application struct {
	Document *wire.Document
	Routes   []*routing.Route
}

// Draw returns one diagram of all applications, in which channels with one address are one box.
func Draw(applications []Application) *templates.Diagram {
	g := &graph{counts: map[templates.Kind]int{}, byAddress: map[string]*channel{}, channels: map[*wire.Channel]*channel{}}
	// Channels come first, since an arrow names its messages only if they are not all of its channel's.
	for _, a := range applications {
		for _, c := range a.Document.Channels {
			g.addChannel(c)
		}
	}
	for _, a := range applications {
		doc := a.Document.Source
		d := &drawing{graph: g, self: g.node(templates.Application, cmp.Or(doc.Title, a.Document.Identity))}
		d.operations(a.Document.Operations)
		for _, r := range a.Routes {
			d.trigger(r)
		}
	}
	return &g.Diagram
}

type graph struct {
	templates.Diagram
	counts    map[templates.Kind]int
	byAddress map[string]*channel
	channels  map[*wire.Channel]*channel
}

type channel struct {
	*templates.Node
	messages map[string]bool
}

func (g *graph) node(kind templates.Kind, lines ...string) *templates.Node {
	g.counts[kind]++
	n := &templates.Node{ID: fmt.Sprint(kind, g.counts[kind]), Kind: kind, Lines: lines}
	g.Nodes = append(g.Nodes, n)
	return n
}

func (g *graph) edge(from, to *templates.Node, arrow templates.Arrow, lines ...string) {
	g.Edges = append(g.Edges, templates.Edge{From: from, To: to, Arrow: arrow, Lines: lines})
}

func (g *graph) addChannel(c *wire.Channel) {
	// The names of parameters are not on the wire.
	address := strings.Join(c.Spec.Template().Literals(), "{}")
	box := g.byAddress[address]
	if box == nil || address == "" {
		box = &channel{g.node(templates.Channel, cmp.Or(c.Spec.Address, c.Spec.Name+" (address set at run time)")), map[string]bool{}}
		g.byAddress[address] = box
	}
	g.channels[c] = box
	for _, m := range c.Messages {
		if name := messageName(m); !box.messages[name] {
			box.messages[name] = true
			if m.Info.Encrypt {
				name += " (encrypted)"
			}
			box.Lines = append(box.Lines, name)
		}
	}
}

func messageName(m *wire.Message) string {
	if m.Info.Version > 1 {
		return fmt.Sprintf("%s v%d", m.Info.Name, m.Info.Version)
	}
	return m.Info.Name
}

// only names the messages, unless they are all that the channel carries.
func (c *channel) only(messages []*wire.Message) (names []string) {
	for _, m := range messages {
		names = append(names, messageName(m))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) == len(c.messages) {
		return nil
	}
	return names
}

// drawing adds one application.
type drawing struct {
	*graph
	self, letters *templates.Node
}

func (d *drawing) deadLetters() *templates.Node {
	if d.letters == nil {
		d.letters = d.node(templates.DeadLetters, "dead letters", d.self.Lines[0])
	}
	return d.letters
}

func (d *drawing) operations(operations []*wire.Operation) {
	keepsLetters := false
	joined := map[*channel]bool{}
	for _, op := range operations {
		c := d.channels[op.Channel]
		receives := op.Source.Action == spec.Receive
		if op.Implied {
			if !joined[c] {
				d.edge(d.self, c.Node, templates.Both)
			}
			joined[c] = true
			continue
		}
		name := op.Source.Name
		if op.Source.Unnamed {
			name = string(op.Source.Action)
		}
		d.flow(c, receives, templates.Solid, name, op.Messages)
		if op.Reply != nil {
			d.flow(d.channels[op.Reply.Channel], !receives, templates.Dotted, "reply to "+name, op.Reply.Messages)
		}
		keepsLetters = keepsLetters || receives && op.Reply == nil && !op.Source.Delivery.DiscardDeadLetters
	}
	if keepsLetters {
		d.edge(d.self, d.deadLetters(), templates.Dotted)
	}
}

func (d *drawing) flow(c *channel, inward bool, arrow templates.Arrow, name string, messages []*wire.Message) {
	from := d.self
	to := c.Node
	if inward {
		from, to = to, from
	}
	d.edge(from, to, arrow, append([]string{name}, c.only(messages)...)...)
}

func (d *drawing) trigger(r *routing.Route) {
	n := d.node(templates.Trigger, r.Source.Name.Value)
	for _, w := range r.Watches {
		c := d.channels[w.Channel]
		d.edge(c.Node, n, templates.Solid, c.only(w.Messages)...)
	}
	d.edge(n, d.sink(r.Sink), templates.Solid)
	switch {
	case r.DeadLetter != nil:
		d.edge(n, d.sink(r.DeadLetter), templates.Dotted, "dead letters")
	case !r.Source.Delivery.DiscardDeadLetters:
		d.edge(n, d.deadLetters(), templates.Dotted)
	}
}

func (d *drawing) sink(s *routing.Sink) *templates.Node {
	target := s.Target.Value
	switch s.Kind {
	case trigger.Channel:
		return d.channels[s.Channel].Node
	case trigger.Webhook:
		target = WebhookName(target)
	}
	return d.node(templates.Sink, strings.TrimSpace(string(s.Kind)+" "+target))
}

// WebhookName keeps a URL's secrets out of a diagram, which gets published. Many keep theirs in the path.
func WebhookName(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Host
	}
	if variable, _, ok := strings.Cut(address, "}"); ok && strings.HasPrefix(variable, "${") && !strings.Contains(variable, ":") {
		return variable + "}"
	}
	return ""
}
