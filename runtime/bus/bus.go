package bus

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Bus publishes and consumes through one provider. It is safe for concurrent use.
type Bus core.Bus

func (b *Bus) core() *core.Bus { return (*core.Bus)(b) }

// Connect dials a server and prepares it for the document, as [Bus.Prepare] does.
// A generated package's Connect calls it with its own document.
func Connect(ctx context.Context, d *Document, server provider.Server, opts ...Option) (*Bus, error) {
	b, err := core.Connect(ctx, d, server, newSettings(opts))
	return (*Bus)(b), err
}

// URL returns a server that is not in the document. Its scheme picks the provider.
func URL(url string) provider.Server { return provider.Server{URL: url} }

// New returns a bus that owns p, and closes it when the bus closes. Streams and
// topics are created when a channel is first used.
func New(p provider.Provider, opts ...Option) *Bus { return (*Bus)(core.New(p, newSettings(opts))) }

// Prepare does for a bus from [New] what Connect does after dialling: it checks
// that there are keys for the document's encrypted messages, and creates its
// missing streams, topics and consumer groups.
func (b *Bus) Prepare(ctx context.Context, d *Document) error { return b.core().Prepare(ctx, d) }

// As returns the same bus under another identity: the source of what it publishes.
func (b *Bus) As(name string) *Bus { return (*Bus)(b.core().As(name)) }

// Capabilities returns what the provider guarantees.
func (b *Bus) Capabilities() provider.Capabilities { return b.core().Capabilities() }

// Run consumes the subscriptions until ctx ends or the bus is closed, and then
// closes the bus as [Bus.Close] does. It returns nil after a clean shutdown. If a
// consumer ends with a fault that no retry would fix, Run closes the bus and returns that.
func (b *Bus) Run(ctx context.Context, subs ...Subscription) error { return b.core().Run(ctx, subs...) }

// Subscribe starts subscriptions, and returns once an event published afterwards
// will reach them. They run until they are stopped or the bus closes; ctx bounds
// the start and lends its values to handlers. If one fails, none runs.
//
// Subscriptions of one group at one address must start in the same call. They
// then share a consumer, as they share a position in the broker.
func (b *Bus) Subscribe(ctx context.Context, subs ...Subscription) (*Running, error) {
	r, err := b.core().Subscribe(ctx, subs...)
	return (*Running)(r), err
}

// Pause starts no further handler of a group on this bus, until [Bus.Resume]. Its
// events wait, and lose no attempt. Other instances are not paused.
func (b *Bus) Pause(group string) error { return b.core().SetPaused(group, true) }

// Resume undoes [Bus.Pause].
func (b *Bus) Resume(group string) error { return b.core().SetPaused(group, false) }

// Close starts no further handler, lets those that run finish, acks, and closes the
// provider. Handlers can still publish meanwhile. It takes no longer than ctx and
// [WithShutdownTimeout] allow; what is unfinished then goes back to its group.
func (b *Bus) Close(ctx context.Context) error { return b.core().Close(ctx) }

// Running is subscriptions that have started.
type Running core.Running

// Stop ends the subscriptions as [Bus.Close] does, and leaves the bus open.
// Their groups keep their position.
func (r *Running) Stop(ctx context.Context) error { return (*core.Running)(r).Stop(ctx) }

// Pause is [Bus.Pause] for these subscriptions.
func (r *Running) Pause() { (*core.Running)(r).SetPaused(true) }

// Resume undoes [Running.Pause].
func (r *Running) Resume() { (*core.Running)(r).SetPaused(false) }
