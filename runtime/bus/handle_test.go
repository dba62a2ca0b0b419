package bus_test

import (
	"context"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestAHandlersMistakeIsAFailedAttempt(t *testing.T) {
	for want, mistake := range map[string]func() error{
		"nil pointer":    func() error { return (*fs.PathError)(nil) },
		"runtime.Goexit": func() error { runtime.Goexit(); return nil }, // as t.Fatal does
	} {
		t.Run(want, func(t *testing.T) {
			s := newShop()
			k := s.kit(t)
			var handled list[orderEvent]
			k.Start(s.onCreated(func(ctx context.Context, e orderEvent) error {
				if e.Payload.Total == 0 {
					return mistake()
				}
				return handled.add(ctx, e)
			}, bus.Concurrency(1), bus.ContinueAfterDeadLetter()))
			for total := range 2 {
				ok(s.create(t.Context(), k.Bus, order{ID: "o1", Total: total}))(t)
			}
			if l := only(t, bustest.DeadLetters[order](k)); l.Attempts != 6 || !strings.Contains(l.Error, want) {
				t.Errorf("letter = %+v", l.DeadLetter)
			}
			handled.only(t)
			if n := k.Bus.Metrics().Total().Counts[metrics.InFlight]; n != 0 {
				t.Errorf("%d still count as in flight", n)
			}
		})
	}
}

func TestASlowEventKeepsNoLaterOneInMemory(t *testing.T) {
	const events = 100
	s := newShop()
	b := newBus(t, copying{bare(provider.Capabilities{Headers: true, AttributePrefix: "ce-"})})
	queued, finish := make(chan struct{}), make(chan struct{})
	defer close(finish)
	var later list[weak.Pointer[provider.Message]]
	ok(b.Subscribe(t.Context(), s.onCreated(func(ctx context.Context, e orderEvent) error {
		switch <-queued; e.Payload.Total {
		case 0, 1: // These occupy both workers until a queue has formed.
			return nil
		case 2:
			<-finish
			return nil
		}
		return later.add(ctx, weak.Make(bus.Received(ctx).Wire))
	}, bus.Concurrency(2))))(t)
	for i := range events + 3 {
		ok(s.create(t.Context(), b, order{ID: strconv.Itoa(i), Total: i}))(t)
	}
	close(queued)
	eventually(t, "the handled events are freed", func() bool {
		runtime.GC()
		freed := 0
		for _, p := range later.all() {
			if p.Value() == nil {
				freed++
			}
		}
		return freed >= events-1
	})
}

// copying delivers messages that the broker does not refer to.
type copying struct{ provider.Provider }

type copied struct {
	provider.Delivery
	in provider.Incoming
}

func (c *copied) Message() *provider.Incoming { return &c.in }

func (c copying) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	return c.Provider.Subscribe(ctx, s, func(d provider.Delivery) { deliver(&copied{d, *d.Message()}) })
}

func TestEachSubscriptionOfAGroupHasItsOwnDeadLetterHandler(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	var orders, payments bus.MemoryDeadLetters
	refuse := bus.On(s.orders, s.paid, func(context.Context, paymentEvent) error { return bus.Permanent(errDown) })
	k.Start(s.onCreated(failing, bus.DeadLettersTo(&orders)), bus.Subscribe(s.notify, []bus.Handler{refuse}, bus.DeadLettersTo(&payments)))
	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	ok(s.pay(t.Context(), k.Bus, "o1"))(t)
	k.Wait()
	if o, p := only(t, orders.All()), only(t, payments.All()); o.Type != "order.created" || p.Type != "order.paid" {
		t.Errorf("got %s and %s", o.Type, p.Type)
	}
	if n := ok(k.Bus.DeadLetters(bus.DeadLetterFilter{}).Count(t.Context()))(t); n != 2 {
		t.Errorf("the bus lists %d letters", n)
	}
}

func TestABatchRefusesOneIDHoweverItIsGiven(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	events := []bus.Outgoing[payment, bus.None, region]{{Params: region{"eu"}}, {Params: region{"eu"}}}
	for _, one := range []bus.PublishOption{bus.WithDedupID("a"), bus.WithEnvelope(event.Envelope{ID: "a"})} {
		_, err := generated.PublishBatch(t.Context(), k.Bus, s.orders, s.paid, events, one)
		wantError(t, err, "one id")
	}
}

// unreachable is a broker that answers no subscription.
type unreachable struct {
	provider.Provider
	asked chan struct{}
}

func (u unreachable) Subscribe(ctx context.Context, _ provider.Subscription, _ func(provider.Delivery)) (provider.Consumer, error) {
	close(u.asked)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestCloseEndsASubscriptionThatIsStarting(t *testing.T) {
	p := unreachable{bare(provider.Capabilities{}), make(chan struct{})}
	b, ran := newBus(t, p), make(chan error)
	go func() { ran <- b.Run(t.Context(), newShop().onCreated(failing)) }()
	<-p.asked
	check(t, b.Close(t.Context()))
	check(t, <-ran)
}
