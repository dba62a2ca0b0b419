package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// DefaultMaxHops is how many triggers an event and its causes may pass through.
const DefaultMaxHops = 16

// ErrHopLimit is wrapped by the error that makes an event a dead letter after too many triggers.
var ErrHopLimit = errors.New("the hop limit is reached")

// Trigger gives the events that its filter matches to its sink.
type Trigger struct {
	Name   string
	Filter Filter
	// From names the channels to watch. Without it the trigger watches all but the one that it would forward unchanged
	// onto, and sees no copy that a trigger forwarded.
	From []string
	Sink Sink
	// Decrypt gives the sinks an encrypted payload in the clear. Those of [Handle] always get it.
	Decrypt bool
	// Delivery says how the trigger consumes from a bus. It starts with new events unless Start says otherwise.
	Delivery bus.Delivery
	// DeadLetter takes the events that Sink failed for good, in place of the bus.
	DeadLetter Sink
	// MaxHops replaces [DefaultMaxHops].
	MaxHops int
}

// Source is a channel that a trigger consumes, and the messages that it looks at there.
type Source struct {
	Channel  *bus.Channel
	Messages []bus.Message
}

// Watch returns a source. With no messages it has all those of the channel.
func Watch(c *bus.Channel, messages ...bus.Message) Source {
	if len(messages) == 0 {
		messages = c.Messages
	}
	return Source{c, messages}
}

// Subscription returns the trigger as a consumer of each source, in the group that its Delivery names. It has its own
// retries and dead letters, so that its sink holds up no other.
func (t Trigger) Subscription(sources []Source, opts ...bus.SubscribeOption) bus.Subscription {
	r, err := newRoute(t, nil)
	if err != nil {
		return core.Refuse(t.Name, err)
	}
	return r.subscription(sources, opts)
}

// route is a trigger that has been checked, with its named sinks looked up.
type route struct {
	Trigger
	matcher *Matcher
	// saved is the trigger in the state's form. It is nil for one that is not saved.
	saved []byte
}

func newRoute(t Trigger, named map[string]Sink) (r *route, err error) {
	if t.Name == "" || t.Sink == nil {
		return nil, errors.New("a trigger needs a name and a sink")
	}
	if t.MaxHops < 0 {
		return nil, errors.New("MaxHops cannot be negative")
	}
	t.From = slices.Clone(t.From)
	t.MaxHops = cmp.Or(t.MaxHops, DefaultMaxHops)
	t.Delivery.Start.Policy = cmp.Or(t.Delivery.Start.Policy, provider.StartNew)
	t.Sink, err = prepare(t.Sink, named)
	if err != nil {
		return nil, fmt.Errorf("sink: %w", err)
	}
	t.DeadLetter, err = prepare(t.DeadLetter, named)
	if err != nil {
		return nil, fmt.Errorf("dead-letter sink: %w", err)
	}
	r = &route{Trigger: t}
	r.matcher, err = t.Filter.Compile()
	return r, err
}

// watches reports whether the trigger looks at events of a channel, which may be nil.
func (r *route) watches(c *bus.Channel, forwarded bool) bool {
	if len(r.From) > 0 {
		return c != nil && slices.Contains(r.From, c.Spec.Name)
	}
	sink, forwards := r.Sink.(Channel)
	inPlace := forwards && sink.To == c && sink.Bus == nil && len(sink.Params) == 0
	return !forwarded && !inPlace
}

