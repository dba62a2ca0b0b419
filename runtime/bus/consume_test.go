package bus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func failing(context.Context, orderEvent) error { return errDown }

func TestDefaultRetries(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(failing))
	r := ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	l := only(t, bustest.DeadLetters[order](k))
	if l.Reason != provider.ReasonExhausted || l.Attempts != 6 || l.Error != errDown.Error() || l.EventID != r.ID || l.Group != "shop.notify" || l.FirstFailedAt.After(l.DeadAt) {
		t.Errorf("letter = %+v", l.DeadLetter)
	}
	if want := []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, 15 * time.Second}; !slices.Equal(k.Backoffs(), want) {
		t.Errorf("waited %v", k.Backoffs())
	}
}

func TestRetryAfterLengthensTheWait(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(func(_ context.Context, e orderEvent) error {
		return bus.RetryAfter(errDown, time.Duration(e.Attempt)*time.Minute)
	}, bus.MaxDeliver(4), bus.Backoff(2*time.Minute)))
	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	if k.Wait(); !slices.Equal(k.Backoffs(), []time.Duration{2 * time.Minute, 2 * time.Minute, 3 * time.Minute}) {
		t.Errorf("waited %v", k.Backoffs())
	}
}

func TestInvalidPartsAreDeadLetters(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(failing))
	typed := provider.Header{Name: "ce-type", Value: "order.created"}
	k.DeliverBytes("orders.eu", []byte(`{"total":-1}`), typed, storedHeaders[0])
	k.DeliverBytes("orders.eu", []byte(`{}`), typed)
	k.DeliverBytes("orders.eu", []byte(`{}`), typed, storedHeaders[0], provider.Header{Name: "ce-dataversion", Value: "two"})
	var got []string
	for _, l := range bustest.DeadLetters[any](k) {
		got = append(got, fmt.Sprint(l.Reason, " ", l.Attempts, " ", l.Error))
	}
	if want := []string{
		"invalid 1 payload: /total: must be at least 0 (minimum)",
		"invalid 1 headers: /tenant: is missing (required)",
		`malformed 1 dataversion must be a whole number, not "two"`,
	}; !slices.Equal(got, want) {
		t.Errorf("letters = %q", got)
	}
}

func TestChainRunsInOrderUpToTheFirstError(t *testing.T) {
	s, calls := newShop(), new(list[string])
	k := s.kit(t)
	step := func(entity, action, name string, failures int) bus.Handler {
		return bus.OnAction(entity, action, func(ctx context.Context, e *bus.RawEvent, payload any) error {
			if _ = calls.add(ctx, name+" "+payload.(order).ID); e.Attempt <= failures {
				return errDown
			}
			return nil
		})
	}
	k.Start(bus.Subscribe(s.notify, []bus.Handler{step("order", "created", "first", 0), step("order", "paid", "never", 0), step("", "created", "second", 1)}, step("order", "", "third", 0)))
	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	if k.Wait(); !slices.Equal(calls.all(), []string{"first o1", "second o1", "first o1", "second o1", "third o1"}) {
		t.Errorf("calls = %q", calls.all())
	}
}

func TestWhereAndFilterSelect(t *testing.T) {
	s, inUS, large := newShop(), new(list[orderEvent]), new(list[orderEvent])
	k := s.kit(t)
	k.Start(s.onCreated(inUS.add, bus.Where("region", "us")),
		s.onCreated(large.add, bus.Group("large"), bus.Filter(func(e *bus.RawEvent) bool { return e.EntityID == "large" })))
	ok(s.create(t.Context(), k.Bus, order{ID: "large"}))(t)
	ok(generated.Publish(t.Context(), k.Bus, s.orders, s.created, &region{"us"}, &tenant{Tenant: "a"}, &order{ID: "us"}))(t)
	if k.Wait(); inUS.only(t).Payload.ID != "us" || large.only(t).Payload.ID != "large" {
		t.Errorf("got %v and %v", inUS.all(), large.all())
	}
}

func TestBadSubscriptionStartsNothing(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	for want, sub := range map[string]bus.Subscription{
		"cannot be negative":   s.onCreated(nil, bus.MaxDeliver(-1)),
		"no parameter country": s.onCreated(nil, bus.Where("country", "fr")),
		"would change":         s.onCreated(nil, bus.Where("region", "*")),
		"it has no group":      s.onCreated(nil, bus.Group("")),
		"needs a name":         s.onCreated(nil, generated.Mirror("")...),
		"with other settings":  s.onCreated(nil, bus.Group("good"), bus.MaxDeliver(2)),
		"is down":              core.Refuse("mine", errDown),
	} {
		_, err := k.Bus.Subscribe(t.Context(), s.onCreated(nil, bus.Group("good")), sub)
		wantError(t, err, want)
	}
	if n := k.Bus.Metrics().Total().Counts[metrics.Subscribes]; n != 0 {
		t.Errorf("%d started", n)
	}
}

func TestOneGroupCannotSkipItsOwnEvents(t *testing.T) {
	s, orders, payments := newShop(), new(list[orderEvent]), new(list[paymentEvent])
	k := s.kit(t)
	onPaid := bus.Subscribe(s.notify, []bus.Handler{bus.On(s.orders, s.paid, payments.add)})
	running := k.Start(s.onCreated(orders.add))
	_, err := k.Bus.Subscribe(t.Context(), onPaid)
	wantError(t, err, "each would skip the other's events")
	check(t, running.Stop(t.Context()))

	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	ok(s.pay(t.Context(), k.Bus, "o1"))(t)
	k.Start(s.onCreated(orders.add), onPaid)
	orders.only(t)
	payments.only(t)
}

