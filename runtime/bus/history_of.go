package bus

import (
	"context"
	"iter"
)

// HistoryOf is [History] for one message, whose events need no type switch.
//
//go:noinline
func HistoryOf[P, H, A any](ctx context.Context, b *Bus, c *ChannelOf[A], m *MessageOf[P, H], opts ...SubscribeOption) iter.Seq2[Event[P, H, A], error] {
	return func(yield func(Event[P, H, A], error) bool) {
		History(ctx, b, []Handler{Case(c, m)}, opts...)(func(e AnyEvent, err error) bool {
			typed, _ := e.(Event[P, H, A])
			return yield(typed, err)
		})
	}
}
