package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// lazyDeadline is a context with a deadline that sets no timer until someone
// waits on it. A timer would cost a fifth of a publish that never blocks.
type lazyDeadline struct {
	context.Context
	// deadline is zero where the parent's is the only one.
	deadline time.Time

	once   sync.Once
	armed  atomic.Bool
	timed  context.Context
	cancel context.CancelFunc
}

func (c *lazyDeadline) Deadline() (time.Time, bool) {
	if c.deadline.IsZero() {
		return c.Context.Deadline()
	}
	return c.deadline, true
}

func (c *lazyDeadline) Done() <-chan struct{} {
	if c.deadline.IsZero() {
		return c.Context.Done()
	}
	c.once.Do(func() {
		c.timed, c.cancel = context.WithDeadline(c.Context, c.deadline)
		c.armed.Store(true)
	})
	return c.timed.Done()
}

func (c *lazyDeadline) Err() error { return c.current().Err() }

func (c *lazyDeadline) Value(key any) any { return c.current().Value(key) }

func (c *lazyDeadline) current() context.Context {
	if c.armed.Load() {
		return c.timed
	}
	return c.Context
}

func (c *lazyDeadline) release() {
	if c.armed.Load() {
		c.cancel()
	}
}
