package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// storedEvent is an event of a line, as a delivery.
type storedEvent struct {
	engine  *Engine
	line    *line
	bundle  *bundle
	message provider.Incoming
	// number is its place in the line.
	number int64
	acked  bool
}

func (s *storedEvent) Message() *provider.Incoming { return &s.message }
func (s *storedEvent) Lease() context.Context      { return s.line.shard.lease }
func (s *storedEvent) Ack()                        { s.acked = true }

func (s *storedEvent) RaiseCrashCount(ctx context.Context) (int, error) {
	count, err := s.changeCrashCount(ctx, 1)
	if err != nil {
		// Nobody will lower it, so a later record must not store it.
		s.engine.mu.Lock()
		s.bundle.Crashes--
		s.engine.mu.Unlock()
	}
	return count, err
}

func (s *storedEvent) LowerCrashCount(ctx context.Context) error {
	_, err := s.changeCrashCount(ctx, -1)
	return err
}

func (s *storedEvent) changeCrashCount(ctx context.Context, by int) (int, error) {
	e := s.engine
	e.mu.Lock()
	s.bundle.Crashes += by
	count := s.bundle.Crashes
	record := e.newProgress(s.line, s.bundle)
	e.mu.Unlock()
	return count, e.Store.PutDeadLetter(ctx, e.Store.Channel, record)
}

// newProgress returns the record of how far a bundle has come.
func (e *Engine) newProgress(l *line, b *bundle) *provider.DeadLetter {
	b.Serial++
	b.saved = b.Done
	record := waitlist.NewProgress(e.ownerOf(l, b.First), waitlist.Header{Bundle: b.ID, Serial: b.Serial, Done: b.Done, Crashes: b.Crashes})
	b.ProgressIDs = append(b.ProgressIDs, record.ID)
	return record
}

// ownerOf returns what a record at a place in l has of its consumer.
func (e *Engine) ownerOf(l *line, number int64) provider.DeadLetter {
	owner := e.Store.Owner
	owner.Place = provider.Place{Line: l.id, Shard: l.shard.name, Number: number}
	owner.Message.Address = l.address
	return owner
}

// scheduleBundle queues what is left of a loaded bundle. The line's id serves as
// the key, since the key's own queue gains nothing for as long as it has a line.
func (e *Engine) scheduleBundle(l *line, b *bundle) {
	for i := b.Done; i < len(b.events); i++ {
		stored := &storedEvent{engine: e, line: l, bundle: b, message: b.events[i], number: b.First + int64(i)}
		if b.inherited {
			stored.message.Deliveries = watchFrom
		}
		e.arrivals++
		j := &Job{Delivery: stored, key: cmp.Or(l.key, "\x00"+l.id), arrival: e.arrivals}
		l.active++
		if l.history == nil {
			e.enqueue(j)
			continue
		}
		j.history = l.history
		l.history = nil
		if e.link(j) {
			j.moveTo(queued)
		} else {
			e.wait(j, max(time.Until(j.history.due), 0))
		}
	}
}

// storedEventEnded takes back an event of a line whose job has ended.
func (e *Engine) storedEventEnded(s *storedEvent) {
	l := s.line
	b := s.bundle
	l.active--
	if l.isGone() {
		return
	}
	if s.acked {
		l.stalled = false
		b.Done++
		b.Crashes = 0
		e.addWaiting(-1)
		if b.Left() == 0 {
			e.unload(b)
			l.spent++
			e.requestScan()
		}
	}
	if l.active == 0 {
		e.advance(l)
	}
}

// noteStall lets the events that come behind a failing one of a line be stored too.
// What was read ahead for the line gives way to the lines that move.
func (e *Engine) noteStall(j *Job) {
	s, ok := j.Delivery.(*storedEvent)
	if !ok {
		return
	}
	l := s.line
	l.stalled = true
	if j.state == waiting && isLongRetry(j.history) {
		for _, b := range l.bundles {
			if b != s.bundle {
				e.unload(b)
			}
		}
	}
	e.advance(l)
}

func (e *Engine) load(b *bundle, events []provider.Incoming) {
	if b.events == nil {
		b.events = events
		e.lines.loadedBytes += b.Size
	}
}

func (e *Engine) unload(b *bundle) {
	if b.events != nil {
		b.events = nil
		e.lines.loadedBytes -= b.Size
		if e.lines.scanner.starved {
			e.requestScan()
		}
	}
}
