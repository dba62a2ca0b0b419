package engine

import (
	"context"
	"time"
)

// queues holds the jobs of each key in order. Only the first of a key is in one of the lists.
type queues struct {
	ready, waiting jobList
	// newest holds the last job of each key that has any.
	newest map[string]*Job
	// scheduled counts the jobs in all the queues, running ones included.
	scheduled int
	// readySince is when the ready list last stopped being empty. It is kept only for batches.
	readySince time.Time

	arrivals uint64
	// held and heldBytes measure what the provider has handed over and is not yet acked.
	held, heldBytes int
}

// hold counts a new delivery.
func (e *Engine) hold(j *Job) {
	e.arrivals++
	j.arrival = e.arrivals
	e.held++
	e.heldBytes += len(j.Delivery.Message().Body)
	if e.held > 2*e.MaxPending && e.arrivals%uint64(e.MaxPending) == 0 {
		e.dropLapsed()
	}
}

// forget ends a job that is in no queue.
func (e *Engine) forget(j *Job) {
	j.moveTo(finished)
	if j.history != nil {
		e.outage.dismiss(j.history)
	}
	switch d := j.Delivery.(type) {
	case *storedEvent:
		e.storedEventEnded(d)
	case Loan:
	default:
		e.held--
		e.heldBytes -= len(d.Message().Body)
	}
}

// enqueue puts a job at the end of its key's queue.
func (e *Engine) enqueue(j *Job) {
	if e.link(j) {
		j.moveTo(queued)
		if e.BatchSize > 1 {
			e.wakeWorker()
		}
	} else {
		e.makeReady(j)
	}
}

// link adds a job to its key's queue, and reports whether another is before it.
func (e *Engine) link(j *Job) bool {
	e.scheduled++
	if j.key == "" {
		return false
	}
	before := e.newest[j.key]
	e.newest[j.key] = j
	if before != nil {
		before.behind = j
	}
	return before != nil
}

func (e *Engine) makeReady(j *Job) {
	j.moveTo(ready)
	if e.BatchSize > 1 && e.ready.Len() == 0 {
		e.readySince = time.Now()
	}
	e.ready.PushBack(j)
	e.wakeWorker()
}

// finish ends the first job of a key, and lets the next one go.
func (e *Engine) finish(j *Job) {
	next := j.behind
	j.behind = nil
	e.scheduled--
	switch {
	case next != nil && next.state == queued:
		e.makeReady(next)
	case next == nil && j.key != "":
		delete(e.newest, j.key)
	}
	e.forget(j)
}

// wait makes a job ready after delay, or as soon as its lease ends, so that it
// does not hold up its key for nothing.
func (e *Engine) wait(j *Job, delay time.Duration) {
	j.moveTo(waiting)
	e.waiting.PushBack(j)
	h := j.ensureHistory()
	over, wake := context.WithCancel(j.Delivery.Lease())
	h.due = time.Now().Add(delay)
	if h.firstWait.IsZero() {
		h.firstWait = time.Now()
	}
	h.wake = wake
	stopTimer := e.Clock.AfterFunc(delay, wake)
	context.AfterFunc(over, func() {
		stopTimer()
		e.mu.Lock()
		defer e.mu.Unlock()
		if j.state == waiting {
			e.waiting.Remove(j)
			e.makeReady(j)
		}
	})
	e.watchPressure()
}

// takeFollowers removes the jobs behind j that take accepts, and returns them in order.
func (e *Engine) takeFollowers(j *Job, take func(*Job) bool) []*Job {
	var taken []*Job
	last := j
	for next := j.behind; next != nil; next = last.behind {
		if !take(next) {
			last = next
			continue
		}
		last.behind = next.behind
		next.behind = nil
		next.moveTo(arrived)
		e.scheduled--
		taken = append(taken, next)
	}
	e.newest[j.key] = last
	return taken
}

// takeFirst removes a job that is ready or waiting from its key's queue.
func (e *Engine) takeFirst(j *Job) {
	if j.state == ready {
		e.ready.Remove(j)
	} else {
		e.waiting.Remove(j)
		j.history.wake()
	}
	j.moveTo(arrived)
	e.scheduled--
	next := j.behind
	j.behind = nil
	if next == nil {
		delete(e.newest, j.key)
	} else {
		e.makeReady(next)
	}
}

// dropLapsed frees the ready jobs whose lease has ended. A paused engine would
// otherwise keep a copy of its events for each time that they were delivered, and spend its probes on them.
func (e *Engine) dropLapsed() {
	for _, j := range e.ready.All() {
		for j != nil && j.state == ready && j.leaseEnded() {
			next := j.behind
			e.ready.Remove(j)
			e.finish(j)
			j = next
		}
	}
}
