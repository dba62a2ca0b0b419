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
)

// failover is the longest that a dead owner of an ordered group holds up the others.
const failover = 4 * time.Second

var errLeaseLost = errors.New("another instance has the lease")

// lease elects one owner through conditional writes to a subject. It compares no
// clocks: a standby takes over once it has itself seen the record unchanged for
// the stated time, and the owner stops a quarter of that time earlier.
type lease struct {
	home    *companion
	subject string
	self    leaseRecord
	// revision is the sequence of the record as last seen, at seen.
	revision uint64
	seen     time.Time
	mine     bool
}

// leaseRecord is the stored form. It has no owner once released.
type leaseRecord struct {
	Owner  string `json:"owner,omitempty"`
	Millis int64  `json:"millis,omitempty"`
}

func (r leaseRecord) duration() time.Duration { return time.Duration(r.Millis) * time.Millisecond }

func (c *companion) lease(name string, d time.Duration) *lease {
	return &lease{home: c, subject: c.subject("lease", name), self: leaseRecord{rand.Text(), max(d.Milliseconds(), 1)}}
}

// exclusively retries op while no other instance runs one under the same name.
func (c *companion) exclusively(ctx context.Context, name string, op func(context.Context) error) error {
	l := c.lease(name, failover)
	for {
		t, err := l.acquire(ctx, ctx)
		if err != nil {
			return err
		}
		l.keep(t, func() { err = c.p.retry(t.ctx, op) })
		l.release(ctx)
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return err
		}
	}
}

// acquire waits under ctx for the lease, and returns its term as a child of parent.
func (l *lease) acquire(ctx, parent context.Context) (*term, error) {
	p := l.home.p
	released, unsubscribe := p.listenForBell(l.subject)
	defer unsubscribe()
	for {
		var start time.Time
		won, err := ask(ctx, p, func(ctx context.Context) (bool, error) {
			holder, err := l.observe(ctx)
			if err != nil || !l.mine && time.Since(l.seen) < holder.duration() {
				return false, err
			}
			start = time.Now()
			if err = l.swap(ctx, l.self); isConflict(err) {
				return false, nil
			}
			return err == nil, err
		})
		if err != nil {
			return nil, err
		}
		if won {
			t := newTerm(parent)
			t.extend(l.end(start))
			return t, nil
		}
		select {
		case <-released:
		case <-time.After(l.self.duration() / 8):
		case <-ctx.Done():
		}
	}
}

func (l *lease) end(written time.Time) time.Time { return written.Add(l.self.duration() * 3 / 4) }

func (l *lease) observe(ctx context.Context) (holder leaseRecord, err error) {
	m, err := l.home.read(ctx, l.subject)
	if err != nil {
		return holder, err
	}
	if m.Sequence > 0 {
		if err := json.Unmarshal(m.Data, &holder); err != nil {
			return holder, fmt.Errorf("damaged lease at %s: %w", l.subject, err)
		}
	}
	if l.mine = holder == l.self; m.Sequence != l.revision {
		l.revision, l.seen = m.Sequence, time.Now()
	}
	return holder, nil
}

func (l *lease) swap(ctx context.Context, r leaseRecord) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	revision, err := l.home.put(ctx, &nats.Msg{Subject: l.subject, Data: data}, natsjs.WithExpectLastSequencePerSubject(l.revision))
	if err == nil {
		l.revision, l.seen, l.mine = revision, time.Now(), r == l.self
	}
	return err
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

// keep renews the lease while work runs, and then ends the term.
func (l *lease) keep(t *term, work func()) {
	var renewing sync.WaitGroup
	renewing.Go(func() {
		p, wait := l.home.p, l.self.duration()/5
		for p.pause(t.ctx, wait); t.alive(); p.pause(t.ctx, wait) {
			start := time.Now()
			switch err := p.try(t.ctx, func(ctx context.Context) error { return l.rewrite(ctx, l.self) }); {
			case err == nil:
				t.extend(l.end(start))
			case errors.Is(err, errLeaseLost):
				t.end()
			}
		}
	})
	work()
	t.end()
	renewing.Wait()
}

// release lets a standby take over at once. If it fails, the lease runs out.
func (l *lease) release(ctx context.Context) {
	p := l.home.p
	if p.try(ctx, func(ctx context.Context) error { return l.rewrite(ctx, leaseRecord{}) }) == nil {
		p.ringBell(l.subject)
	}
}
