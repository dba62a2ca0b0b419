package bus

import (
	"context"
	"sync"
)

// TakeOver lets a handler settle its event after it has returned nil, for
// instance once a batch is written. Call done with what the handler would have
// returned. Until then the event is held and its key's later events wait;
// shutdown waits as it does for a handler. If the handler returns an error after
// all, that error decides.
//
// TakeOver must be called before the handler returns. Outside a subscription's
// handler, done does nothing.
func TakeOver(ctx context.Context) (done func(error)) {
	e := Received(ctx)
	if e == nil || e.job == nil {
		return func(error) {}
	}
	j := e.job
	if j.takeover == nil {
		j.takeover = &takeover{event: e, running: true}
		j.consumer.jobs.detach()
	}
	t := j.takeover
	t.update(func() { t.owed++ }, nil)
	var once sync.Once
	return func(err error) { once.Do(func() { t.update(func() { t.owed-- }, err) }) }
}

// takeover is an attempt that outlives its handlers. It is settled once they
// have returned and either all have called done or one has failed.
type takeover struct {
	event *RawEvent

	mu      sync.Mutex
	running bool
	owed    int
	err     error
	settled bool
	unwatch func() bool
}

// returned takes the result of the handlers themselves.
func (t *takeover) returned(err error) {
	lease := t.event.job.delivery.Lease()
	t.update(func() {
		t.running = false
		t.unwatch = context.AfterFunc(lease, func() { t.update(func() {}, lease.Err()) })
	}, err)
}

func (t *takeover) update(change func(), err error) {
	t.mu.Lock()
	if change(); t.err == nil {
		t.err = err
	}
	due := !t.settled && !t.running && (t.owed == 0 || t.err != nil)
	t.settled, err = t.settled || due, t.err
	t.mu.Unlock()
	if due {
		j := t.event.job
		t.unwatch()
		j.takeover = nil
		j.consumer.jobs.reattach(j, j.consumer.settle(j, t.event, err))
	}
}
