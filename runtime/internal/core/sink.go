package core

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Sink takes finished events in place of the provider. It is an outbox's transaction, and must be comparable.
type Sink interface {
	// Store keeps all the events or fails. It keeps no reference to them.
	Store(ctx context.Context, events []Stored) error
}

// Stored is an event that is ready for the provider, and is sent later by [Bus.SendStored].
type Stored struct {
	provider.Message
	Bindings provider.Bindings
	DedupID  string
	EventID  string
	// Type is the name of the message. It is empty for a delete.
	Type string
	// System is the kind of broker that the envelope was written for.
	System string
	Origin Origin

	// EntityID and Due are for the sink, and SendStored does not read them. Due is zero for an event with no delay.
	EntityID string
	Due      time.Time
}

// Origin is what a stored event remembers of its channel.
type Origin struct {
	// Source is that of the channel's document.
	Source, Name string
	// Address has its parameters as {name}. It is empty where the publisher gave the address.
	Address string
	// Plain says that the channel had no bindings, so that these fields are enough to send to it.
	Plain     bool
	Stream    string
	Transient bool
	Flat      bool
}

// joined is the transaction that publishes with a context go into.
type joined struct {
	sink Sink
	// bus is the only one that may publish into it. It is nil where any may.
	bus *shared
}

type joinedKey struct{}

// anyJoined spares a program that has no outbox the look-up in each publish's context.
var anyJoined atomic.Bool

// WithSink returns a context whose publishes go into s.
func WithSink(ctx context.Context, s Sink) context.Context { return join(ctx, s, nil) }

func join(ctx context.Context, s Sink, b *shared) context.Context {
	anyJoined.Store(true)
	return context.WithValue(ctx, joinedKey{}, joined{s, b})
}

// SinkOf returns the sink that publishes with ctx go into, or nil.
func SinkOf(ctx context.Context) Sink {
	j, _ := ctx.Value(joinedKey{}).(joined)
	return j.sink
}

// refusingSink fails every publish.
type refusingSink struct{ err error }

func (s refusingSink) Store(context.Context, []Stored) error { return s.err }

var (
	errOtherBus   = errors.New("the handler's transaction belongs to another bus: pass box.In(tx) with an outbox that this bus relays, or outbox.Direct()")
	errNoSink     = errors.New("a delayed event needs a transaction: pass box.In(tx), or publish within box.Transact")
	errEventsSink = errors.New("the events of a batch go into one transaction or none: pass that option to the call, not to an event")
	errRequest    = errors.New("a request cannot be delayed or wait for a transaction, since its caller waits for the reply")
	errExpect     = errors.New("an expected sequence cannot be checked in a transaction")
)

// joinContext sends the draft into the context's transaction, if there is one.
func (d *draft) joinContext(ctx context.Context) {
	j, _ := ctx.Value(joinedKey{}).(joined)
	d.Sink = j.sink
	if j.bus != nil && j.bus != d.bus.shared {
		d.Sink = refusingSink{errOtherBus}
	}
}

// withoutSink returns a context whose publishes go to the broker at once, as requests must.
func withoutSink(ctx context.Context) context.Context {
	if !anyJoined.Load() {
		return ctx
	}
	return context.WithValue(ctx, joinedKey{}, joined{})
}

// isDeferred reports whether the options ask that the draft is sent later.
func (d *draft) isDeferred() bool { return d.Sink != nil || !d.Due.IsZero() }

// prepareDeferred checks the options of a draft that is sent later, and dates a delayed event.
func (d *draft) prepareDeferred() error {
	switch {
	case d.Sink == nil:
		return errNoSink
	case d.Out.Expect.Scope != provider.ExpectNothing:
		return errExpect
	}
	if d.Envelope.Time.IsZero() {
		d.Envelope.Time = d.Due.UTC()
	}
	return nil
}

// directDeferred gives the draft its address without asking the broker, which may be down.
func (d *draft) directDeferred() error {
	spec, template, err := d.bus.locate(d.channel, d.Address)
	if err != nil {
		return err
	}
	d.Out.Channel = spec
	d.Out.Address, err = d.bus.fill(template, d.params)
	return err
}

// passThrough is the chain of a batch that has a sink and no interceptors. Such a batch takes
// the way of an intercepted one, on which the transaction is used by the caller's goroutine alone.
var passThrough = newChains([]Interceptor{{Publish: func(next PublishFunc) PublishFunc { return next }}})

// store puts sealed drafts into the sink that they share.
func store(ctx context.Context, drafts ...*draft) error {
	events := make([]Stored, len(drafts))
	for i, d := range drafts {
		spec := &d.channel.Spec
		events[i] = Stored{
			Message:  d.Out.Message,
			Bindings: d.Out.Bindings,
			DedupID:  d.Out.DedupID,
			EventID:  d.Envelope.ID,
			Type:     d.Envelope.Type,
			System:   d.bus.caps.System,
			EntityID: d.Envelope.EntityID,
			Due:      d.Due,
			Origin: Origin{
				Source:    d.channel.Document().Source(),
				Name:      spec.Name,
				Address:   spec.Address,
				Plain:     len(spec.Bindings) == 0,
				Stream:    spec.Storage.Stream,
				Transient: spec.Transient,
				Flat:      spec.Flat,
			},
		}
	}
	return drafts[0].Sink.Store(ctx, events)
}

// storeMembers is store for some drafts of a batch, with the result for each.
func storeMembers(ctx context.Context, drafts []*draft, members []int) []error {
	part := make([]*draft, len(members))
	for i, member := range members {
		part[i] = drafts[member]
	}
	return slices.Repeat([]error{store(ctx, part...)}, len(members))
}
