package core

import (
	"context"
	"slices"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Interceptor is middleware. Each field may be nil.
type Interceptor struct {
	// Handle wraps each call of a handler, after the event has been validated.
	Handle func(next HandleFunc) HandleFunc
	// Publish wraps each publish, after the event has been validated and before it is encrypted and sent.
	Publish func(next PublishFunc) PublishFunc
	// Invalid is told of an event that broke its schema, and so reaches no handler. Event and Payload are nil.
	Invalid func(ctx context.Context, h *Handling, err error)
}

// HandleFunc handles an event, as a handler does.
type HandleFunc func(ctx context.Context, h *Handling) error

// PublishFunc sends an event, and returns once the broker has it.
type PublishFunc func(ctx context.Context, p *Publishing) error

// Handling is one call of a handler.
type Handling struct {
	// Event is what the handler gets: the generated event type, or Raw for a handler that takes no typed event.
	Event AnyEvent
	// Payload is the event's payload as its generated type. It is nil for a delete.
	Payload any
	Raw     *RawEvent
	// Operation is the name of the operation or the trigger.
	Group, Operation string

	call func(context.Context) error
}

// Publishing is one event on its way out.
type Publishing struct {
	Channel *model.Channel
	// Message is nil for a delete.
	Message model.Message
	Address string
	// Envelope may be changed, but for its id and for what the message decides.
	Envelope *event.Envelope
	// Headers are the message's own, and may be changed. They are validated again before they are sent.
	Headers provider.Headers
	// Position is set once the broker has the event.
	Position provider.Position

	draft *draft
	send  func(context.Context) error
}

// Payload returns a copy of the payload as its generated type, or nil for a delete.
func (p *Publishing) Payload() any {
	if p.Message == nil {
		return nil
	}
	v, _ := p.Message.Decode(p.draft.payload) // it has just been validated
	return v
}

// chains are interceptors, wrapped around the calls that they intercept. A function is nil where none does.
type chains struct {
	all     []Interceptor
	handle  HandleFunc
	publish PublishFunc
}

func newChains(all []Interceptor) *chains {
	c := &chains{all: all}
	handle := func(ctx context.Context, h *Handling) error {
		return failure.Guard(func() error { return h.call(ctx) })
	}
	publish := func(ctx context.Context, p *Publishing) error { return p.send(ctx) }
	for _, i := range slices.Backward(all) {
		if i.Handle != nil {
			handle = i.Handle(handle)
			c.handle = handle
		}
		if i.Publish != nil {
			publish = i.Publish(publish)
			c.publish = publish
		}
	}
	return c
}

// with returns the chains that have more interceptors inside c's.
func (c *chains) with(more []Interceptor) *chains {
	if len(more) == 0 {
		return c
	}
	return newChains(slices.Concat(c.all, more))
}

// Destination describes where an event is published or handled, for tracing.
type Destination struct {
	System string
	// Template is the channel's address, and Address has its parameters filled. A route's destination stands in for both.
	Template, Address string
}

// DestinationOfPublish returns where p goes.
func DestinationOfPublish(p *Publishing) Destination {
	return p.draft.bus.destination(p.Channel, p.Address)
}

// DestinationOfEvent returns where e arrived.
func DestinationOfEvent(e *RawEvent) Destination { return e.bus.destination(e.Channel, e.Address) }

// together runs n chains of interceptors around one shared call, as a batch needs.
//
// around runs the chain of member i, at whose end it calls join. That starts the next
// chain, and the last one makes the call for all who have joined. A member that joins
// a second time gets a call of its own.
func together(n int, around func(i int, join func() error), call func(members []int) []error) {
	var members []int
	var results []error
	var enter func(first int)
	enter = func(first int) {
		for i := first; i < n; i++ {
			joined := false
			around(i, func() error {
				if joined {
					return call([]int{i})[0]
				}
				joined = true
				slot := len(members)
				members = append(members, i)
				enter(i + 1)
				return results[slot]
			})
			if joined {
				return
			}
		}
		if len(members) > 0 {
			results = call(members)
		}
	}
	enter(0)
}