func TestKeysRunInParallel(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	var all sync.WaitGroup
	all.Add(8)
	k.Start(s.onCreated(func(context.Context, orderEvent) error {
		all.Done()
		all.Wait()
		return nil
	}))
	for i := range 8 {
		ok(s.create(t.Context(), k.Bus, order{ID: fmt.Sprint(i)}))(t)
	}
	if k.Wait(); k.Bus.Metrics().Total().Counts[metrics.Handled] != 8 {
		t.Errorf("counts = %v", k.Bus.Metrics().Total().Counts)
	}
}

func TestTakeOverHoldsTheEventAndItsKey(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	type held struct {
		orderEvent
		done func(error)
	}
	events := make(chan held, 4)
	k.Start(s.onCreated(func(ctx context.Context, e orderEvent) error {
		events <- held{e, bus.TakeOver(ctx)}
		return nil
	}))
	ok(s.create(t.Context(), k.Bus, order{"o1", 1}))(t)
	ok(s.create(t.Context(), k.Bus, order{"o1", 2}))(t)
	for _, step := range []struct {
		total, attempt int
		result         error
	}{{1, 1, errDown}, {1, 2, nil}, {2, 1, bus.Permanent(errDown)}} {
		e := <-events
		if lag := only(t, ok(k.Bus.Stats(t.Context()))(t).Groups).Lag; e.Payload.Total != step.total || e.Attempt != step.attempt || lag != uint64(3-step.total) {
			t.Fatalf("got %+v with a lag of %d, want %+v", e.orderEvent, lag, step)
		}
		e.done(step.result)
		e.done(errDown) // a second call changes nothing
	}
	if l := only(t, bustest.DeadLetters[order](k)); l.Payload.Total != 2 || l.Reason != provider.ReasonPermanent {
		t.Errorf("letter = %+v", l)
	}
}

func TestRunDrainsAndLendsItsValues(t *testing.T) {
	type key struct{}
	s, broker := newShop(), memory.NewBroker(memory.Limits{})
	b := newBus(t, broker.Connect())
	ok(s.create(t.Context(), b, order{ID: "o1"}))(t)
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "lent"))
	defer cancel()
	check(t, b.Run(ctx, s.onCreated(func(ctx context.Context, _ orderEvent) error {
		cancel()
		eventually(t, "closing", func() bool { return b.Health(ctx) != nil })
		_, err := s.pay(ctx, b, ctx.Value(key{}).(string))
		return errors.Join(err, ctx.Err())
	})))
	var paid []string
	for e, err := range generated.History(t.Context(), newBus(t, broker.Connect()), []bus.Handler{generated.Case[*paymentEvent](s.orders, s.paid)}) {
		check(t, err)
		paid = append(paid, e.(paymentEvent).Payload.ID)
	}
	if only(t, paid) != "lent" {
		t.Errorf("paid = %q", paid)
	}
}

func TestConsumerDropsRepeatsWhereTheBrokerDoesNot(t *testing.T) {
	s, got := newShop(), new(list[orderEvent])
	b := newBus(t, bare(provider.Capabilities{Headers: true, AttributePrefix: "ce-"}))
	ok(b.Subscribe(t.Context(), s.onCreated(got.add)))(t)
	for i, id := range []string{"a", "a", "b"} {
		ok(s.create(t.Context(), b, order{"o1", i}, bus.WithID(id), bus.WithDedupID(fmt.Sprint(i))))(t)
	}
	eventually(t, "two handled", func() bool { return len(got.all()) >= 2 })
	if all := got.all(); all[0].ID != "a" || all[1].ID != "b" {
		t.Errorf("got %+v", all)
	}
}

func TestABatchHoldsNoRepeat(t *testing.T) {
	s := newShop()
	got := new(list[string])
	b := newBus(t, bare(provider.Capabilities{Headers: true, AttributePrefix: "ce-"}))
	handle := func(ctx context.Context, events []orderEvent) error {
		var ids []string
		for _, e := range events {
			ids = append(ids, e.ID)
		}
		return got.add(ctx, fmt.Sprint(ids))
	}
	gather := []bus.Handler{generated.Gather[*orderEvent](s.orders, s.created)}
	ok(b.Subscribe(t.Context(), generated.SubscribeBatch(s.notify, gather, handle, bus.BatchSize(3), bus.BatchWait(time.Minute))))(t)
	for i, id := range []string{"a", "a", "b"} {
		ok(s.create(t.Context(), b, order{"o1", i}, bus.WithID(id), bus.WithDedupID(fmt.Sprint(i))))(t)
	}
	eventually(t, "a batch", func() bool { return len(got.all()) > 0 })
	if first := got.all()[0]; first != "[a b]" {
		t.Errorf("got %s", first)
	}
}

// asking notes what the bus asks of its provider.
type asking struct {
	provider.Provider
	asked *provider.Subscription
}

func (a asking) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	*a.asked = s
	return a.Provider.Subscribe(ctx, s, deliver)
}

func TestCodeOverridesTheDocumentsLimits(t *testing.T) {
	s := newShop(func(s *shop) { s.notify.Delivery.MaxAckPending, s.notify.Delivery.AckWait = 100, time.Minute })
	var asked provider.Subscription
	b := newBus(t, asking{memory.New(), &asked})
	ok(b.Subscribe(t.Context(), s.onCreated(failing, bus.MaxAckPending(7), bus.AckWait(time.Hour))))(t)
	if asked.MaxPending != 7 || asked.AckWait != time.Hour {
		t.Errorf("the provider was asked for %d and %v", asked.MaxPending, asked.AckWait)
	}
}
