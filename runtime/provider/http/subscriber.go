package http

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// end is what a client and a server have in common.
type end struct {
	options Options
	signers signers
	// life ends with Close.
	life  context.Context
	close context.CancelFunc

	mu sync.Mutex
	// subscribers is replaced, never changed, so a copy of it needs no lock.
	subscribers []*subscriber
}

func (e *end) init(o Options) (err error) {
	e.options = o.withDefaults()
	e.life, e.close = context.WithCancel(context.Background())
	e.signers, err = newSigners(o.Secrets)
	return err
}

// Capabilities implements [provider.Provider].
func (*end) Capabilities() provider.Capabilities { return capabilities() }

func (e *end) usable(ctx context.Context) error {
	if e.life.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

func (e *end) currentSubscribers() []*subscriber {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.subscribers
}

// subscriber is a subscription. It ignores the group: each process handles what comes to it.
type subscriber struct {
	provider.Subscription
	end    *end
	outlet *providerkit.Outlet

	active, lease  context.Context
	stop, endLease context.CancelFunc
	// running counts the goroutines that work for it.
	running sync.WaitGroup

	mu                    sync.Mutex
	pending, pendingBytes int
	// freed has an element when there may be room again.
	freed chan struct{}
}

func (e *end) newSubscriber(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*subscriber, error) {
	if err := e.usable(ctx); err != nil {
		return nil, err
	}
	if err := providerkit.CheckStart(s.Start); err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	_, s.MaxPending = providerkit.Limits(s)
	sub := &subscriber{Subscription: s, end: e, outlet: providerkit.NewOutlet(deliver), freed: make(chan struct{}, 1)}
	sub.lease, sub.endLease = context.WithCancel(e.life)
	sub.active, sub.stop = context.WithCancel(sub.lease)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = append(slices.Clip(e.subscribers), sub)
	return sub, nil
}

// reserve takes the room for one message, and reports whether there was any.
func (s *subscriber) reserve(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active.Err() != nil || s.pending >= s.MaxPending || s.pendingBytes >= provider.MaxPendingBytes {
		return false
	}
	s.pending++
	s.pendingBytes += size
	return true
}

func (s *subscriber) release(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending--
	s.pendingBytes -= size
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

func (s *subscriber) Stop() {
	s.stop()
	s.outlet.Stop()
}

func (s *subscriber) Close(context.Context) error {
	s.Stop()
	s.endLease()
	s.running.Wait()
	e := s.end
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = slices.DeleteFunc(slices.Clone(e.subscribers), func(other *subscriber) bool { return other == s })
	return nil
}
