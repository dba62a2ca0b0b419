package generated

import (
	"context"
	"errors"
	"iter"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// Mirror derives the group from the name of a program that talks to the application.
//
//go:noinline
func Mirror(name string) bus.SubscribeOption {
	return core.PlanOption(func(p *core.Plan) {
		if name == "" {
			p.Err = errors.New("the mirror side needs a name, from which its groups are made")
		}
		p.Group = name + "." + p.Name
	})
}

// Gather returns the handler that adds a message's events to a batch, as values of E.
func Gather[E core.EventOf[P, H, A], P, H, A any](c *ChannelOf[A], m *MessageOf[P, H]) bus.Handler {
	return core.Gather[*E](c, m)
}

// SubscribeBatch returns the subscription of an operation whose handlers come from [Gather].
//
//go:noinline
func SubscribeBatch[E bus.AnyEvent](op *bus.Operation, handlers []bus.Handler, handle func(context.Context, []E) error, opts ...bus.SubscribeOption) bus.Subscription {
	return core.SubscribeBatch(op, handlers, func(ctx context.Context, events []bus.AnyEvent) error {
		typed := make([]E, len(events))
		for i, e := range events {
			typed[i] = e.(E)
		}
		return handle(ctx, typed)
	}, opts)
}

// Answer is a reply to send. The zero value sends none.
type Answer = core.Answer

// NewAnswer returns a reply of the message m.
func NewAnswer[P, H any](m *MessageOf[P, H], headers H, payload P) Answer {
	return core.NewAnswer(m, headers, payload)
}

// OnRequest returns the handler of a request. The request is acked once its answer is sent.
func OnRequest[P, H, A any, E core.EventOf[P, H, A]](c *ChannelOf[A], m *MessageOf[P, H], reply *Reply, handle func(context.Context, E) (Answer, error)) bus.Handler {
	return core.OnRequest(c, m, reply, handle)
}

// Case names a message that [History] is to yield, as an E.
func Case[E core.EventOf[P, H, A], P, H, A any](c *ChannelOf[A], m *MessageOf[P, H]) bus.Handler {
	return core.Case[*E](c, m)
}

// History yields the stored events of the cases, which are of one channel, from
// the first up to the last at the time of the call. It moves no group. The
// options that apply are those of deliver policy, [bus.Where], [bus.At] and [bus.Filter].
//
// An event that cannot be read yields a [bus.UnreadableError], and reading goes on.
// Any other error ends it.
func History(ctx context.Context, b *bus.Bus, cases []bus.Handler, opts ...bus.SubscribeOption) iter.Seq2[bus.AnyEvent, error] {
	return core.History(ctx, (*core.Bus)(b), cases, opts)
}

// HistoryOf is [History] for one message, whose events need no type switch.
//
//go:noinline
func HistoryOf[E core.EventOf[P, H, A], P, H, A any](ctx context.Context, b *bus.Bus, c *ChannelOf[A], m *MessageOf[P, H], opts ...bus.SubscribeOption) iter.Seq2[E, error] {
	all := History(ctx, b, []bus.Handler{core.Case[*E](c, m)}, opts...)
	return func(yield func(E, error) bool) {
		all(func(e bus.AnyEvent, err error) bool {
			typed, _ := e.(E)
			return yield(typed, err)
		})
	}
}
