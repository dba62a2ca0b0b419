package engine

import (
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// The provider hands over only so many events. This file finds those that take
// that room and cannot be handled soon, and has them stored in their key's line.

const (
	// A key's events are set aside once they have waited for setAsideAfter while room is short.
	setAsideAfter = time.Second
	pressureCheck = 250 * time.Millisecond
	// In an outage every key fails, and its backlog is best left where it is. Only long queues
	// are set aside then, in case healthy keys are behind them.
	outageQueueLength = 16
	// setAsideLimit bounds how much of a backlog is copied into lines, as a multiple of MaxPending.
	setAsideLimit = 16
	// retryingLinesLimit bounds the lines that are opened for a single event, likewise.
	retryingLinesLimit = 4
)

// room measures held events.
type room struct{ events, bytes int }

func (r *room) add(j *Job) {
	r.events++
	r.bytes += len(j.Delivery.Message().Body)
}

// isHalf reports whether r is half of what the provider allows, or more.
func (e *Engine) isHalf(r room) bool {
	return 2*r.events >= e.MaxPending || 2*r.bytes >= provider.MaxPendingBytes
}

func (e *Engine) underPressure() bool { return e.isHalf(room{e.held, e.heldBytes}) }

// watchPressure sets a timer to look for keys that take the room of others.
func (e *Engine) watchPressure() {
	mayBeStuck := e.waiting.Len() > 0 || e.outage.paused || e.lines.waiting > 0
	if !mayBeStuck || e.Store == nil || !e.Ordered || e.lines.pressureTimer != nil || e.stopping || !e.underPressure() {
		return
	}
	e.lines.pressureTimer = time.AfterFunc(pressureCheck, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.lines.pressureTimer = nil
		if e.underPressure() && !e.stopping && !e.halted {
			e.relievePressure()
			e.watchPressure()
		}
	})
}

func (e *Engine) relievePressure() {
	switch {
	case !e.outage.paused:
		e.setAsideRetries()
		e.storeBehindLongLines()
	case e.outage.announced && e.mayStoreInOutage():
		e.setAsideQueues(slices.Concat(e.waiting.All(), e.ready.All()), min(outageQueueLength, e.MaxPending/2+1))
	}
}

// setAsideRetries sets aside the keys that are in a long retry. An event with none behind it stays, unless there are very many.
func (e *Engine) setAsideRetries() {
	var retries []*Job
	var taken room
	inLines := 0
	for j := e.waiting.Front(); j != nil; j = j.Next() {
		if _, stored := j.Delivery.(*storedEvent); stored {
			inLines++
		} else if isLongRetry(j.history) {
			retries = append(retries, j)
			taken.add(j)
		}
	}
	shortest := 2
	if e.isHalf(taken) && inLines < retryingLinesLimit*e.MaxPending {
		shortest = 1
	}
	e.setAsideQueues(retries, shortest)
}

// setAsideQueues sets aside the key of each job whose queue has at least the given length.
func (e *Engine) setAsideQueues(firsts []*Job, shortest int) {
	for _, j := range firsts {
		_, stored := j.Delivery.(*storedEvent)
		if stored || !e.canJoinLine(j) || !queueIsAtLeast(j, shortest) {
			continue
		}
		if j.history != nil && j.history.letter != nil {
			continue
		}
		if s := e.shardOf(j.Delivery); s != nil {
			e.setAside(s, j)
		}
	}
}

// storeBehindLongLines stores the held events of lines that move, but have too far to go.
func (e *Engine) storeBehindLongLines() {
	var long []*line
	var taken room
	stored := 0
	for _, s := range e.lines.shards {
		for _, l := range s.lines {
			stored += l.overflow
			if len(l.pending) == 0 || l.spent == len(l.bundles) || time.Since(l.pendingSince) < setAsideAfter {
				continue
			}
			long = append(long, l)
			for _, j := range l.pending {
				taken.add(j)
			}
		}
	}
	if !e.isHalf(taken) || stored >= setAsideLimit*e.MaxPending {
		return
	}
	for _, l := range long {
		if !l.isBlocked() && !l.stalled && l.toStore == 0 {
			l.toStore = len(l.pending)
			l.overflow += len(l.pending)
			e.advance(l)
		}
	}
}

func (e *Engine) mayStoreInOutage() bool {
	return e.lines.setAsideInOutage < setAsideLimit*e.MaxPending
}

func isLongRetry(h *history) bool {
	return time.Until(h.due) >= setAsideAfter || time.Since(h.firstWait) >= setAsideAfter
}

func queueIsAtLeast(first *Job, length int) bool {
	for j := first; j != nil && length > 0; j = j.behind {
		length--
	}
	return length == 0
}

// setAside opens a line with a key's whole queue.
func (e *Engine) setAside(s *shard, first *Job) {
	followers := e.takeFollowers(first, e.sameShardAs(s))
	e.takeFirst(first)
	l := s.line(e.lineID(s.name, first.key))
	l.address = first.Delivery.Message().Address
	l.stalled = true
	l.history = first.history
	first.history = nil
	e.returnToLine(l, slices.Concat([]*Job{first}, followers))
	e.requestWrite(l)
}
