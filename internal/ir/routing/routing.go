// Package routing checks triggers against a document, and decides which messages each one can match on which channels.
package routing

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Route is a trigger that fits its document.
type Route struct {
	Source   *trigger.Trigger
	Filter   broker.Filter
	Delivery bus.Delivery
	// Watches are the channels that the trigger consumes, in the document's order.
	Watches []Watch
	Sink    *Sink
	// DeadLetter may be nil.
	DeadLetter *Sink

	matcher *broker.Matcher
}

// Watch is a channel and those of its messages that a trigger can match there.
type Watch struct {
	Channel  *wire.Channel
	Messages []*wire.Message
}

// Sink is a sink with its channel looked up.
type Sink struct {
	*trigger.Sink
	// Channel and Fill are set for a channel sink. Fill leaves out the parameters that a copy inherits or has by default.
	Channel *wire.Channel
	Fill    map[string]broker.Param
}

// Sinks returns the sink, and the dead-letter sink if there is one.
func (r *Route) Sinks() []*Sink {
	if r.DeadLetter == nil {
		return []*Sink{r.Sink}
	}
	return []*Sink{r.Sink, r.DeadLetter}
}

// Messages returns the messages that the trigger can match, each once.
func (r *Route) Messages() []*wire.Message { return messagesOf(r.Watches) }

func messagesOf(watches []Watch) (all []*wire.Message) {
	seen := map[*wire.Message]bool{}
	for _, w := range watches {
		for _, m := range w.Messages {
			if !seen[m] {
				seen[m] = true
				all = append(all, m)
			}
		}
	}
	return all
}

// Check reports all that is wrong with the triggers of a resolved document, and returns the routes of those that can run.
func Check(doc *wire.Document, triggers []*trigger.Trigger, diags *diag.List) []*Route {
	c := newChecker(doc, diags)
	var routes []*Route
	for _, t := range triggers {
		if r := c.route(t); r != nil {
			routes = append(routes, r)
		}
	}
	c.checkGroups(routes)
	c.checkHandlers(routes)
	c.checkCopies(routes)
	return routes
}

type checker struct {
	doc      *wire.Document
	diags    *diag.List
	channels map[string]*wire.Channel
	// These cache what many triggers ask about.
	addresses map[*wire.Channel][]address
	payloads  map[*wire.Message]*spec.Schema
	fields    map[fieldKey]*payloadField
}

func newChecker(doc *wire.Document, diags *diag.List) *checker {
	c := &checker{
		doc: doc, diags: diags, channels: map[string]*wire.Channel{},
		addresses: map[*wire.Channel][]address{}, payloads: map[*wire.Message]*spec.Schema{}, fields: map[fieldKey]*payloadField{},
	}
	for _, channel := range doc.Channels {
		c.channels[channel.Spec.Name] = channel
		c.addresses[channel] = addressesOf(channel, nil)
	}
	return c
}

func (c *checker) route(t *trigger.Trigger) *Route {
	before := c.diags.Errors()
	r := &Route{Source: t, Filter: runtimeFilter(t.Filter), Delivery: wire.Delivery(t.Delivery)}
	r.Delivery.Group = cmp.Or(r.Delivery.Group, c.doc.Identity+"."+t.Name.Value)
	var err error
	r.matcher, err = r.Filter.Compile()
	if err != nil {
		c.diags.Errorf(t.Filter.Pos, "%v", err)
	}
	channels := c.from(t)
	c.checkNames(t.Filter)
	if c.diags.Errors() == before {
		c.checkFields(r, c.watches(r, channels, false))
	}
	if c.diags.Errors() == before {
		r.Watches = c.watches(r, channels, true)
		c.checkWatches(r)
	}
	r.Sink = c.sink(r, t.Sink)
	r.DeadLetter = c.sink(r, t.DeadLetter)
	if c.diags.Errors() != before {
		return nil
	}
	return r
}

// channel looks up a channel that a trigger can consume or publish to.
func (c *checker) channel(name trigger.Text) *wire.Channel {
	channel := c.channels[name.Value]
	switch {
	case channel == nil:
		var known []string
		for _, other := range c.doc.Source.Channels {
			known = append(known, other.Name)
		}
		d := c.diags.Errorf(name.Pos, "unknown channel %q", name.Value).Suggest(name.Value, known)
		if i := slices.IndexFunc(c.doc.Channels, func(other *wire.Channel) bool { return other.Spec.Address == name.Value }); i >= 0 {
			d.WithFix("that is the address of the channel %q: use its name", c.doc.Channels[i].Spec.Name)
		}
	case channel.Spec.Address == "":
		c.diags.Errorf(name.Pos, "the channel %q has no address until run time", name.Value).WithFix("give it an address in the document")
		return nil
	}
	return channel
}

