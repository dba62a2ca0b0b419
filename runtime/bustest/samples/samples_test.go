package samples_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/bustest/samples"
	"github.com/evgen-dev/evgen/runtime/crypto"
)

func TestPayloadsVaryAndRepeat(t *testing.T) {
	values := samples.Parse(t, orders.AsyncAPI)
	first := samples.Payload(values, orders.MessageOrderCreated)
	if second := samples.Payload(values, orders.MessageOrderCreated); first.Equal(second) {
		t.Error("two payloads are the same")
	}
	fromFile := samples.Load(t, "../../../examples/orders/orders.asyncapi.yaml")
	if again := samples.Payload(fromFile, orders.MessageOrderCreated); !first.Equal(again) {
		t.Errorf("another source starts with %+v, and not %+v", again, first)
	}
	values.Seed(1)
	if other := samples.Payload(values, orders.MessageOrderCreated); first.Equal(other) {
		t.Error("another seed gives the same payload")
	}
}

func TestEventsReachHandlers(t *testing.T) {
	values := samples.Parse(t, orders.AsyncAPI)
	kit := bustest.New(t, orders.Document, bus.WithKeys(crypto.Generate()))
	regions := map[orders.Region]int{}
	var tenants []string
	mirror := orders.NewMirror(kit.Bus, "test")
	kit.Start(
		mirror.OnCreateOrder(func(_ context.Context, e orders.OrderCreatedEvent) error {
			regions[e.Params.Region]++
			return nil
		}),
		mirror.OnCompletePayment(func(_ context.Context, e orders.PaymentCompletedEvent) error {
			tenants = append(tenants, e.Headers.Tenant)
			return nil
		}),
	)
	for range 20 {
		order, opts := samples.Event(values, orders.ChannelOrders, orders.MessageOrderCreated)
		kit.Deliver(order, opts...)
	}
	if len(regions) != 2 || regions[orders.RegionEU]+regions[orders.RegionUS] != 20 {
		t.Errorf("the orders came from %v", regions)
	}
	payment, opts := samples.Event(values, orders.ChannelPayments, orders.MessagePaymentCompleted)
	kit.Deliver(payment, opts...)
	kit.Deliver(payment, append(opts, bustest.Header("tenant", "mine"))...)
	if len(tenants) != 2 || tenants[0] == "" || tenants[1] != "mine" {
		t.Errorf("the tenants are %q", tenants)
	}
}

// failingTest keeps the text of a fatal failure.
type failingTest struct {
	testing.TB
	text string
}

func (f *failingTest) Fatalf(format string, args ...any) {
	f.text = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMistakesFailTheTest(t *testing.T) {
	const stale = `{"asyncapi": "3.0.0", "info": {"title": "Orders", "version": "1"},
		"components": {"messages": {"c": {"name": "order.cancelled", "payload": {"type": "string"}}}}}`
	for want, mistake := range map[string]func(testing.TB){
		"missing.yaml": func(t testing.TB) { samples.Load(t, "missing.yaml") },
		"the channel payments has no such message": func(t testing.TB) {
			samples.Event(samples.Parse(t, orders.AsyncAPI), orders.ChannelPayments, orders.MessageOrderCreated)
		},
		"the document has no such message": func(t testing.TB) { samples.Payload(samples.Parse(t, stale), orders.MessageOrderCreated) },
		"is it stale":                      func(t testing.TB) { samples.Payload(samples.Parse(t, stale), orders.MessageOrderCancelled) },
	} {
		failing := &failingTest{TB: t}
		done := make(chan struct{})
		go func() {
			defer close(done)
			mistake(failing)
		}()
		<-done
		if !strings.Contains(failing.text, want) {
			t.Errorf("got %q, want %q", failing.text, want)
		}
	}
}
