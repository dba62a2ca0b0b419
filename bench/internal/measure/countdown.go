package measure

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Countdown ends a measurement when the last event has been handled.
type Countdown struct {
	events int64
	count  atomic.Int64
	done   chan struct{}
}

// NewCountdown returns a countdown for a number of events.
func NewCountdown(events int) *Countdown {
	return &Countdown{events: int64(events), done: make(chan struct{})}
}

// Handled counts one event.
func (c *Countdown) Handled() {
	if c.count.Add(1) == c.events {
		close(c.done)
	}
}

// Left returns how many events are still to come.
func (c *Countdown) Left() int { return int(c.events - c.count.Load()) }

// Done closes with the last event.
func (c *Countdown) Done() <-chan struct{} { return c.done }

// Wait returns with the last event, and panics if that does not come.
func (c *Countdown) Wait() {
	select {
	case <-c.done:
	case <-time.After(5 * time.Minute):
		panic(fmt.Errorf("%d of %d events arrived", c.count.Load(), c.events))
	}
}
