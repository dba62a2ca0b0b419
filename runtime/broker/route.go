package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Result counts the triggers that an event matched. Each was delivered or failed.
type Result struct{ Matched, Delivered, Failed int }

// candidates lends matching its list.
var candidates = sync.Pool{New: func() any { return new([]int32) }}

// match calls each for the routes that e matches, in the order that they were added.
func (t *table) match(e *bus.RawEvent, each func(*route)) {
	v := view{RawEvent: e}
	found := candidates.Get().(*[]int32)
	defer candidates.Put(found)
	*found = t.index().collect((*found)[:0], &v)
	slices.Sort(*found)
	for _, i := range slices.Compact(*found) {
		if r := t.routes[i]; r.watches(e.Channel, e.Forwarded) && r.matcher.root.holds(&v) {
			each(r)
		}
	}
}

// Match appends to names those of the triggers that e matches, and delivers nothing.
func (b *Broker) Match(names []string, e *bus.RawEvent) []string {
	b.table.Load().match(e, func(r *route) { names = append(names, r.Name) })
	return names
}

// Route gives e to the sink of each trigger that it matches, one after another and once each. A sink that fails or
// panics stops no other; its trigger's dead-letter sink, if there is one, gets the event. The error joins the failures.
//
// The event may be a handler's, one from [bus.Bus.Tap] or made by hand. Without a Message its payload is taken as JSON, unchecked.
func (b *Broker) Route(ctx context.Context, e *bus.RawEvent) (result Result, err error) {
	var failures []error
	b.table.Load().match(e, func(r *route) {
		result.Matched++
		if e.ID == "" {
			identified := *e
			identified.ID = e.StableID()
			e = &identified
		}
		if err := r.once(ctx, e); err != nil {
			failures = append(failures, fmt.Errorf("trigger %q: %w", r.Name, err))
		}
	})
	result.Delivered = result.Matched - len(failures)
	result.Failed = len(failures)
	return result, errors.Join(failures...)
}

// once delivers with no retry.
func (r *route) once(ctx context.Context, e *bus.RawEvent) error {
	err := core.Attempt(e, func() error { return r.deliver(ctx, e, e.Channel) })
	if err == nil || r.DeadLetter == nil {
		return err
	}
	return errors.Join(err, core.Attempt(e, func() error {
		return r.deadLetters().HandleDeadLetter(core.WithReceived(ctx, e), r.letter(e, err))
	}))
}

func (r *route) letter(e *bus.RawEvent, err error) *bus.DeadLetter {
	now := time.Now()
	l := &bus.DeadLetter{
		ID: digest(r.Name, e.ID, e.Source, e.Address), Group: r.Name, EventID: e.ID, Type: e.Type, Position: e.Position,
		Message: provider.Message{Address: e.Address, Key: e.EntityID, Headers: e.Headers, Body: e.Payload},
		Reason:  provider.ReasonExhausted, Error: err.Error(), Attempts: 1, PublishedAt: e.Time, FirstFailedAt: now, DeadAt: now,
	}
	if e.Wire != nil {
		l.Message = *e.Wire
	} else if isSecret(e) {
		l.Message.Body = e.Ciphertext
	}
	if e.Channel != nil {
		l.Channel = e.Channel.Spec.Name
		l.Subscription = e.Channel.Spec.Address
	}
	if bus.IsPermanent(err) {
		l.Reason = provider.ReasonPermanent
	}
	return l
}
