package providerkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Feed is a [provider.Consumer]: it hands messages to the bus within the
// subscription's bounds, keeps a connection open, and ends its goroutines.
type Feed struct {
	provider.Subscription
	// Active ends with Stop, and Lease with End or Close. Lease outlasts any
	// connection, so it suits messages that no other instance can be given.
	Active, Lease  context.Context
	stop, endLease context.CancelFunc
	outlet         *Outlet
	window         *Window
	running        sync.WaitGroup
}

// NewFeed returns a feed that ends with life at the latest.
func NewFeed(life context.Context, s provider.Subscription, deliver func(provider.Delivery)) *Feed {
	s.MaxPending = cmp.Or(s.MaxPending, math.MaxInt32)
	f := &Feed{Subscription: s, outlet: NewOutlet(deliver), window: NewWindow(s.MaxPending)}
	f.Lease, f.endLease = context.WithCancel(life)
	f.Active, f.stop = context.WithCancel(f.Lease)
	return f
}

// Offer waits until there is room, delivers a message whose ack no broker need
// hear of, and reports whether it did so before Stop.
func (f *Feed) Offer(in provider.Incoming) bool {
	in.Deliveries = max(in.Deliveries, 1)
	err := f.window.admit(f.Active, len(in.Body))
	if err != nil || f.Active.Err() != nil {
		return false
	}
	f.Deliver(&Held{message: in, lease: f.Lease, window: f.window, size: len(in.Body)})
	return true
}

// Room is [Window.Room] for the messages that will be offered.
func (f *Feed) Room(ctx context.Context) (int, error) { return f.window.Room(ctx) }

// Reserve takes the room for one message, and reports whether there was any. It is for a caller that cannot wait.
func (f *Feed) Reserve(size int) bool { return f.Active.Err() == nil && f.window.Reserve(size) }

// Release gives back what Reserve took.
func (f *Feed) Release(size int) { f.window.Release(size) }

// Deliver hands over a message that has its room, unless the feed has stopped.
func (f *Feed) Deliver(d provider.Delivery) { f.outlet.Deliver(d) }

// Connector opens one connection of a feed, and returns the function that reads it until it fails.
// ctx is the connection's life. It ends with Stop, with abort, and once read has returned.
// The connector bounds the time of its own handshake.
type Connector func(ctx context.Context, abort context.CancelCauseFunc) (read func() error, err error)

// Keep opens a connection within ctx, and reads it in the background. Until Stop it
// replaces each one that fails, and reports to the monitor as [KeepMonitored] does.
func (f *Feed) Keep(ctx context.Context, log *slog.Logger, connect Connector) error {
	open := func(ctx context.Context) (reading, error) { return f.open(ctx, connect) }
	keeper, err := KeepMonitored(ctx, log, f.report, open)
	if err != nil {
		return err
	}
	f.Go(func() {
		<-f.Active.Done()
		<-keeper.Stop().life.Done()
	})
	return nil
}

// report leaves out the end of the connection that Stop has caused.
func (f *Feed) report(s provider.Status) {
	if f.Monitor != nil && f.Active.Err() == nil {
		f.Monitor(s)
	}
}

// reading is a [Session] that ends once its read function has returned.
type reading struct{ life context.Context }

func (r reading) Context() context.Context { return r.life }

func (f *Feed) open(ctx context.Context, connect Connector) (reading, error) {
	connection, abort := context.WithCancelCause(f.Active)
	detach := context.AfterFunc(ctx, func() { abort(ctx.Err()) })
	defer detach()

	read, err := connect(connection, abort)
	if err != nil {
		abort(err)
		if late := ctx.Err(); late != nil && !errors.Is(err, late) {
			err = fmt.Errorf("%w: %w", late, err)
		}
		return reading{}, err
	}
	life, finish := context.WithCancelCause(context.Background())
	go func() {
		abort(read())
		finish(context.Cause(connection))
	}()
	return reading{life}, nil
}

// Go runs work in a goroutine that Close waits for. It must return once Lease has ended.
func (f *Feed) Go(work func()) { f.running.Go(work) }

// Stop implements [provider.Consumer].
func (f *Feed) Stop() {
	f.stop()
	f.outlet.Stop()
}

// End stops the feed, and ends its lease.
func (f *Feed) End() {
	f.Stop()
	f.endLease()
}

// Close implements [provider.Consumer]. It ends the feed, and waits for its goroutines.
func (f *Feed) Close(ctx context.Context) error {
	f.End()
	return Await(ctx, func() error {
		f.running.Wait()
		return nil
	})
}
