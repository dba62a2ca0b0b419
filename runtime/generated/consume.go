package generated

import (
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// Mirror returns opts after an option that derives the group from the name of a program that talks to the application.
//
//go:noinline
func Mirror(name string, opts ...bus.SubscribeOption) []bus.SubscribeOption {
	group := core.PlanOption(func(p *core.Plan) {
		if name == "" {
			p.Err = errors.New("the mirror side needs a name, from which its groups are made")
		}
		p.Group = name + "." + p.Name
	})
	return append([]bus.SubscribeOption{group}, opts...)
}

// On is [bus.On] for a function that gets a pointer to its event, which is valid only during the call.
//
//go:noinline
func On[EP any](c model.AnyChannel, m bus.Message, handle func(context.Context, EP) error) bus.Handler {
	return core.OnPointer(c, m, reflect.TypeFor[EP]().Elem(), func(ctx context.Context, e any) error { return handle(ctx, e.(EP)) })
}

// Gather returns the handler that adds a message's events to a batch. EP points at their type.
//
//go:noinline
func Gather[EP any](c model.AnyChannel, m bus.Message) bus.Handler {
	return core.Gather(c, m, reflect.TypeFor[EP]().Elem())
}

// SubscribeBatch returns the subscription of an operation whose handlers come from [Gather].
// handle is a func(context.Context, []E) error, where each event is an E.
//
//go:noinline
func SubscribeBatch(op *bus.Operation, handlers []bus.Handler, handle any, opts ...bus.SubscribeOption) bus.Subscription {
	f := reflect.ValueOf(handle)
	sliceType := f.Type().In(1)
	return core.SubscribeBatch(op, handlers, func(ctx context.Context, events []bus.AnyEvent) error {
		typed := reflect.MakeSlice(sliceType, len(events), len(events))
		for i, e := range events {
			typed.Index(i).Set(reflect.ValueOf(e))
		}
		err, _ := f.Call([]reflect.Value{reflect.ValueOf(ctx), typed})[0].Interface().(error)
		return err
	}, opts)
}

// Answer is a reply to send. The zero value sends none.
type Answer = core.Answer

// NewAnswer returns a reply of the message m. A part that m lacks may be nil.
//
//go:noinline
func NewAnswer[PP, HP any](m *model.TypedMessage[PP, HP], headers HP, payload PP) Answer {
	return core.NewAnswer(m, headers, payload)
}

// OnRequest returns the handler of a request. The request is acked once its answer is sent.
func OnRequest[P, H, A any, E core.EventOf[P, H, A]](c *ChannelOf[A], m *MessageOf[P, H], reply *Reply, handle func(context.Context, E) (Answer, error)) bus.Handler {
	return core.OnRequest(c, m, reply, handle)
}

// Case names a message that [History] is to yield. EP points at its event type.
//
//go:noinline
func Case[EP any](c model.AnyChannel, m bus.Message) bus.Handler {
	return core.Case(c, m, reflect.TypeFor[EP]().Elem())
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

// YieldHistory is [History] for one message, whose events need no type switch. yield is a func(E, error) bool.
//
//go:noinline
func YieldHistory(ctx context.Context, b *bus.Bus, c model.AnyChannel, m bus.Message, yield any, opts ...bus.SubscribeOption) {
	f := reflect.ValueOf(yield)
	eventType := f.Type().In(0)
	for e, err := range History(ctx, b, []bus.Handler{core.Case(c, m, eventType)}, opts...) {
		event := reflect.Zero(eventType)
		if e != nil {
			event = reflect.ValueOf(e)
		}
		more := f.Call([]reflect.Value{event, reflect.ValueOf(&err).Elem()})[0]
		if !more.Bool() {
			return
		}
	}
}
