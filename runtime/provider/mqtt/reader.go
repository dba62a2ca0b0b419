package mqtt

import (
	"context"
	"strings"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// minWindow is the least number of unacked messages asked of a broker. Where acks go
	// in order, this is how far the rest can run ahead of one that is being retried.
	minWindow = 1024
	// deliveryOverhead makes many small messages count against the byte budget too.
	deliveryOverhead = 512
)

// reader turns the messages of one connection into deliveries.
type reader struct {
	*connection
	plan   *plan
	outlet *providerkit.Outlet
	bytes  *byteBudget
	lease  *readerLease
	// running has the goroutines that close waits for.
	running sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	acks    ackQueue
	// waiting have not been handed over yet, and pending counts those that have and are not settled.
	waiting []*delivery
	pending int
	ended   bool
}

// readerLease ends with the reader's connection, or when the instance's hold on the session expires.
type readerLease struct {
	context.Context
	end  context.CancelFunc
	hold *providerkit.Lease
}

// Err is right by the clock, as the hold's is.
func (l *readerLease) Err() error {
	if l.hold.Err() != nil {
		l.end()
	}
	return l.Context.Err()
}

type delivery struct {
	reader *reader
	in     provider.Incoming
	// ackNumber counts from 1, and is zero at QoS 0.
	ackNumber uint64
	size      int64
	// skip is set on a message that is not the subscription's.
	skip bool
}

func newReader(p *plan, outlet *providerkit.Outlet) *reader {
	r := &reader{plan: p, outlet: outlet, bytes: newByteBudget(provider.MaxPendingBytes / max(p.slots, 1))}
	r.changed.L = &r.mu
	return r
}

func (r *reader) newDelivery(p *packet) *delivery {
	plan := r.plan
	d := &delivery{reader: r, in: provider.Incoming{Message: p.Message, Deliveries: 1}, size: int64(p.size() + deliveryOverhead)}
	if p.duplicate {
		d.in.Deliveries = 2
	}
	d.in.Volatile = p.qos == 0 || !plan.persistent
	topic := p.Address
	if p.retain && topic == strings.ReplaceAll(plan.filter, ".", "/") {
		topic = plan.filter // RabbitMQ sends a retained message with slashes for its topic's dots
	}
	d.in.Address = strings.TrimPrefix(topic, plan.base)
	if plan.client.owns(topic) {
		if address, ok := plan.cutReplayTopic(topic); ok {
			d.in.Address = address
			d.in.Replay = true
		}
		// A wildcard can catch evgen's own topics.
		d.skip = !d.in.Replay && !plan.client.owns(plan.filter)
	}
	// MQTT 3.1.1 sends retained messages whether they are wanted or not.
	if !plan.client.v5 && p.retain && plan.retained == retainedNever {
		d.skip = true
	}
	if plan.isTombstone(p) {
		d.in.Tombstone = true
		d.in.Body = nil
	}
	return d
}

func (r *reader) receive(p *packet) {
	d := r.newDelivery(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	r.bytes.take(d.size)
	if p.qos > 0 {
		d.ackNumber = r.acks.add(p)
	}
	r.waiting = append(r.waiting, d)
	r.changed.Broadcast()
}

// start begins to hand over messages. A resumed session sends some before the connection is known.
func (r *reader) start(conn *connection, hold *providerkit.Lease) {
	r.connection = conn
	r.lease = &readerLease{hold: hold}
	r.lease.Context, r.lease.end = context.WithCancel(conn.Context())
	stopWatching := context.AfterFunc(hold, r.lease.end)
	context.AfterFunc(r.lease.Context, func() {
		stopWatching()
		r.end()
	})
	r.running.Go(r.handOver)
}

func (r *reader) handOver() {
	for d := r.next(); d != nil; d = r.next() {
		if d.skip {
			d.Ack()
		} else {
			r.outlet.Deliver(d)
		}
	}
}

func (r *reader) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	r.ended = true
	r.waiting = nil
	r.bytes.lift()
	r.changed.Broadcast()
}

func (r *reader) next() *delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.ended && (len(r.waiting) == 0 || r.pending >= r.plan.maxPending) {
		r.changed.Wait()
	}
	if r.ended {
		return nil
	}
	r.pending++
	d := r.waiting[0]
	r.waiting[0] = nil
	r.waiting = r.waiting[1:]
	return d
}

// close leaves what is unacked in the session, for whoever connects next.
func (r *reader) close(ctx context.Context) {
	r.lease.end()
	r.end()
	if r.Context().Err() == nil {
		// Closing a socket with unread input resets it, and the broker could miss the last acks.
		_ = r.roundTrip(ctx)
	}
	r.connection.close(ctx)
	r.running.Wait()
}

func (d *delivery) Message() *provider.Incoming { return &d.in }

func (d *delivery) Lease() context.Context { return d.reader.lease }

func (d *delivery) Ack() {
	r := d.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	if d.ackNumber > 0 {
		r.acks.settle(d.ackNumber, r.wire)
	}
	r.bytes.release(d.size)
	if r.pending == r.plan.maxPending {
		r.changed.Broadcast()
	}
	r.pending--
}
