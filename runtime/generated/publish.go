package generated

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Publish validates an event and returns once the broker has it. If ctx is a
// handler's, the event inherits its correlation id and records it as its cause.
//
//go:noinline
func Publish[P, H, A any](ctx context.Context, b *bus.Bus, c *ChannelOf[A], m *MessageOf[P, H], params A, headers H, payload P, opts ...bus.PublishOption) (bus.Receipt, error) {
	e := bus.Outgoing[P, H, A]{Params: params, Headers: headers, Payload: payload} // one allocation for all three
	return core.Publish(ctx, (*core.Bus)(b), c, m, core.Outgoing[*P, H, A]{Params: &e.Params, Headers: &e.Headers, Payload: &e.Payload}, opts)
}

// PublishBatch publishes events without waiting for each, and returns their
// outcomes at the same indexes. It is not atomic: one that is invalid or refused
// does not hold back the others. The error is nil if all were stored, and
// otherwise wraps the first failure.
//
//go:noinline
func PublishBatch[P, H, A any](ctx context.Context, b *bus.Bus, c *ChannelOf[A], m *MessageOf[P, H], events []bus.Outgoing[P, H, A], opts ...bus.PublishOption) ([]bus.Outcome, error) {
	var e bus.Outgoing[P, H, A]
	load := func(i int) []bus.PublishOption {
		e = events[i]
		return e.Options
	}
	return core.PublishBatch(ctx, (*core.Bus)(b), c, m, len(events), core.Outgoing[*P, H, A]{Params: &e.Params, Headers: &e.Headers, Payload: &e.Payload}, load, opts)
}

// WithBindings gives the bindings of the operation that publishes, where they are not the message's usual ones.
func WithBindings(bindings provider.Bindings) bus.PublishOption {
	return func(s *core.PublishSettings) { s.Out.Bindings = bindings }
}

// WithKeyText is [bus.WithKey] for a typed key, given as text. With an error, the publish fails.
func WithKeyText(text string, err error) bus.PublishOption {
	return func(s *core.PublishSettings) {
		s.Envelope.EntityID = text
		s.KeyErr = err
	}
}

// Request publishes a request and waits for its reply, which it validates and gives
// to the one of replies that takes it. It returns by ctx's deadline, or by the publish timeout.
func Request[P, H, A any](ctx context.Context, b *bus.Bus, c *ChannelOf[A], m *MessageOf[P, H], reply *Reply, replies []bus.Handler, params A, headers H, payload P, opts ...bus.PublishOption) error {
	return core.Request(ctx, (*core.Bus)(b), c, m, reply, replies, core.Outgoing[*P, H, A]{Params: &params, Headers: &headers, Payload: &payload}, opts)
}

// Into names a message that may answer a [Request], and where to put it.
func Into[P, H, A any, E core.EventOf[P, H, A]](c *ChannelOf[A], m *MessageOf[P, H], dst **E) bus.Handler {
	return core.Into(c, m, dst)
}
