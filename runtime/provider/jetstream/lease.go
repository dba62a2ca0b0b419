package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// failover is the longest that a dead owner of an ordered group holds up the others, on a fast link.
	failover = 4 * time.Second
	// On a slow link a lease lasts this many round trips, so that it can still be renewed in time.
	leaseRoundTrips = 5
)

var errLeaseLost = errors.New("another instance has the lease")

// lease elects one owner through conditional writes to a subject. It compares no
// clocks: a standby takes over once it has itself seen the record unchanged for
// the stated time, and the owner stops a quarter of that time earlier.
type lease struct {
	home    *companion
	subject string
	// self names this instance in the record.
	self string
	// shortest is the lease's duration on a fast link.
	shortest  time.Duration
	roundTrip time.Duration
	timeout   quickTimeout

	// revision is the sequence of the record as last seen, at seen.
	revision uint64
	seen     time.Time
	mine     bool
	// written is when this instance sent its last record that was stored, and expiry when its ownership ends.
	written, expiry time.Time
}

// leaseRecord is the stored form. It has no owner once released.
type leaseRecord struct {
	Owner  string `json:"owner,omitempty"`
	Millis int64  `json:"millis,omitempty"`
}

func (r leaseRecord) duration() time.Duration { return time.Duration(r.Millis) * time.Millisecond }

func (c *companion) lease(name string, d time.Duration) *lease {
	return &lease{home: c, subject: c.subject("lease", name), self: rand.Text(), shortest: max(d, time.Millisecond)}
}

// exclusively retries op while no other instance runs one under the same name.
func (c *companion) exclusively(ctx context.Context, name string, op func(context.Context) error) error {
	l := c.lease(name, failover)
	for start := time.Now(); ; {
		ownership, err := l.acquire(ctx, ctx, func() { start = time.Now() })
		if temporary(err) && time.Since(start) < patience {
			c.p.pause(ctx, retryPause)
			if end := c.p.usable(ctx); end != nil {
				return errors.Join(end, err)
			}
			continue
		}
		if err != nil {
			return err
		}
		_ = l.keep(ownership, func() { err = c.p.retry(ownership, op) }) // op fails too if that does
		l.release(ctx)
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return err
		}
	}
}

// acquire waits under ctx for the lease, and returns the ownership as a child of parent.
// It calls standingBy each time that it finds another owner, and returns at the first error.
func (l *lease) acquire(ctx, parent context.Context, standingBy func()) (*providerkit.Lease, error) {
	released, unsubscribe := l.home.p.listenForWakeups(l.subject)
	defer unsubscribe()
	for {
		won, err := l.claim(ctx)
		if err != nil {
			return nil, fmt.Errorf("lease in stream %s: %w", l.home.name, err)
		}
		if won {
			return providerkit.NewLease(parent, l.expiry), nil
		}
		standingBy()
		select {
		case <-released:
		case <-time.After(providerkit.UntilBeat(l.shortest / 8)):
		case <-ctx.Done():
		}
	}
}

// claim takes the lease if it is free or has run out.
func (l *lease) claim(ctx context.Context) (won bool, err error) {
	holder, err := l.observe(ctx)
	if err != nil {
		return false, err
	}
	if !l.mine && time.Since(l.seen) < holder.duration() {
		return false, nil
	}
	err = l.swap(ctx, l.ownRecord())
	if isConflict(err) {
		return false, nil
	}
	return err == nil, err
}

// ownRecord never states less time than the present ownership needs, since the
// record may be stored although its answer is lost.
func (l *lease) ownRecord() leaseRecord {
	d := max(l.shortest, leaseRoundTrips*l.roundTrip, time.Until(l.expiry)*4/3)
	return leaseRecord{Owner: l.self, Millis: d.Milliseconds()}
}

// request runs one request, and notes how long its answer took.
func (l *lease) request(ctx context.Context, op func(context.Context) error) error {
	start := time.Now()
	err := l.timeout.try(ctx, l.home.p, op)
	if err == nil {
		l.roundTrip = min(time.Since(start), attemptTimeout)
	}
	return err
}

func (l *lease) observe(ctx context.Context) (holder leaseRecord, err error) {
	var m *natsjs.RawStreamMsg
	err = l.request(ctx, func(ctx context.Context) error {
		m, err = l.home.read(ctx, l.subject)
		return err
	})
	if err != nil {
		return holder, err
	}
	if m.Sequence > 0 {
		if err := json.Unmarshal(m.Data, &holder); err != nil {
			return holder, fmt.Errorf("damaged lease at %s: %w", l.subject, err)
		}
	}
	l.mine = holder.Owner == l.self
	if m.Sequence != l.revision {
		l.revision = m.Sequence
		l.seen = time.Now()
	}
	return holder, nil
}

// swap replaces the record that was last seen.
func (l *lease) swap(ctx context.Context, r leaseRecord) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if !l.home.exists.Load() {
		// Creating the stream must not count as a round trip, nor use up the ownership.
		if err := l.timeout.try(ctx, l.home.p, l.home.ensure); err != nil {
			return err
		}
	}
	sent := time.Now()
	var revision uint64
	err = l.request(ctx, func(ctx context.Context) error {
		revision, err = l.home.replace(ctx, l.revision, nats.Msg{Subject: l.subject, Data: data})
		return err
	})
	if err != nil {
		return err
	}
	l.revision = revision
	l.seen = time.Now()
	l.mine = r.Owner == l.self
	l.written = sent
	l.expiry = sent.Add(r.duration() * 3 / 4)
	return nil
}

// rewrite replaces this instance's own record, and never a rival's.
func (l *lease) rewrite(ctx context.Context, r leaseRecord) error {
	if l.mine {
		if err := l.swap(ctx, r); !isConflict(err) {
			return err
		}
	}
	// A write whose answer was lost may have been stored.
	if _, err := l.observe(ctx); err != nil {
		return err
	}
	if !l.mine {
		return errLeaseLost
	}
	return l.swap(ctx, r)
}

// keep renews the lease while work runs, and then ends the ownership. If that ran
// out because the renewals failed, it returns their error.
func (l *lease) keep(ownership *providerkit.Lease, work func()) error {
	var renewing sync.WaitGroup
	var failure error
	renewing.Go(func() { failure = l.renew(ownership) })
	work()
	ownership.End(nil)
	renewing.Wait()
	if failure == nil || !errors.Is(context.Cause(ownership), providerkit.ErrLeaseExpired) {
		return nil
	}
	return fmt.Errorf("renew the lease in stream %s: %w", l.home.name, failure)
}

// renew returns when the ownership ends, with the last failure since a renewal.
func (l *lease) renew(ownership *providerkit.Lease) (failure error) {
	interval := l.shortest / 5
	for {
		// The interval counts from the send, so that a slow answer does not add to it.
		wait := time.Until(providerkit.NextBeat(l.written, interval))
		if failure != nil {
			wait = min(interval, retryPause)
		}
		l.home.p.pause(ownership, wait)
		if ownership.Err() != nil {
			return failure
		}
		err := l.rewrite(ownership, l.ownRecord())
		switch {
		case err == nil:
			failure = nil
			ownership.Renew(l.expiry)
		case errors.Is(err, errLeaseLost):
			ownership.End(err)
		case ownership.Err() == nil:
			failure = err
		}
	}
}

// release lets a standby take over at once. If it fails, the lease runs out.
func (l *lease) release(ctx context.Context) {
	if l.rewrite(ctx, leaseRecord{}) == nil {
		l.home.p.sendWakeup(l.subject)
	}
}
