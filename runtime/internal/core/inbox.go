package core

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
)

// Inbox runs handle in a transaction that records the keys, and commits it if handle returns nil.
// handle is told for each key whether it is new, and is given the transaction as a sink.
type Inbox func(ctx context.Context, keys []InboxKey, handle func(tx Sink, isNew []bool) error) error

// InboxKey identifies a group's work on one event.
type InboxKey [16]byte

// inboxKey tells events apart as the bus's own dedup does. Keys are stored, so this text must not change.
// New records have the zero turn, so that the order of a program's subscriptions does not matter.
func (a *attempt) inboxKey(t turn) InboxKey {
	e := &a.event
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x %x %x %d %d", a.consumer.sub.Group, a.idScope(), e.StableID(), e.Address, t.plan, t.handler))
	return InboxKey(sum[:])
}

// turn counts which of an event's plans, and which of that plan's handlers, is called.
type turn struct{ plan, handler int32 }

// checkInbox refuses the subscriptions that an inbox cannot serve.
func (p *Plan) checkInbox() error {
	switch {
	case p.Inbox == nil:
		return nil
	case p.Observe || p.Group == "":
		return errors.New("an inbox records events for a group, and an observer has none")
	case slices.ContainsFunc(p.handlers, func(h Handler) bool { return h.answers }):
		return errors.New("a responder cannot have an inbox, since a repeated request must be answered again: use box.Transact in it")
	}
	return nil
}

// allInterceptors returns the plan's interceptors with its inbox innermost. So an interceptor
// that hides the handler's error, or calls it again, cannot commit the work of a failed call.
func (p *Plan) allInterceptors() []Interceptor {
	if p.Inbox == nil || p.batch != nil {
		return p.Interceptors
	}
	return append(slices.Clip(p.Interceptors), Interceptor{Handle: p.Inbox.around})
}

var errTakeOver = &failure.Permanent{Err: &failure.Disclosed{Err: errors.New("a handler with an inbox cannot use bus.TakeOver, since its transaction ends when it returns")}}

func (inbox Inbox) around(next HandleFunc) HandleFunc {
	return func(ctx context.Context, h *Handling) error {
		a := h.Raw.attempt
		keys := []InboxKey{a.inboxKey(turn{})}
		if a.event.turn != (turn{}) {
			keys = append(keys, a.inboxKey(a.event.turn)) // older records have the handler's turn
		}
		return inbox(ctx, keys, func(tx Sink, isNew []bool) error {
			a.repeated = slices.Contains(isNew, false)
			if a.repeated {
				return nil
			}
			err := next(join(ctx, tx, a.consumer.bus.shared), h)
			if err == nil && a.takeover != nil {
				return errTakeOver
			}
			return err
		})
	}
}

var errSomeFailed = errors.New("some events of the batch failed")

// callBatchOnce is callBatch in the inbox's transaction. Where only some events fail, the
// transaction is rolled back, and the handler is called again for the others.
func (c *consumer) callBatchOnce(attempts []*attempt) []error {
	outcomes := map[*attempt]error{}
	for left := attempts; len(left) > 0; {
		err := c.tryBatch(left, outcomes)
		if !errors.Is(err, errSomeFailed) {
			for _, a := range left {
				outcomes[a] = err
			}
			break
		}
		left = withoutFailed(left, outcomes)
	}
	errs := make([]error, len(attempts))
	for i, a := range attempts {
		errs[i] = outcomes[a]
	}
	return errs
}

// tryBatch handles the new ones among attempts in one transaction, and notes their outcomes.
func (c *consumer) tryBatch(attempts []*attempt, outcomes map[*attempt]error) error {
	keys := make([]InboxKey, len(attempts))
	for i, a := range attempts {
		keys[i] = a.inboxKey(turn{})
	}
	return c.plans[0].Inbox(attempts[0], keys, func(tx Sink, isNew []bool) error {
		var fresh []*attempt
		for i, a := range attempts {
			a.repeated = !isNew[i]
			if isNew[i] {
				a.member.ctx = join(a.member.ctx, tx, c.bus.shared)
				fresh = append(fresh, a)
			}
		}
		if len(fresh) == 0 {
			return nil
		}
		var result error
		for i, err := range c.callBatch(join(c.values, tx, c.bus.shared), fresh) {
			outcomes[fresh[i]] = err
			if err != nil {
				result = errSomeFailed
			}
		}
		return result
	})
}

// withoutFailed returns the attempts that have not failed, and are not behind one of their key that has.
func withoutFailed(attempts []*attempt, outcomes map[*attempt]error) []*attempt {
	var left []*attempt
	failedKeys := map[string]bool{}
	for _, a := range attempts {
		key := a.member.key
		if outcomes[a] == nil && failedKeys[key] {
			outcomes[a] = errBehindFailure
		}
		if outcomes[a] == nil {
			left = append(left, a)
		} else if key != "" {
			failedKeys[key] = true
		}
	}
	return left
}
