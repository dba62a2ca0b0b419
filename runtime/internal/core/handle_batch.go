package core

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/evgen-dev/evgen/runtime/internal/dedup"
	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// Each event of a batch goes through the pipeline and the interceptors by itself.
// Its handler only joins the batch, and returns the event's outcome once the batch has been handled.

// batchFunc calls a user's batch handler.
type batchFunc func(ctx context.Context, events []AnyEvent) error

// BatchErrors is the error of a batch handler that has an outcome for each event, at the same index.
type BatchErrors []error

func (e BatchErrors) Error() string { return fmt.Sprint(errors.Join(e...)) }

// batchMember is an event's part in a batch.
type batchMember struct {
	join  func() error
	key   string
	event AnyEvent
	// ctx is what the interceptors made of the event's context.
	ctx context.Context
	// seen holds the events that have come before it in the batch, where repeats are dropped.
	seen map[dedup.Fingerprint]bool
}

// isRepeat reports whether an earlier event of the batch has the same fingerprint. m may be nil.
func (m *batchMember) isRepeat(f dedup.Fingerprint) bool {
	if m == nil || f == (dedup.Fingerprint{}) {
		return false
	}
	repeat := m.seen[f]
	m.seen[f] = true
	return repeat
}

// Gather returns the handler that adds a message's events to a batch.
func Gather(c model.AnyChannel, m model.Message, eventType reflect.Type) Handler {
	return OnPointer(c, m, eventType, func(ctx context.Context, e any) error {
		member := Received(ctx).attempt.member
		member.event = copyOf(e)
		member.ctx = ctx
		return member.join()
	})
}

// SubscribeBatch returns the subscription of an operation whose handlers come from [Gather].
func SubscribeBatch(op *model.Operation, handlers []Handler, handle func(context.Context, []AnyEvent) error, opts []SubscribeOption) Subscription {
	p := newPlan(op, handlers, opts)
	if len(p.handlers) > len(handlers) {
		p.Err = errors.New("a batch handler cannot have other handlers beside it, since they would overtake its events")
	}
	p.batch = handle
	return Subscription{[]Plan{p}}
}

// errBehindFailure is the result of an event that is left out of a batch. The engine does not count it.
var errBehindFailure = errors.New("an earlier event of its key has failed")

func (c *consumer) attemptBatch(jobs []*engine.Job) {
	attempts := make([]*attempt, len(jobs))
	for i, j := range jobs {
		attempts[i] = c.newAttempt(j)
	}
	// failedKeys holds those with an event that failed before it could join.
	failedKeys := map[string]bool{}
	seen := map[dedup.Fingerprint]bool{}
	around := func(i int, join func() error) {
		j := jobs[i]
		if j.Key() != "" && failedKeys[j.Key()] {
			j.Result.Err = errBehindFailure
			return
		}
		attempts[i].member = &batchMember{join: join, key: j.Key(), seen: seen}
		attempts[i].run(&j.Result)
		failedKeys[j.Key()] = j.Result.Err != nil
	}
	together(len(jobs), around, func(members []int) []error {
		joined := make([]*attempt, len(members))
		for i, index := range members {
			joined[i] = attempts[index]
		}
		if c.plans[0].Inbox != nil {
			return c.callBatchOnce(joined)
		}
		return c.callBatch(c.values, joined)
	})
}

type batchKey struct{}

// callBatch calls the user's handler, and returns each event's outcome.
func (c *consumer) callBatch(values context.Context, attempts []*attempt) []error {
	ctx, cancel := context.WithCancel(context.WithValue(values, batchKey{}, attempts))
	defer cancel()
	events := make([]AnyEvent, len(attempts))
	for i, a := range attempts {
		events[i] = a.member.event
		if i == 0 || a.Context != attempts[i-1].Context {
			stop := context.AfterFunc(a.Context, cancel)
			defer stop()
		}
	}
	err := failure.Guard(func() error { return c.plans[0].batch(ctx, events) })
	if each, ok := errors.AsType[BatchErrors](err); ok {
		if len(each) == len(events) {
			return each
		}
		err = fmt.Errorf("the batch handler returned %d outcomes for %d events", len(each), len(events))
	}
	// One error for all does not say which event is at fault. Each is tried again by itself, and may then be refused for good.
	if len(events) > 1 && failure.IsPermanent(err) {
		err = errors.New(err.Error())
	}
	return slices.Repeat([]error{err}, len(events))
}

// BatchContext returns the context of event i of the batch whose handler was given ctx, or else ctx.
func BatchContext(ctx context.Context, i int) context.Context {
	if attempts, _ := ctx.Value(batchKey{}).([]*attempt); i >= 0 && i < len(attempts) {
		return attempts[i].member.ctx
	}
	return ctx
}
