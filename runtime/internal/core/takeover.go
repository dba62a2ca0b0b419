package core

import (
	"context"
	"sync"
)

// TakeOver lets a handler settle its event after it has returned.
func TakeOver(ctx context.Context) (done func(error)) {
	e := Received(ctx)
	if e == nil || e.attempt == nil || e.attempt.member != nil {
		return func(error) {}
	}
	a := e.attempt
	if a.takeover == nil {
		a.takeover = new(takeover)
	}
	t := a.takeover
	t.mu.Lock()
	t.owed++
	t.mu.Unlock()
	var once sync.Once
	return func(err error) {
		once.Do(func() { t.report(1, err) })
	}
}

// takeover is an attempt that outlives its handlers. It is settled once they
// have returned and either all have called done or one has failed.
type takeover struct {
	mu sync.Mutex
	// owed counts the calls of done that are still to come.
	owed int
	err  error
	// settle is set once the handlers have returned, and until it is called.
	settle func(error)
}

// returned takes the result of the handlers themselves.
func (t *takeover) returned(lease context.Context, err error, settle func(error)) {
	t.mu.Lock()
	if t.err == nil {
		t.err = err
	}
	stopWatching := context.AfterFunc(lease, func() { t.report(0, lease.Err()) })
	t.settle = func(err error) {
		stopWatching()
		settle(err)
	}
	t.mu.Unlock()
	t.report(0, nil)
}

// report takes calls of done and a failure, and settles the attempt if that is due.
func (t *takeover) report(calls int, err error) {
	t.mu.Lock()
	t.owed -= calls
	if t.err == nil {
		t.err = err
	}
	settle := t.settle
	result := t.err
	due := settle != nil && (t.owed == 0 || result != nil)
	if due {
		t.settle = nil
	}
	t.mu.Unlock()
	if due {
		settle(result)
	}
}
