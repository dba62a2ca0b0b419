package jetstream

import (
	"context"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// sessionLease is the lease that a session's deliveries share.
type sessionLease struct {
	context.Context
	end context.CancelFunc
	// parent's Err reads the clock, where the parent can expire.
	parent context.Context

	// These are set where the lease rests on renewing the messages themselves.
	expiring *providerkit.Lease
	duration time.Duration
	renewed  time.Time
}

// leaseWithin returns the lease of an ordered session. No other instance fetches while the ownership lasts.
func leaseWithin(ownership context.Context) *sessionLease {
	l := &sessionLease{parent: ownership}
	l.Context, l.end = context.WithCancel(ownership)
	return l
}

// sharedLease gives the events and the replays of an ordered group one lease.
// When either session ends it, both start again under the next.
type sharedLease struct {
	mu      sync.Mutex
	current *sessionLease
}

func (s *sharedLease) within(ownership context.Context) *sessionLease {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || s.current.Err() != nil {
		s.current = leaseWithin(ownership)
	}
	return s.current
}

// renewedLease returns a lease that ends just before the server would offer the messages to another instance.
func renewedLease(ownership context.Context, ackWait time.Duration) *sessionLease {
	l := &sessionLease{parent: ownership, duration: ackWait * 9 / 10, renewed: time.Now()}
	l.expiring = providerkit.NewLease(ownership, l.renewed.Add(l.duration))
	l.Context = l.expiring
	l.end = func() { l.expiring.End(nil) }
	return l
}

// renew takes the time at which a confirmed renewal was sent.
func (l *sessionLease) renew(sent time.Time) {
	if l.expiring != nil && sent.After(l.renewed) {
		l.renewed = sent
		l.expiring.Renew(sent.Add(l.duration))
	}
}

// Err implements [context.Context]. It is right also in a process that has just woken.
func (l *sessionLease) Err() error {
	if l.parent.Err() != nil {
		l.end()
	}
	return l.Context.Err()
}
