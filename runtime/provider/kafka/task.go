package kafka

import (
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// task calls a function when that is due, one call at a time. Between calls it
// takes no goroutine, which counts in a service with hundreds of subscriptions.
type task struct {
	run func()
	// pause is the least time between the end of one call and the next.
	pause time.Duration
	calls sync.WaitGroup

	mu    sync.Mutex
	timer *time.Timer
	// due is zero while no call is wanted.
	due              time.Time
	lastEnd          time.Time
	running, stopped bool
}

// runNow asks for a call that begins after this one of runNow.
func (t *task) runNow() { t.runBy(time.Now()) }

// runBy asks for a call at due, unless one is wanted sooner.
func (t *task) runBy(due time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.due.IsZero() || due.Before(t.due) {
		t.due = due
		t.setTimer()
	}
}

// setTimer needs t.mu.
func (t *task) setTimer() {
	if t.due.IsZero() || t.running || t.stopped {
		return
	}
	wait := max(time.Until(t.due), t.pause-time.Since(t.lastEnd))
	if t.timer == nil {
		t.timer = time.AfterFunc(wait, t.call)
	} else {
		t.timer.Reset(wait)
	}
}

func (t *task) call() {
	t.mu.Lock()
	if t.due.IsZero() || t.running || t.stopped {
		t.mu.Unlock()
		return
	}
	t.due = time.Time{}
	t.running = true
	t.calls.Add(1)
	t.mu.Unlock()
	defer t.calls.Done()

	t.run()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = false
	t.lastEnd = time.Now()
	t.setTimer()
}

// stop prevents further calls, and waits for one that has begun.
func (t *task) stop() {
	t.mu.Lock()
	t.stopped = true
	if t.timer != nil {
		t.timer.Stop()
	}
	t.mu.Unlock()
	t.calls.Wait()
}

// nextTick returns a time within interval that is the same for all callers. Their
// requests then travel together, and an idle process wakes once for all of them.
func nextTick(interval time.Duration) time.Time {
	return providerkit.NextBeat(time.Now(), interval)
}
