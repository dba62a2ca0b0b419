package bus

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// Subscription is handlers ready to be run. Making one does nothing;
// [Bus.Run] or [Bus.Subscribe] starts it.
type Subscription = core.Subscription

// Subscribe returns the subscription of an operation. A generated package has a function that calls it for each.
//
//go:noinline
func Subscribe(op *Operation, handlers []Handler, opts ...SubscribeOption) Subscription {
	return core.Subscribe(op, handlers, opts)
}

// Join returns one subscription that runs all of subs.
func Join(subs ...Subscription) Subscription { return core.Join(subs...) }

// Handler is a function together with the events that it takes.
//
// A Handler is also a [SubscribeOption], which adds it to a subscription.
// Handlers that take the same event run as a chain: in order, up to the first
// error, and from the start on a retry.
type Handler = core.Handler

// On returns the handler of one message of a channel, given by their generated
// variables. E is the message's generated event type.
func On[P, H, A any, E core.EventOf[P, H, A]](c *model.ChannelOf[A], m *model.MessageOf[P, H], handle func(context.Context, E) error) Handler {
	return core.On(c, m, handle)
}

// OnDelete returns the handler of the deletes on a channel, given by its generated variable.
// A subscription with none acks them and counts them as skipped.
func OnDelete[A any](c *model.ChannelOf[A], handle func(context.Context, Delete[A]) error) Handler {
	return core.OnDelete(c, func(m Meta, params A) Delete[A] { return Delete[A]{m, m.EntityID, params} }, handle)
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

// OnRaw returns a handler for the messages of a subscription's channel that takes accepts.
// Unless there are interceptors, the event is not validated until the handler calls its Decode.
func OnRaw(takes func(*MessageInfo) bool, handle func(context.Context, *RawEvent) error) Handler {
	return core.OnRaw(takes, handle)
}

// Upcast returns a handler of an old version of a message, which converts the
// payload and calls the handler of the newer one. Version stays the one that was sent.
func Upcast[Old, New, H, A any, E core.EventOf[New, H, A]](convert func(Old) (New, error), next func(context.Context, E) error) func(context.Context, Event[Old, H, A]) error {
	return func(ctx context.Context, old Event[Old, H, A]) error {
		payload, err := convert(old.Payload)
		if err != nil {
			return err
		}
		return next(ctx, E(Event[New, H, A]{Meta: old.Meta, Payload: payload, Headers: old.Headers, Params: old.Params}))
	}
}

// TakeOver lets a handler settle its event after it has returned nil. Call done with
// what the handler would have returned. Until then the event is held and its key's
// later events wait; shutdown waits as it does for a handler. If the handler returns
// an error after all, that error decides.
//
// TakeOver must be called before the handler returns. In a batch handler, and outside a
// subscription's handler, done does nothing.
func TakeOver(ctx context.Context) (done func(error)) { return core.TakeOver(ctx) }

// BatchContext returns the context of event i of the batch whose handler was given ctx.
// It has what the interceptors added for that event, and what is published with it follows from that event.
func BatchContext(ctx context.Context, i int) context.Context { return core.BatchContext(ctx, i) }
