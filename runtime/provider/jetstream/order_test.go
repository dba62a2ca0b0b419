package jetstream_test

import (
	"strings"
	"testing"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func (w *world) awaitUnacked(n int) {
	w.Helper()
	w.eventually("acks", func() bool { return w.consumers("ORDERS")[0].NumAckPending == n })
}

func TestStandbyResumesInOrderAfterAKill(t *testing.T) {
	w := newWorld(t)
	w.publish(numbers(1, 6)...)
	first, kill := w.mortal()
	held := w.subscribe(first, w.group(ordered)).hold(6)
	standby := w.subscribe(w.p, w.group(ordered))
	held[0].Ack()
	held[3].Ack()
	w.awaitUnacked(4)
	kill()
	w.publish("7", "8")

	d := standby.next()
	equal(t, "first message", string(d.Message().Body), "2")
	if d.Message().Deliveries < 2 {
		t.Error("the takeover forgot the count of deliveries")
	}
	if held[1].Lease().Err() == nil {
		t.Error("two instances held the message at once")
	}
	d.Ack()
	standby.expect("3", "5", "6", "7", "8")
}

func TestCloseHandsOverWithoutATimeout(t *testing.T) {
	w := newWorld(t)
	w.publish(numbers(1, 500)...)
	owner := w.subscribe(w.dial(), w.group(ordered))
	for _, d := range owner.hold(500)[:100] {
		d.Ack()
	}
	check(t, owner.Close(w.ctx))

	// The server's side shows that nothing is left to run out.
	info := w.consumers("ORDERS")[0]
	lease, err := w.stream("ORDERS_EVGEN").GetLastMsgForSubject(w.ctx, "_EVGEN.ORDERS.lease."+info.Name)
	check(t, err)
	equal(t, "lease", string(lease.Data), "{}")
	equal(t, "unacked", info.NumAckPending, 400)
	w.subscribe(w.p, w.group(ordered)).expect(numbers(101, 500)...)
}

// steal takes deliveries from the group's consumer and drops them, as a dying connection does.
func (w *world) steal(n int) (stolen []natsjs.Msg) {
	w.Helper()
	c, err := w.js.Consumer(w.ctx, "ORDERS", w.consumers("ORDERS")[0].Name)
	check(w, err)
	for range n {
		m, err := c.Next(natsjs.FetchContext(w.ctx))
		check(w, err)
		stolen = append(stolen, m)
	}
	return stolen
}

func TestRedeliveriesAreSorted(t *testing.T) {
	w := newWorld(t)
	_, err := w.p.Provision(w.ctx, provider.Topology{Channels: []*provider.Channel{w.orders}, Groups: []provider.Subscription{w.group(ordered)}})
	check(t, err)
	w.publish(numbers(1, 6)...)
	stolen := w.steal(3)
	for _, i := range []int{1, 2, 0} {
		check(t, stolen[i].Nak())
	}
	w.subscribe(w.p, w.group(ordered)).expect(numbers(1, 6)...)
}

func TestLostDeliveryIsNotOvertaken(t *testing.T) {
	w := newWorld(t)
	r := w.subscribe(w.p, w.group(ordered, brief))
	w.publish("0")
	r.expect("0")
	c, err := w.js.Consumer(w.ctx, "ORDERS", w.consumers("ORDERS")[0].Name)
	check(t, err)
	thief, err := c.Fetch(1, natsjs.FetchContext(w.ctx))
	check(t, err)
	w.eventually("the second request", func() bool { return w.consumers("ORDERS")[0].NumWaiting >= 2 })
	w.publish(numbers(1, 50)...)
	if <-thief.Messages() == nil {
		t.Fatal("no delivery was diverted")
	}
	r.expect(numbers(1, 50)...)
}

func TestOrderThroughRestarts(t *testing.T) {
	w := newWorld(t)
	w.publish(numbers(1, 3000)...)
	r := w.subscribe(w.p, w.group(ordered, brief))
	r.expectInOrder(3000, func(sequence uint64) {
		if sequence%1100 == 0 {
			check(t, w.srv.Restart())
		}
	})
}

// expectInOrder acks until each sequence up to last has come, none before its predecessor.
func (r *reader) expectInOrder(last uint64, reached func(sequence uint64)) {
	for next := uint64(1); next <= last; {
		d := r.next()
		sequence := d.Message().Position.Sequence
		if sequence > next {
			r.w.Fatalf("%d came before %d", sequence, next)
		}
		d.Ack()
		if sequence == next {
			reached(sequence)
			next++
		}
	}
}

func TestLargeMessagesAreHeldUpToAByteLimitAndTakenOver(t *testing.T) {
	const size = 1_000_000
	const limit = provider.MaxPendingBytes / size
	w := newWorld(t)
	w.provision(w.orders)
	bodies, padding := numbers(1, 2*limit), strings.Repeat(" ", size)
	for _, body := range bodies {
		w.publish(body + padding)
	}
	first, kill := w.mortal()
	w.subscribe(first, w.group(ordered)).hold(limit)
	kill()

	r := w.subscribe(w.p, w.group(ordered))
	next := r.next()
	if held := w.consumers("ORDERS")[0].NumAckPending; held == len(bodies) {
		t.Fatalf("all %d MB were fetched", held)
	}
	for due := uint64(1); ; next = r.next() {
		if got := next.Message().Position.Sequence; got > due {
			t.Fatalf("got %d where %d was due", got, due)
		} else if got == due {
			due++
		}
		next.Ack()
		if due > uint64(len(bodies)) {
			return
		}
	}
}
