package providerkit

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Feed is a subscription on a provider that has no broker. It bounds what is pending.
// Its lease outlasts any connection, since no other instance can be given its messages.
type Feed struct {
	provider.Subscription
	// Active ends with Stop, and Lease with End.
	Active, Lease  context.Context
	stop, endLease context.CancelFunc
	outlet         *Outlet

	pending, pendingBytes atomic.Int64
	// turn is held by the one caller of Offer that may wait for freed.
	turn sync.Mutex
	// freed has an element when there may be room again.
	freed chan struct{}
}

// NewFeed returns a feed that ends with life at the latest. It ignores the group.
func NewFeed(life context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*Feed, error) {
	if err := CheckStart(s.Start); err != nil {
		return nil, err
	}
	s.MaxPending = cmp.Or(s.MaxPending, math.MaxInt32)
	f := &Feed{Subscription: s, outlet: NewOutlet(deliver), freed: make(chan struct{}, 1)}
	f.Lease, f.endLease = context.WithCancel(life)
	f.Active, f.stop = context.WithCancel(f.Lease)
	return f, nil
}

// Offer waits until there is room, delivers m, and reports whether it did so before Stop.
func (f *Feed) Offer(m provider.Message) bool {
	f.turn.Lock()
	defer f.turn.Unlock()
	for !f.Reserve(len(m.Body)) {
		select {
		case <-f.freed:
		case <-f.Active.Done():
			return false
		}
	}
	f.Deliver(&fedDelivery{f, provider.Incoming{Message: m, Deliveries: 1}})
	return true
}

// Reserve takes the room for one message, and reports whether there was any. It is for a caller that cannot wait.
func (f *Feed) Reserve(size int) bool {
	pending := f.pending.Add(1)
	bytesBefore := f.pendingBytes.Add(int64(size)) - int64(size)
	if pending <= int64(f.MaxPending) && bytesBefore < provider.MaxPendingBytes && f.Active.Err() == nil {
		return true
	}
	f.pending.Add(-1)
	f.pendingBytes.Add(-int64(size))
	return false
}

// Deliver hands over a message that has its room.
func (f *Feed) Deliver(d provider.Delivery) { f.outlet.Deliver(d) }

// Release gives back what Reserve took.
func (f *Feed) Release(size int) {
	f.pending.Add(-1)
	f.pendingBytes.Add(-int64(size))
	select {
	case f.freed <- struct{}{}:
	default:
	}
}

// Stop implements [provider.Consumer].
func (f *Feed) Stop() {
	f.stop()
	f.outlet.Stop()
}

// End stops the feed, and ends its lease.
func (f *Feed) End() {
	f.Stop()
	f.endLease()
}

type fedDelivery struct {
	feed    *Feed
	message provider.Incoming
}

func (d *fedDelivery) Message() *provider.Incoming { return &d.message }
func (d *fedDelivery) Lease() context.Context      { return d.feed.Lease }
func (d *fedDelivery) Ack()                        { d.feed.Release(len(d.message.Body)) }
