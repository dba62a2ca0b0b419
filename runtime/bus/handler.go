package bus

import (
	"context"
	"sync"
)

// Handler is a function together with the events that it takes. It returns nil
// to ack, an error to retry, or a [Permanent] one to dead-letter at once.
//
// A Handler is also a [SubscribeOption], which adds it to a subscription.
// Handlers that take the same event run as a chain: in order, up to the first
// error, and from the start on a retry.
type Handler struct {
	// message is nil where takes decides.
	message Message
	takes   func(*MessageInfo) bool
	channel *Channel
	run     func(context.Context, *RawEvent) error
	// answers marks a handler of requests.
	answers bool
}

func (h Handler) configure(p *plan) { p.handlers = append(p.handlers, h) }

// Takes reports whether h handles events of m.
func (h Handler) Takes(m Message) bool {
	return h.message == m || h.message == nil && h.takes(m.Info())
}

// On returns the handler of one message of a channel.
//
//go:noinline
func On[P, H, A any](c *ChannelOf[A], m *MessageOf[P, H], handle func(context.Context, Event[P, H, A]) error) Handler {
	// Generated code calls this for each message. Inlined, it and its like would have their closures compiled again at each call.
	// The handler gets a copy, so the place that an event is decoded in can serve the next.
	places := &sync.Pool{New: func() any { return new(Event[P, H, A]) }}
	return Handler{message: m, channel: &c.Channel, run: func(ctx context.Context, raw *RawEvent) error {
		e := places.Get().(*Event[P, H, A])
		defer func() {
			*e = Event[P, H, A]{}
			places.Put(e)
		}()
		e.Meta = raw.Meta
		if c.Params.Codec.Decode != nil && raw.Address != "" {
			if err := c.Params.decode(raw.params(&c.Channel), &e.Params); err != nil {
				return invalid("parameters", err)
			}
		}
		if raw.hasHeaders() {
			if err := m.Headers.decode(raw.Headers, &e.Headers); err != nil {
				return invalid("headers", err)
			}
		}
		if err := m.decode(raw.Payload, &e.Payload); err != nil {
			return invalid("payload", err)
		}
		return handle(ctx, *e)
	}}
}

// OnAction returns a handler for the messages of a subscription's channel that
// have this entity type and action; an empty one matches all. It is given the
// validated payload as its generated type.
func OnAction(entity, action string, handle func(ctx context.Context, e *RawEvent, payload any) error) Handler {
	takes := func(m *MessageInfo) bool {
		return (entity == "" || entity == m.Entity) && (action == "" || action == m.Action)
	}
	return OnRaw(takes, func(ctx context.Context, e *RawEvent) error {
		payload, err := e.Decode()
		if err != nil {
			return err
		}
		return handle(ctx, e, payload)
	})
}

// OnRaw returns a handler for the messages of a subscription's channel that
// takes accepts. The event is not validated until the handler calls [RawEvent.Decode].
func OnRaw(takes func(*MessageInfo) bool, handle func(context.Context, *RawEvent) error) Handler {
	return Handler{takes: takes, run: handle}
}

// Handle runs h on an event from a [Tap] or another handler, if h takes it.
func (h Handler) Handle(ctx context.Context, e *RawEvent) error {
	if !h.Takes(e.Message) {
		return nil
	}
	return h.run(ctx, e)
}

// Upcast returns a handler of an old version of a message, which converts the
// payload and calls the handler of the newer one. Version stays the one that was sent.
func Upcast[Old, New, H, A any](convert func(Old) (New, error), next func(context.Context, Event[New, H, A]) error) func(context.Context, Event[Old, H, A]) error {
	return func(ctx context.Context, old Event[Old, H, A]) error {
		payload, err := convert(old.Payload)
		if err != nil {
			return err
		}
		return next(ctx, Event[New, H, A]{Meta: old.Meta, Payload: payload, Headers: old.Headers, Params: old.Params})
	}
}
