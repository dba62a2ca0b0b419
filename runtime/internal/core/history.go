package core

import (
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

type caseKey struct{}

// Case names a message that [History] is to yield.
func Case(c model.AnyChannel, m model.Message, eventType reflect.Type) Handler {
	return OnPointer(c, m, eventType, func(ctx context.Context, e any) error {
		*ctx.Value(caseKey{}).(*AnyEvent) = copyOf(e)
		return nil
	})
}

// History yields the stored events of the cases, which are of one channel.
//
//go:noinline
func History(ctx context.Context, b *Bus, cases []Handler, opts []SubscribeOption) iter.Seq2[AnyEvent, error] {
	return func(yield func(AnyEvent, error) bool) {
		if len(cases) == 0 {
			return
		}
		ch := cases[0].channel
		p := newPlan(&model.Operation{Name: "history", Channel: ch}, cases, opts)
		sub, err := b.resolve(ctx, &p)
		historian, ok := b.provider.(provider.Historian)
		if err == nil && !ok {
			err = b.unsupported("history")
		}
		if err != nil {
			yield(nil, fmt.Errorf("history of %s: %w", ch.Spec.Name, err))
			return
		}
		var typed AnyEvent
		r := b.newReader(sub.Address, "", []Plan{p})
		caseCtx := context.WithValue(ctx, caseKey{}, &typed)
		for in, err := range historian.History(ctx, sub.Channel, sub.Address, sub.Start) {
			if err != nil {
				yield(nil, fmt.Errorf("history of %s: %w", ch.Spec.Name, err))
				return
			}
			typed = nil
			if err := r.read(caseCtx, in); !isSkip(err) && !yield(typed, err) {
				return
			}
		}
	}
}

// read takes one message through the pipeline, with no retry and no ack.
func (r *reader) read(ctx context.Context, in *provider.Incoming) error {
	e := &RawEvent{Meta: event.Meta{Attempt: 1}}
	err := r.open(ctx, in, e)
	if err == nil {
		err = r.handle(ctx, e)
	}
	if err == nil || isSkip(err) {
		return err
	}
	return &UnreadableError{Message: in, Err: e.Redact(err)}
}

// UnreadableError reports a stored event or a reply that is malformed, invalid,
// unknown or cannot be decrypted.
type UnreadableError struct {
	Message *provider.Incoming
	Err     error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the event at %s, sequence %d: %v", e.Message.Address, e.Message.Position.Sequence, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }
