package mqtt

import (
	"context"
	"strings"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// minWindow is the least number of unacked messages asked of a broker. Acks go
// in order, so this is how far the rest can run ahead of one that is being retried.
const minWindow = 1024

// reader turns the messages of one connection into deliveries.
type reader struct {
	connection
	plan     *plan
	outlet   *providerkit.Outlet
	lease    context.Context
	endLease context.CancelFunc
	pumping  sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	// unacked is in the order of arrival, which MQTT requires of acks.
	unacked []debt
	// acked counts those that have left it.
	acked uint64
	// waiting have not been handed over yet, and pending counts those that have and are not settled.
	waiting []*delivery
	pending int
	ended   bool
}

// debt is an ack that is owed. It holds no body, since it may wait long behind a message that is being retried.
type debt struct {
	id      uint16
	qos     byte
	settled bool
}

type delivery struct {
	reader *reader
	in     provider.Incoming
	// turn numbers its ack from 1, and is zero at QoS 0.
	turn uint64
	// skip is set on a message that is not the subscription's.
	skip bool
}

func newReader(p *plan, outlet *providerkit.Outlet) *reader {
	r := &reader{plan: p, outlet: outlet}
	r.changed.L = &r.mu
	return r
}

func (r *reader) receive(p *packet) {
	d := &delivery{reader: r, in: provider.Incoming{Message: p.Message, Deliveries: 1}}
	if p.again {
		d.in.Deliveries = 2
	}
	d.in.Address = strings.TrimPrefix(p.Address, r.plan.base)
	if c := r.plan.client; c.owns(p.Address) {
		if address, ok := strings.CutPrefix(p.Address, c.replayTopic(r.plan.group)); ok {
			d.in.Address, d.in.Replay = address, true
		}
		// A wildcard can catch evgen's own topics.
		d.skip = !d.in.Replay && !c.owns(r.plan.filter)
	}
	// MQTT 3.1.1 sends retained messages whether they are wanted or not.
	d.skip = d.skip || p.retain && r.plan.retained == retainedNever
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nothing but the socket holds back messages of QoS 0.
	for p.qos == 0 && len(r.waiting) >= minWindow && !r.ended {
		r.changed.Wait()
	}
	if r.ended {
		return
	}
	if p.qos > 0 {
		r.unacked = append(r.unacked, debt{id: p.id, qos: p.qos})
		d.turn = r.acked + uint64(len(r.unacked))
	}
	r.waiting = append(r.waiting, d)
	r.changed.Broadcast()
}

// run starts to hand over messages. A resumed session sends some before the connection is known.
func (r *reader) run(conn connection) {
	r.connection = conn
	r.lease, r.endLease = context.WithCancel(conn.Context())
	context.AfterFunc(r.lease, r.end)
	r.pumping.Go(func() {
		for d := r.next(); d != nil; d = r.next() {
			if d.skip {
				d.Ack()
			} else {
				r.outlet.Deliver(d)
			}
		}
	})
}

func (r *reader) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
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
	if r.pending++; len(r.waiting) >= minWindow {
		r.changed.Broadcast()
	}
	d := r.waiting[0]
	r.waiting[0], r.waiting = nil, r.waiting[1:]
	return d
}

// close leaves what is unacked in the session, for whoever connects next.
func (r *reader) close(ctx context.Context) {
	r.endLease()
	r.end()
	r.pumping.Wait()
	if r.Context().Err() == nil {
		// Closing a socket with unread input resets it, and the broker could miss the last acks.
		_ = r.plan.client.roundTrip(ctx, r.connection)
	}
	r.connection.close(ctx)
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
	if d.turn > r.acked {
		r.unacked[d.turn-r.acked-1].settled = true
	}
	for len(r.unacked) > 0 && r.unacked[0].settled {
		r.ack(r.unacked[0].id, r.unacked[0].qos)
		r.unacked, r.acked = r.unacked[1:], r.acked+1
	}
	if r.pending--; r.pending == r.plan.maxPending-1 {
		r.changed.Broadcast()
	}
}
