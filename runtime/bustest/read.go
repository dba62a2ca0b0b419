package bustest

import (
	"context"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Event is a published event with a payload P.
type Event[P any] struct {
	bus.Meta
	Payload P
	// Headers are the message's own, and Params those of its address.
	Headers, Params provider.Headers
}

// Letter is a dead letter with a payload P.
type Letter[P any] struct {
	*bus.DeadLetter
	// Payload is zero if the event could not be decoded.
	Payload P
}

// Published waits as [Kit.Wait] does. It then returns what was published through
// [Kit.Bus] with a payload of type P, in order and in the clear. Published[any] returns all.
func Published[P any](k *Kit) []Event[P] {
	k.t.Helper()
	k.Wait()
	k.mu.Lock()
	published := slices.Clone(k.published)
	k.mu.Unlock()
	var events []Event[P]
	for _, e := range published {
		payload, err := e.Message.Decode(e.Payload)
		k.must(err)
		if p, ok := payload.(P); ok {
			events = append(events, Event[P]{e.Meta, p, e.Headers, e.Params()})
		}
	}
	return events
}

// DeadLetters waits as [Kit.Wait] does. It then returns the dead letters with a
// payload of type P that have not been replayed or purged, oldest first.
// DeadLetters[any] returns all, with those that could not be decoded.
func DeadLetters[P any](k *Kit) []Letter[P] {
	k.t.Helper()
	k.Wait()
	_, all := any(new(P)).(*any)
	var letters []Letter[P]
	for l, err := range k.provider.DeadLetters(k.t.Context(), provider.DeadLetterQuery{}) {
		k.must(err)
		if l.Reason == provider.ReasonWaiting {
			continue
		}
		k.mu.Lock()
		p, ok := k.payloads[l.ID].(P)
		k.mu.Unlock()
		if ok || all {
			letters = append(letters, Letter[P]{l, p})
		}
	}
	return letters
}

func (k *Kit) record(ctx context.Context, e *bus.RawEvent) {
	if ctx.Value(deliveredKey{}) == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.published = append(k.published, e)
	}
}

// keepLetter notes the payload while it is at hand in the clear, and leaves the
// letter with the broker, where the bus can replay it.
func (k *Kit) keepLetter(ctx context.Context, l *bus.DeadLetter) error {
	if e := bus.Received(ctx); e.Message != nil {
		if payload, err := e.Message.Decode(e.Payload); err == nil {
			k.mu.Lock()
			k.payloads[l.ID] = payload
			k.mu.Unlock()
		}
	}
	return core.ErrKeepInBroker
}
