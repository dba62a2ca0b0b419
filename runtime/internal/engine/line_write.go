package engine

import (
	"context"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// writer stores the held events of lines. Each line has one write at a time, which keeps its order.
type writer struct {
	queue []*line
	// count is the number of goroutines that work through queue.
	count int
}

const (
	maxWriters = 16
	// A bundle is one write, so it is stored whole or not at all. It is small enough for any broker.
	bundleEvents = 256
	bundleBytes  = 128 << 10
	// eventOverhead is about what an event's record takes beyond its headers and body.
	eventOverhead = 256
	storeTimeout  = 30 * time.Second

	partWrite = "setting events aside"
)

// needsWrite is false for the held events of a line that moves, as long as they will soon have their turn.
func (e *Engine) needsWrite(l *line) bool {
	if l.isBlocked() && l.active == 0 && l.spent < len(l.bundles) && l.bundles[l.spent].saved < l.bundles[l.spent].Done {
		return true
	}
	stalled := l.stalled && (!e.outage.paused || e.mayStoreInOutage())
	return len(l.pending) > 0 && !e.stopping && (l.isBlocked() || stalled || l.toStore > 0)
}

func (e *Engine) requestWrite(l *line) {
	if l.writing {
		return
	}
	l.writing = true
	w := &e.lines.writer
	w.queue = append(w.queue, l)
	if w.count < maxWriters {
		w.count++
		go e.writeLines()
	}
}

func (e *Engine) writeLines() {
	for {
		e.mu.Lock()
		w := &e.lines.writer
		if len(w.queue) == 0 {
			w.count--
			e.mu.Unlock()
			return
		}
		l := w.queue[0]
		w.queue = w.queue[1:]
		e.mu.Unlock()

		e.saveProgress(l.shard.lease, l)
		e.writeBundle(l)

		e.mu.Lock()
		l.writing = false
		e.advance(l)
		e.mu.Unlock()
	}
}

// saveProgress stores how far a line has come that has stopped in the middle of a bundle.
func (e *Engine) saveProgress(ctx context.Context, l *line) {
	e.mu.Lock()
	var record *provider.DeadLetter
	if l.spent < len(l.bundles) && (l.active == 0 || e.halted) && l.bundles[l.spent].saved < l.bundles[l.spent].Done {
		record = e.newProgress(l, l.bundles[l.spent])
	}
	e.mu.Unlock()
	if record != nil {
		e.persist(ctx, func(ctx context.Context) error { return e.Store.PutDeadLetter(ctx, e.Store.Channel, record) })
	}
}

// writeBundle stores the first of a line's held events, and then acks them.
func (e *Engine) writeBundle(l *line) {
	e.mu.Lock()
	jobs, events := l.takeBundle()
	owner := e.ownerOf(l, l.nextNumber)
	l.nextNumber += int64(len(events))
	e.mu.Unlock()

	var record *provider.DeadLetter
	stored := len(events) == 0 || e.persist(l.shard.lease, func(ctx context.Context) (err error) {
		if record == nil {
			record, err = waitlist.NewBundle(owner, events)
			if err != nil {
				return err
			}
		}
		if err := e.Store.PutDeadLetter(ctx, e.Store.Channel, record); err != nil {
			return err
		}
		return e.ensureToken(ctx, l)
	})
	for _, j := range jobs {
		if stored {
			e.ack(j)
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, j := range jobs {
		e.forget(j)
	}
	if stored && record != nil && !l.isGone() {
		e.addBundle(l, record, events)
	}
}

// takeBundle removes the held events that fit in one bundle. It leaves out of events one
// that is itself the dead letter in front, and came again since its ack was lost.
func (l *line) takeBundle() (jobs []*Job, events []*provider.Incoming) {
	size := 0
	for _, j := range l.pending {
		in := j.Delivery.Message()
		size += eventOverhead + len(in.Body)
		for _, h := range in.Headers {
			size += 2 * (len(h.Name) + len(h.Value))
		}
		if len(jobs) > 0 && (size > bundleBytes || len(jobs) == bundleEvents) {
			break
		}
		jobs = append(jobs, j)
		if !l.isBlockedBy(in) {
			events = append(events, in)
		}
	}
	l.pending = slices.Delete(l.pending, 0, len(jobs))
	l.pendingSince = time.Now()
	l.toStore = max(l.toStore-len(jobs), 0)
	return jobs, events
}

func (l *line) isBlockedBy(in *provider.Incoming) bool {
	for _, letter := range l.blockers {
		if in.Deliveries > 1 && in.Position != (provider.Position{}) && in.Position == letter.Position {
			return true
		}
	}
	return false
}

func (e *Engine) addBundle(l *line, record *provider.DeadLetter, events []*provider.Incoming) {
	b := &bundle{Bundle: waitlist.Bundle{ID: record.ID, First: record.Place.Number, Size: len(record.Message.Body)}}
	b.Events = len(events)
	if !l.isBlocked() && l.spent == len(l.bundles) && e.lines.loadedBytes < maxLoadedBytes {
		// It is next, so it need not be read back.
		kept := make([]provider.Incoming, len(events))
		for i, in := range events {
			kept[i] = *in
			kept[i].Deliveries = 1
		}
		e.load(b, kept)
	}
	l.bundles = append(l.bundles, b)
	e.addWaiting(b.Events)
	if e.outage.paused {
		e.lines.setAsideInOutage += b.Events
	}
}

// persist tries write until it succeeds or ctx ends, and reports which.
func (e *Engine) persist(ctx context.Context, write func(context.Context) error) bool {
	defer e.Monitor.Working(partWrite)
	var pause providerkit.Backoff
	for ctx.Err() == nil {
		bounded, cancel := context.WithTimeout(ctx, storeTimeout)
		err := write(bounded)
		cancel()
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			e.Monitor.Failing(partWrite, err)
			pause.Wait(ctx)
		}
	}
	return false
}

// flushLines stores what the lines have done, so that the next instance does not repeat it.
func (e *Engine) flushLines(ctx context.Context) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.mu.Lock()
	var all []*line
	for _, s := range e.lines.shards {
		for _, l := range s.lines {
			all = append(all, l)
		}
	}
	e.mu.Unlock()
	for _, l := range all {
		e.saveProgress(ctx, l)
	}
	for len(all) > 0 && e.isStoring() && providerkit.Sleep(ctx, 5*time.Millisecond) {
	}
}

func (e *Engine) isStoring() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lines.writer.count > 0 || e.lines.scanner.working
}
