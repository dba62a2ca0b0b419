package bus_test

import (
	"context"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/metrics"
)

func TestEachCounterOnAKnownRun(t *testing.T) {
	s, ctx := newShop(func(s *shop) { s.created.Spec.Encrypt = true }), t.Context()
	k := s.kit(t, bus.WithKeys(crypto.Generate()))
	running := k.Start(s.onCreated(func(_ context.Context, e orderEvent) error {
		if n := k.Bus.Metrics().Total().Counts[metrics.InFlight]; n != 1 {
			t.Errorf("%d in flight", n)
		}
		if e.Attempt <= e.Payload.Total {
			return errDown
		}
		return nil
	}, bus.MaxDeliver(3), bus.ContinueAfterDeadLetter()))
	for _, failures := range []int{0, 1, 9} {
		ok(s.create(ctx, k.Bus, order{"o1", failures}))(t)
	}
	ok(s.pay(ctx, k.Bus, "o1"))(t)
	_, err := s.create(ctx, k.Bus, order{"o1", -1})
	wantError(t, err, "minimum")
	k.Wait()
	k.DeliverBytes("orders.eu", []byte("{"))
	check(t, running.Stop(ctx))

	type counts = [metrics.Counters]int64
	want := map[metrics.Labels]counts{
		{Channel: "orders", Message: "order.created"}:                       {metrics.Published: 3, metrics.Encryptions: 3, metrics.PublishErrors: 1, metrics.ValidationErrors: 1},
		{Channel: "orders", Message: "order.paid"}:                          {metrics.Published: 1},
		{Channel: "orders", Message: "order.created", Group: "shop.notify"}: {metrics.Handled: 2, metrics.Retried: 3, metrics.DeadLetters: 1, metrics.Decryptions: 6},
		{Channel: "orders", Message: "order.paid", Group: "shop.notify"}:    {metrics.Skipped: 1},
		{Channel: "orders", Group: "shop.notify"}:                           {metrics.Subscribes: 1, metrics.Unsubscribes: 1, metrics.DeadLetters: 1, metrics.ValidationErrors: 1},
	}
	snapshot := k.Bus.Metrics()
	if len(snapshot) != len(want) {
		t.Errorf("%d series, want %d", len(snapshot), len(want))
	}
	for _, sample := range snapshot {
		if sample.Counts != want[sample.Labels] {
			t.Errorf("%+v = %v, want %v", sample.Labels, sample.Counts, want[sample.Labels])
		}
	}
	total := snapshot.Total()
	if p, h := total.PublishLatency, total.HandlerLatency; p.Count != 4 || h.Count != 6 || p.Average() > p.Max || h.Average() > h.Max {
		t.Errorf("latencies = %+v and %+v", p, h)
	}
}
