package amqp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

// restart starts a consumer, lets it take n events without acking one, and closes it.
func restart(p rig.Client, s provider.Subscription, n int) (bodies []string, deliveries int) {
	r := p.Read(s)
	defer r.Close()
	for range n {
		m := r.Next().Message()
		bodies = append(bodies, string(m.Body))
		deliveries = m.Deliveries
	}
	return bodies, deliveries
}

func outlastRestarts(t *testing.T, p rig.Client, s provider.Subscription, restarts int) {
	const events = 40
	s.MaxPending = events
	want := rig.Numbers(0, events)
	_, err := p.Provision(s.Channel, s)
	rig.Must(t, err)
	p.Send(s.Channel, want...)
	for i := range restarts {
		got, deliveries := restart(p, s, events)
		if !s.Ordered {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) || deliveries <= i {
			t.Fatalf("after %d restarts got %v, at delivery %d", i, got, deliveries)
		}
	}
	if s.Ordered {
		p.Send(s.Channel, "newer")
		p.Read(s).Expect(append(want, "newer")...)
	}
}

func TestRestartsOutlastAPolicysDeliveryLimit(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		for _, ordered := range []bool{false, true} {
			s := rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "limited")
			s.Ordered = ordered
			outlastRestarts(t, rig.Connect(t, url), s, 2*deliveryLimit+2)
		}
	})
}

func TestRestartsOutlastTheDefaultDeliveryLimit(t *testing.T) {
	t.Parallel()
	p, other := clients(t, rabbit4.require(t).URL())
	for _, ordered := range []bool{false, true} {
		s := rig.Group(onQueue(), "g")
		s.Ordered = ordered
		_, err := other.QueueDeclare(s.Channel.Address, true, false, false, false, amqp091.Table{"x-queue-type": "quorum"})
		rig.Must(t, err)
		outlastRestarts(t, p, s, 23)
	}
}

func TestGroupThatIsNoLongerOrderedGetsItsOldestEvents(t *testing.T) {
	p, _ := both(t)
	s := rig.Group(onExchange("topic", "a"), "g")
	s.Ordered = true
	p.Read(s).Close()
	p.Send(s.Channel, "moved")
	for range 3 {
		restart(p, s, 1)
	}
	s.Ordered = false
	p.Read(s).Expect("moved")
}

func TestListingOutlastsADeliveryLimit(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		c := &provider.Channel{Name: "c", Address: "limited." + rig.Name()}
		p.StoreLetters(rig.Group(c, "g"), rig.Numbers(0, 10)...)
		reader := rig.Connect(t, url, withoutCreation)
		for range 2 * deliveryLimit {
			reader.ExpectLetters(c, rig.Numbers(0, 10)...)
		}

		// So do listings that are killed halfway.
		for range 2 * deliveryLimit {
			proxy := rig.NewProxy(t, url)
			for _, err := range rig.Connect(t, proxy.URL).Store().DeadLetters(rig.Context(t), provider.DeadLetterQuery{Channels: []*provider.Channel{c}}) {
				rig.Must(t, err)
				proxy.Kill()
				break
			}
		}
		reader.ExpectLetters(c, rig.Numbers(0, 10)...)
	})
}

func TestListingLargerThanItsMemory(t *testing.T) {
	p, _ := both(t)
	c := &provider.Channel{Name: "c", Address: rig.Name()}
	ctx := rig.Context(t)
	ids := rig.Numbers(0, 250)
	put := func(id string) {
		body := []byte(strings.Repeat("x", sizeLimit-1000))
		rig.Must(t, p.Store().PutDeadLetter(ctx, c, &provider.DeadLetter{ID: id, Channel: c.Name, Group: "g", Subscription: c.Address, Message: provider.Message{Body: body}}))
	}
	for _, id := range ids {
		put(id)
	}
	list := func(atEnd func()) (got []string) {
		for l, err := range p.Store().DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{c}}) {
			rig.Must(t, err)
			got = append(got, l.ID)
			if l.ID == "249" {
				atEnd()
			}
		}
		return got
	}
	// By the last letter the first has been put back, and a new one lands among the copies.
	list(func() {
		rig.Must(t, p.Store().DeleteDeadLetter(ctx, c, &provider.DeadLetter{ID: "0", Group: "g"}))
		put("new")
	})
	if got, want := list(func() {}), append(ids[1:], "new"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestLetterThatIsStoredAndDeletedDuringAListingIsGone(t *testing.T) {
	p, _ := both(t)
	c := &provider.Channel{Name: "c", Address: rig.Name()}
	s := rig.Group(c, "g")
	p.StoreLetters(s, "kept")
	ctx := rig.Context(t)
	for _, err := range p.Store().DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{c}}) {
		rig.Must(t, err)
		p.StoreLetters(s, "deleted")
		rig.Must(t, p.Store().DeleteDeadLetter(ctx, c, &provider.DeadLetter{ID: "deleted", Group: "g"}))
	}
	p.ExpectLetters(c, "kept")
}
