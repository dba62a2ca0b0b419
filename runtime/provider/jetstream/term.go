package jetstream

import (
	"context"
	"sync"
	"time"
)

// term is a context that ends at a time that can be put off.
type term struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu    sync.Mutex
	until time.Time
	timer *time.Timer
}

// newTerm returns a term that has no end until it is first extended.
func newTerm(parent context.Context) *term {
	t := &term{}
	t.ctx, t.cancel = context.WithCancel(parent)
	return t
}

func (t *term) extend(until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ctx.Err() != nil || until.Before(t.until):
		return
	case t.timer == nil:
		t.timer = time.AfterFunc(time.Until(until), t.cancel)
	default:
		t.timer.Reset(time.Until(until))
	}
	t.until = until
}

// alive asks the clock, since after a freeze of the process the timer may not have fired yet.
func (t *term) alive() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil && time.Until(t.until) <= 0 {
		t.cancel()
	}
	return t.ctx.Err() == nil
}

func (t *term) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
	if t.timer != nil {
		t.timer.Stop()
	}
}
