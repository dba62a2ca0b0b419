package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// member is an instance of a group whose sessions have fixed client ids. The
// broker lets one client hold a session, which is what keeps order; the member list
// only tells the instances who should, so that they do not evict each other for ever.
type member struct {
	*providerkit.Outlet
	plan    *plan
	log     *slog.Logger
	monitor provider.Monitor
	name    string
	terms   *providerkit.Keeper[*term]
	// joined takes the outcome of the first start.
	joined chan error
	// ready is set once the group's sessions are known to exist.
	ready atomic.Bool
	// existed says that the group had a session before this instance started.
	existed bool
}

func join(ctx context.Context, p *plan, outlet *providerkit.Outlet, log *slog.Logger, monitor provider.Monitor) (provider.Consumer, error) {
	m := &member{Outlet: outlet, plan: p, log: log, monitor: monitor, name: randomToken(), joined: make(chan error, 1)}
	var err error
	m.existed, err = p.sessionExisted(ctx)
	if err != nil {
		return nil, err
	}
	m.terms, err = providerkit.KeepMonitored(ctx, log, monitor, m.beginTerm)
	if err != nil {
		return nil, err
	}
	select {
	case err = <-m.joined:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, m.Close(ctx))
	}
	return m, nil
}

// finishJoin gives Subscribe its outcome. Only the first call counts.
func (m *member) finishJoin(err error) {
	select {
	case m.joined <- err:
	default:
	}
}

func (m *member) Close(ctx context.Context) error {
	m.Stop()
	m.terms.Stop().leave(ctx)
	return nil
}

// holdSession keeps a slot's session open until ctx ends, and tells subscribed each time that it is.
func (m *member) holdSession(ctx context.Context, t *term, slot int, subscribed chan<- int) {
	part := fmt.Sprintf("session %d", slot)
	// A session that has passed to another instance is no longer this one's to fail.
	defer m.monitor.Working(part)
	var backoff providerkit.Backoff
	failures := 0
	// The lease is asked too, so that a process which wakes from a pause evicts nobody.
	for ; t.lease.Err() == nil && ctx.Err() == nil; backoff.Wait(ctx) {
		r, err := m.openSession(ctx, t, slot)
		if ctx.Err() != nil && err != nil {
			return
		}
		if errors.Is(err, provider.ErrNoCreate) && m.ready.Load() {
			m.monitor.Failed(err)
			<-ctx.Done()
			return
		}
		if err != nil {
			m.monitor.Failing(part, err)
			failures++
			if failures >= setupTries {
				m.finishJoin(err)
			}
			continue
		}
		m.monitor.Working(part)
		select {
		case subscribed <- slot:
		case <-ctx.Done():
		}
		select {
		case <-r.Context().Done():
			m.monitor.Failing(part, context.Cause(r.Context()))
		case <-ctx.Done():
		}
		// The membership connection's end bounds the goodbye, and Close ends that at its deadline.
		r.close(t.Context())
	}
}

func (m *member) openSession(ctx context.Context, t *term, slot int) (*reader, error) {
	r, err := m.plan.open(ctx, slot, m.Outlet, t.lease)
	if err != nil {
		return nil, err
	}
	existed := m.ready.Load() || m.existed && slot == 0
	if m.plan.persistent && existed && !r.resumed {
		m.log.Error(sessionLost)
	}
	if slot > 0 {
		return r, nil
	}
	if err := m.plan.noteSession(ctx); err != nil {
		r.close(t.Context())
		return nil, err
	}
	return r, nil
}