func (r *route) subscription(sources []Source, opts []bus.SubscribeOption) bus.Subscription {
	var own []bus.SubscribeOption
	if r.DeadLetter != nil {
		own = append(own, bus.DeadLettersTo(r.deadLetters()))
	}
	if len(r.From) == 0 {
		own = append(own, core.PlanOption(func(p *core.Plan) { p.Alongside = true }))
	}
	for _, name := range r.From {
		if !slices.ContainsFunc(sources, func(s Source) bool { return s.Channel.Spec.Name == name }) {
			return core.Refuse(r.Name, fmt.Errorf("from names the channel %q, which is not among those given", name))
		}
	}
	var subs []bus.Subscription
	var earlier []claim
	for _, s := range sources {
		messages := slices.DeleteFunc(slices.Clone(s.Messages), func(m bus.Message) bool { return !r.matcher.Admits(m.Info()) })
		if len(messages) == 0 || !r.watches(s.Channel, false) {
			continue
		}
		// The bus makes a dead letter of a version that no handler takes. One that the filter rules out is only skipped.
		takes := func(info *bus.MessageInfo) bool {
			return slices.ContainsFunc(messages, func(m bus.Message) bool {
				return m.Info() == info || m.Name() == info.Name && m.Info().Version != info.Version
			})
		}
		before := earlier
		keep := func(e *bus.RawEvent) bool {
			return r.watches(s.Channel, e.Forwarded) && slices.Contains(messages, e.Message) &&
				!slices.ContainsFunc(before, func(c claim) bool { return c.covers(e) }) && r.matcher.Matches(e)
		}
		handle := func(ctx context.Context, e *bus.RawEvent) error { return r.deliver(ctx, e, s.Channel) }
		op := &bus.Operation{Name: r.Name, Channel: s.Channel, Delivery: r.Delivery}
		subs = append(subs, bus.Subscribe(op, []bus.Handler{bus.OnRaw(takes, handle)}, slices.Concat(opts, own, []bus.SubscribeOption{bus.Filter(keep)})...))
		earlier = append(earlier, claim{s.Channel.Spec.Template(), messages})
	}
	return bus.Join(subs...)
}

// claim is what one source of a trigger takes. Where addresses overlap an event arrives by several, and the first has it.
type claim struct {
	address  provider.Template
	messages []bus.Message
}

func (c claim) covers(e *bus.RawEvent) bool {
	_, fits := c.address.Match(make([]string, 0, 8), (&view{RawEvent: e}).address())
	return fits && slices.Contains(c.messages, e.Message)
}

// deliver makes one attempt to give the sink an event that came by the channel c.
func (r *route) deliver(ctx context.Context, raw *bus.RawEvent, c *bus.Channel) error {
	if raw.Hops >= r.MaxHops {
		return bus.Permanent(bus.Disclose(fmt.Errorf("%w: the event has passed %d triggers, so it is probably in a loop", ErrHopLimit, raw.Hops)))
	}
	// A handler validates as it decodes.
	if _, typed := r.Sink.(handlers); !typed && raw.Message != nil {
		if _, err := raw.Decode(); err != nil {
			return err
		}
	}
	e := r.newEvent(raw, r.Sink)
	e.Channel = c
	return e.deliver(ctx, r.Sink)
}

// deadLetters returns the handler that gives letters to the trigger's dead-letter sink.
func (r *route) deadLetters() bus.DeadLetterHandler {
	return bus.DeadLetterFunc(func(ctx context.Context, l *bus.DeadLetter) error {
		raw := bus.Received(ctx)
		if raw == nil {
			raw = &bus.RawEvent{Meta: bus.Meta{Address: l.Message.Address, Position: l.Position}, Wire: &l.Message}
			raw.ID = l.EventID
			raw.Type = l.Type
		}
		e := r.newEvent(raw, r.DeadLetter)
		// The letter of an event at the limit gets one hop more, and cannot start a loop of its own.
		if _, forwards := r.DeadLetter.(Channel); forwards && raw.Hops > r.MaxHops {
			return bus.Permanent(bus.Disclose(ErrHopLimit))
		}
		e.DeadLetter = l
		if raw.Message == nil && len(raw.Payload) == 0 {
			e.Payload = l.Message.Body
			e.ContentType = l.Message.ContentType
		}
		return e.deliver(ctx, r.DeadLetter)
	})
}

// DeadLetters returns a sink as a handler for [bus.WithDeadLetterHandler] or [bus.DeadLettersTo]. The letters that it
// takes are not kept by the bus; those that it fails are.
func DeadLetters(s Sink) bus.DeadLetterHandler {
	return (&route{Trigger: Trigger{DeadLetter: s, MaxHops: DefaultMaxHops}}).deadLetters()
}
