package jetstream

import (
	"cmp"
	"slices"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// order makes sure that a session hands over every unacked message, in stream order.
//
// The server redelivers in any order, so a session begins closed: it gathers as
// many messages as the server counts unacked, and sorts them. Once open, it takes
// only the server's very next delivery, and ends at any other. Resetting the
// consumer to its ack floor would do too, but that repeats all that was acked
// above the floor and forgets the delivery counts that expose a poison message.
type order struct {
	open bool
	// unacked messages, none above the sequence top, were out when gathering began.
	unacked int
	// top is the highest sequence, and serial the last delivery, that is accounted for.
	top, serial uint64
	// stale says that a delivery was missed while gathering, so the count is out of date.
	stale bool
}

func newOrder(info *natsjs.ConsumerInfo) *order {
	return &order{unacked: info.NumAckPending, top: info.Delivered.Stream, serial: info.Delivered.Consumer}
}

// admit notes a delivery, and reports whether the session can go on.
func (o *order) admit(r receipt, held bool) bool {
	next := r.serial == o.serial+1
	if next {
		o.serial++
	}
	if !o.open {
		o.stale = o.stale || r.serial > o.serial
		return true
	}
	if held {
		return true
	}
	inOrder := next && r.sequence > o.top
	o.top = r.sequence
	return inOrder
}

// release reports whether waiting may be handed over, and sorts it when it first may.
func (o *order) release(waiting []*delivery) bool {
	if o.open || o.stale || len(waiting) < o.unacked {
		return o.open
	}
	slices.SortFunc(waiting, func(a, b *delivery) int { return cmp.Compare(a.in.Position.Sequence, b.in.Position.Sequence) })
	if o.unacked > 0 && waiting[o.unacked-1].in.Position.Sequence > o.top {
		return false
	}
	o.open = true
	if len(waiting) > 0 {
		o.top = max(o.top, waiting[len(waiting)-1].in.Position.Sequence)
	}
	return true
}