// from returns the channels that a trigger may watch.
func (c *checker) from(t *trigger.Trigger) []*wire.Channel {
	named := map[*wire.Channel]bool{}
	for _, name := range t.From {
		named[c.channel(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(c.doc.Channels), func(channel *wire.Channel) bool {
		if len(t.From) > 0 {
			return !named[channel]
		}
		return channel.Spec.Address == "" || forwardsOnto(t, channel)
	})
}

// forwardsOnto reports whether a trigger would only put an event of the channel back where it is.
func forwardsOnto(t *trigger.Trigger, channel *wire.Channel) bool {
	return t.Sink.Kind == trigger.Channel && t.Sink.Target.Value == channel.Spec.Name && len(t.Sink.Params) == 0
}

// watches returns what a trigger can match on the channels, with or without regard to its data conditions.
func (c *checker) watches(r *Route, channels []*wire.Channel, data bool) (watches []Watch) {
	for _, channel := range channels {
		w := Watch{Channel: channel}
		for _, m := range channel.Messages {
			if c.canMatch(r, m, c.addresses[channel], data) {
				w.Messages = append(w.Messages, m)
			}
		}
		if len(w.Messages) > 0 {
			watches = append(watches, w)
		}
	}
	return watches
}

func (c *checker) checkWatches(r *Route) {
	t := r.Source
	for _, w := range r.Watches {
		if watched := w.Channel.Spec; len(t.From) == 0 && (amqpbinding.Of(&watched).IsQueue || amqpbinding.Of(&watched).Exchange.Type == "default" || watched.Storage.Retention == string(spec.RetainWorkQueue)) {
			c.diags.Warnf(t.Name.Pos, "%q will not start where %q is a queue, since it would take the events of that queue's consumers", t.Name.Value, watched.Name).
				WithFix("name the channels to watch in from; name a queue there only if the trigger is its one consumer")
		}
	}
	for _, name := range t.From {
		if len(r.Watches) > 0 && !slices.ContainsFunc(r.Watches, func(w Watch) bool { return w.Channel.Spec.Name == name.Value }) {
			c.diags.Errorf(name.Pos, "no message of the channel %q can match the filter of %q", name.Value, t.Name.Value).WithFix("leave the channel out, or widen the filter")
		}
	}
	if len(r.Watches) > 0 {
		return
	}
	own := c.channels[t.Sink.Target.Value]
	if len(t.From) == 0 && own != nil && forwardsOnto(t, own) && len(c.watches(r, []*wire.Channel{own}, true)) > 0 {
		c.diags.Errorf(t.Sink.Target.Pos, "a cycle among triggers: %q matches events of %q alone, and forwards them to the same channel", t.Name.Value, own.Spec.Name).
			WithFix("forward them to another channel")
		return
	}
	d := c.diags.Errorf(t.Filter.Pos, "no message can match the filter of %q", t.Name.Value).
		WithFix("keys side by side must all hold of one event; put alternatives under any")
	if len(t.From) > 0 && len(c.watches(r, c.doc.Channels, true)) > 0 {
		d.WithFix("it can match on other channels than those in from")
	}
	if !slices.ContainsFunc(c.doc.Channels, func(other *wire.Channel) bool { return other.Spec.Address != "" && len(other.Messages) > 0 }) {
		d.WithFix("triggers watch channels, and the document has none with both an address and a message")
	}
}

// checkGroups refuses two users of one group, since their consumer would retry both when one fails.
func (c *checker) checkGroups(routes []*Route) {
	users := map[string]string{}
	for _, op := range c.doc.Operations {
		users[op.Delivery.Group] = "the operation " + op.Source.Name
	}
	for _, r := range routes {
		name := r.Source.Name
		group := r.Delivery.Group
		if other, taken := users[group]; taken {
			c.diags.Errorf(name.Pos, "the trigger %q has the group %q, as %s has", name.Value, group, other).WithFix("rename the trigger, or give it a delivery.group of its own")
		}
		users[group] = "the trigger " + name.Value
	}
}

// checkHandlers refuses one name for functions of different types.
func (c *checker) checkHandlers(routes []*Route) {
	type use struct {
		role string
		line int
	}
	first := map[string]use{}
	for _, r := range routes {
		for _, s := range r.Sinks() {
			role := map[trigger.SinkKind]string{trigger.Handler: "a handler of events", trigger.Custom: "a custom sink"}[s.Kind]
			if s == r.DeadLetter && s.Kind == trigger.Handler {
				role = "a handler of dead letters"
			}
			if role == "" {
				continue
			}
			if other, ok := first[s.Target.Value]; !ok {
				first[s.Target.Value] = use{role, s.Target.Pos.Line}
			} else if other.role != role {
				c.diags.Errorf(s.Target.Pos, "%q is %s here and %s on line %d", s.Target.Value, role, other.role, other.line).WithFix("give each a name of its own")
			}
		}
	}
}
