package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Relay returns the subscription that sends committed events, and delayed ones that are due, through
// the bus that runs it. Run it on every instance: they share the work, and take over from each other.
func (b *Box[Tx]) Relay() bus.Subscription {
	return core.Background("the outbox's relay", b.tables.startRelay)
}

const (
	// A relay polls every activePoll until nothing has happened for activeFor, and then every idlePoll.
	activePoll = 10 * time.Millisecond
	idlePoll   = 500 * time.Millisecond
	activeFor  = 5 * time.Second
	// choresEvery is how often it looks for delayed events that are due, and for keys that are free again.
	choresEvery = time.Second
	// rewindEvery bounds how long a row can hide from the cursor, as after a restore under a running relay.
	rewindEvery = time.Minute
	// stepTimeout ends a step whose database has stopped answering.
	stepTimeout = time.Minute
	// flushFor bounds how long a relay that stops goes on sending.
	flushFor = 5 * time.Second
)

// relay is a [core.Task]. One goroutine sends, and another watches: see watch.go.
type relay struct {
	tables *tables
	bus    *core.Bus
	log    *slog.Logger
	lease  *lease

	// These belong to the goroutine that sends.
	cursor              cursor
	limit               int
	strikes             int
	rewoundAt, choresAt time.Time

	// hasRefused spares the queries about refused events while there are none.
	hasRefused atomic.Bool
	// hurry asks for the chores at once.
	hurry  atomic.Bool
	health health

	stopping context.Context
	stop     context.CancelFunc
	abort    context.CancelFunc
	running  sync.WaitGroup
}

func (t *tables) startRelay(ctx context.Context, b *core.Bus) core.Task {
	r := &relay{tables: t, bus: b, log: b.Logger().With("outbox", t.prefix+"outbox"), lease: newLease(t), limit: minBatchRows}
	r.health.log = r.log
	r.hasRefused.Store(true)
	r.rewind()
	// The context may be that of a transaction, which taps must not publish into.
	ctx, r.abort = context.WithCancel(core.WithSink(context.WithoutCancel(ctx), nil))
	r.stopping, r.stop = context.WithCancel(ctx)
	r.running.Go(func() { r.run(ctx) })
	r.running.Go(func() { r.watch(r.stopping) })
	return r
}

// Stop implements [core.Task]. What is left stays in the outbox, so it has no error to return.
func (r *relay) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushFor)
	defer cancel()
	context.AfterFunc(ctx, r.abort)
	r.stop()
	r.running.Wait()
	return nil
}

func (r *relay) run(ctx context.Context) {
	defer r.resign(ctx)
	var backoff providerkit.Backoff
	activeAt := time.Now()
	for {
		stopping := r.stopping.Err() != nil
		found, more, err := r.step(ctx)
		if ctx.Err() != nil {
			return
		}
		r.health.report("send", err)
		switch {
		case stopping && (err != nil || !more):
			return
		case err != nil:
			backoff.Wait(r.stopping)
			continue
		case found:
			activeAt = time.Now()
		}
		backoff = providerkit.Backoff{}
		if !more && r.pause(time.Since(activeAt) < activeFor) {
			activeAt = time.Now()
		}
	}
}

// pause waits for the next poll, and reports whether this process has written an event meanwhile.
func (r *relay) pause(active bool) (written bool) {
	wait := idlePoll
	if active {
		providerkit.Sleep(r.stopping, activePoll)
		wait = 0
	}
	select {
	case <-r.tables.written:
		return true
	default:
	}
	select {
	case <-r.tables.written:
		return true
	case <-time.After(wait):
	case <-r.stopping.Done():
	}
	return false
}

func (r *relay) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = r.lease.resign(ctx) // if it fails, the leases expire
}

// rewind makes the next read start at the first row, as it must when rows that it passed are this relay's to send.
func (r *relay) rewind() {
	r.cursor = r.tables.newCursor(r.lease.relay)
	r.rewoundAt = time.Now()
}

// step sends one batch. It reports whether there was one, and whether another is waiting.
func (r *relay) step(ctx context.Context) (found, more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if r.strikes > 0 {
		if err := r.checkBroker(ctx); err != nil {
			return false, false, err
		}
	}
	moreDue, err := r.doChores(ctx)
	if err != nil {
		r.rewind() // a statement that failed may have taken effect
		return false, false, err
	}
	batch, err := r.cursor.read(ctx, r.limit)
	if err != nil {
		return false, false, fmt.Errorf("read: %w", err)
	}
	full := batch.isFull(r.limit)
	r.adaptLimit(batch)
	finished, err := r.send(ctx, batch.rows)
	if finished && err == nil {
		r.cursor.advance()
	}
	return len(batch.rows) > 0, moreDue || full || !finished, err
}

// checkBroker leaves the work to other relays while this one cannot reach the broker.
func (r *relay) checkBroker(ctx context.Context) error {
	err := r.bus.Ping(ctx)
	if err == nil {
		return nil
	}
	r.strikes = 1 // an outage says nothing against the events
	return errors.Join(fmt.Errorf("the broker does not answer: %w", err), r.lease.resign(ctx))
}

// adaptLimit lets batches grow while the database would not have to produce more than the relay takes.
func (r *relay) adaptLimit(b batch) {
	if n := len(b.rows); n > 0 {
		fitting := batchBytes / (b.size/n + 1)
		r.limit = max(minBatchRows, min(4*r.limit, fitting, maxBatchRows))
	}
}

// doChores does what is due beside sending. It reports whether more delayed events may be due.
func (r *relay) doChores(ctx context.Context) (moreDue bool, err error) {
	if r.lease.isDue() {
		took, err := r.lease.renew(ctx)
		if err != nil {
			return false, fmt.Errorf("renew the leases: %w", err)
		}
		if took || time.Since(r.rewoundAt) > rewindEvery {
			r.rewind()
		}
	}
	if !r.hurry.Swap(false) && time.Since(r.choresAt) < choresEvery {
		return false, nil
	}
	if r.hasRefused.Load() {
		freed, err := r.tables.freeKeys(ctx, r.lease.relay)
		if err != nil {
			return false, fmt.Errorf("free the keys of refused events: %w", err)
		}
		if freed {
			r.rewind()
		}
	}
	moved, err := r.tables.moveDue(ctx, r.lease.relay, r.limit)
	if err != nil {
		return false, fmt.Errorf("move delayed events: %w", err)
	}
	if moved == 0 {
		r.choresAt = time.Now()
	}
	return moved >= minBatchRows, nil
}
