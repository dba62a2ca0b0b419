package ir

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
)

// Triggers is the function that runs a trigger file, and the struct of what it needs from its caller.
type Triggers struct {
	Routes []*Route
	Fields []*SinkField
}

// Route is one trigger.
type Route struct {
	*routing.Route
	Watches []Watch
	Sink    *Sink
	// DeadLetter may be nil.
	DeadLetter *Sink
}

// Watch is a channel and the messages that a trigger can match there.
type Watch struct {
	Channel  *Channel
	Messages []*Message
}

// Sink is a trigger's sink.
type Sink struct {
	*routing.Sink
	// Channel is set for a channel sink, and Fields for one that the caller supplies.
	Channel *Channel
	Fields  []*SinkField
}

// SinkField is a field of Sinks: the handler of one message, a handler of dead letters, or a custom sink.
type SinkField struct {
	Name string
	Kind trigger.SinkKind
	// Users names the triggers that call it.
	Users []string
	// Message is set for the handler of one. So is Event, unless the message comes by channels with different parameters.
	Message *Message
	Event   *Event
}

// sinkKey identifies a field. Triggers that name one handler share its fields.
type sinkKey struct {
	name    string
	message *wire.Message
}

func (b *builder) addTriggers(triggers []*trigger.Trigger) {
	b.Triggers = new(Triggers)
	routes := routing.Check(b.Wire, triggers, b.diags)
	// A handler of one message has the name that the file gives it. One of several has a field for each.
	takes := map[string][]*wire.Message{}
	for _, r := range routes {
		for _, m := range r.Messages() {
			if name := r.Sink.Target.Value; r.Sink.Kind == trigger.Handler && !slices.Contains(takes[name], m) {
				takes[name] = append(takes[name], m)
			}
		}
	}
	scope := naming.NewScope()
	fields := map[sinkKey]*SinkField{}
	use := func(r *routing.Route, s *Sink, m *wire.Message) *SinkField {
		key := sinkKey{s.Target.Value, m}
		if fields[key] == nil {
			name := naming.Exported(key.name)
			if m != nil && len(takes[key.name]) > 1 {
				name += b.messages[m].Stem
			}
			fields[key] = &SinkField{Name: scope.Claim(name), Kind: s.Kind, Message: b.messages[m]}
			b.Triggers.Fields = append(b.Triggers.Fields, fields[key])
		}
		f := fields[key]
		f.Users = slices.Compact(append(f.Users, r.Source.Name.Value))
		s.Fields = append(s.Fields, f)
		return f
	}
	channels := map[*SinkField][]*Channel{}
	for _, r := range routes {
		route := &Route{Route: r, Watches: b.watches(r), Sink: b.sink(r.Sink), DeadLetter: b.sink(r.DeadLetter)}
		b.Triggers.Routes = append(b.Triggers.Routes, route)
		for _, s := range []*Sink{route.Sink, route.DeadLetter} {
			switch {
			case s == nil:
			case s == route.Sink && s.Kind == trigger.Handler:
				for _, m := range r.Messages() {
					f := use(r, s, m)
					for _, w := range route.Watches {
						if slices.Contains(w.Messages, f.Message) {
							channels[f] = append(channels[f], w.Channel)
						}
					}
				}
			case s.Kind == trigger.Handler || s.Kind == trigger.Custom:
				use(r, s, nil)
			}
		}
	}
	for f, by := range channels {
		f.Event = commonEvent(f.Message, by)
	}
}

// commonEvent returns the event that m is on all of the channels, or nil if their parameters make it several.
func commonEvent(m *Message, channels []*Channel) (common *Event) {
	for _, c := range channels {
		e := c.Events[slices.IndexFunc(c.Events, func(e *Event) bool { return e.Message == m })]
		if common != nil && e.Alias != common.Alias {
			return nil
		}
		common = e
	}
	return common
}

func (b *builder) watches(r *routing.Route) (watches []Watch) {
	for _, w := range r.Watches {
		watch := Watch{Channel: b.channels[w.Channel]}
		for _, m := range w.Messages {
			watch.Messages = append(watch.Messages, b.messages[m])
		}
		watches = append(watches, watch)
	}
	return watches
}

func (b *builder) sink(s *routing.Sink) *Sink {
	if s == nil {
		return nil
	}
	return &Sink{Sink: s, Channel: b.channels[s.Channel]}
}
