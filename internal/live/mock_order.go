package live

import (
	"context"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
)

// unreported holds the events that are being sent, by id. An application can react before the publish has
// returned, and its event would then be printed before its cause. The zero value is ready.
type unreported struct {
	// done holds a channel that is closed on release.
	done sync.Map
}

// hold is an interceptor. An event that gets through is released once it has been reported.
func (u *unreported) hold(next bus.PublishFunc) bus.PublishFunc {
	return func(ctx context.Context, p *bus.Publishing) error {
		u.done.LoadOrStore(p.Envelope.ID, make(chan struct{}))
		err := next(ctx, p)
		if err != nil || p.Position.Duplicate {
			u.release(p.Envelope.ID)
		}
		return err
	}
}

func (u *unreported) release(id string) {
	if done, ok := u.done.LoadAndDelete(id); ok {
		close(done.(chan struct{}))
	}
}

// await returns once an event has been reported, or soon if its publish hangs.
func (u *unreported) await(id string) {
	if done, ok := u.done.Load(id); ok {
		select {
		case <-done.(chan struct{}):
		case <-time.After(time.Second):
		}
	}
}

// received reports an event of the application's, after the one that caused it.
func (m *Mock) received(e Event) {
	m.unreported.await(e.CausationID)
	m.listener.Received(e)
}
