package generated

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Publish validates an event and returns once the broker has it. If ctx is a
// handler's, the event inherits its correlation id and records it as its cause.
// A part that the channel or the message lacks may be nil.
//
//go:noinline
func Publish[PP, HP, AP any](ctx context.Context, b *bus.Bus, c *model.TypedChannel[AP], m *model.TypedMessage[PP, HP], params AP, headers HP, payload PP, opts ...bus.PublishOption) (bus.Receipt, error) {
	return (*core.Bus)(b).Publish(ctx, c, m, core.Outgoing{Params: params, Headers: headers, Payload: payload}, opts)
}

// PublishBatch publishes events, a slice of [bus.Outgoing], without waiting for each, and returns
// their outcomes at the same indexes. It is not atomic: one that is invalid or refused does not
// hold back the others. The error is nil if all were stored, and otherwise wraps the first failure.
//
//go:noinline
func PublishBatch(ctx context.Context, b *bus.Bus, c model.AnyChannel, m bus.Message, events any, opts ...bus.PublishOption) ([]bus.Outcome, error) {
	return (*core.Bus)(b).PublishBatch(ctx, c, m, events, opts)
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
//
//go:noinline
func Request[PP, HP, AP any](ctx context.Context, b *bus.Bus, c *model.TypedChannel[AP], m *model.TypedMessage[PP, HP], reply *Reply, replies []bus.Handler, params AP, headers HP, payload PP, opts ...bus.PublishOption) error {
	return (*core.Bus)(b).Request(ctx, c, m, reply, replies, core.Outgoing{Params: params, Headers: headers, Payload: payload}, opts)
}

// Into names a message that may answer a [Request], and where to put it.
func Into[P, H, A any, E core.EventOf[P, H, A]](c *ChannelOf[A], m *MessageOf[P, H], dst **E) bus.Handler {
	return core.Into(c, m, dst)
}
