package webhooks_test

import (
	"context"
	"testing"
	"time"

	parcels "github.com/evgen-dev/evgen/golden/cases/webhooks"
	"github.com/evgen-dev/evgen/runtime/bus"
)

func atTracking(group string, h bus.Handler, opts ...bus.SubscribeOption) bus.Subscription {
	operation := &bus.Operation{Name: group, Channel: &parcels.ChannelTracking.Channel, Delivery: bus.Delivery{Group: group}}
	return bus.Subscribe(operation, []bus.Handler{h}, opts...)
}

func TestAMessageThatNoSubscriptionTakesIsNoSuccess(t *testing.T) {
	events := make(tracker, 2)
	s := serve(t, keyed, atTracking("shipping", bus.On(parcels.ChannelTracking, parcels.MessageShipped, events.OnShipped)))
	deliver := func() string { return s.send("POST", "/tracking", `{"id":"1"}`, "Ce-Type", "delivered", "Ce-Id", "a") }
	s.wantAnswer(deliver(), "503")

	must(s.bus.Subscribe(s.ctx, atTracking("delivery", bus.On(parcels.ChannelTracking, parcels.MessageDelivered, events.OnDelivered))))
	s.wantAnswer(deliver(), "204")
	s.wantAnswer(deliver(), "204")
	if len(events) != 1 {
		t.Errorf("%d events were handled", len(events))
	}
}

func TestAbandonedWebhooksKeepTheirRoomWhileTheBusHoldsThem(t *testing.T) {
	options := keyed
	options.Timeout = time.Second
	handle := func(context.Context, parcels.ShippedEvent) error { return nil }
	s := serve(t, options, atTracking("shipping", bus.On(parcels.ChannelTracking, parcels.MessageShipped, handle), bus.MaxAckPending(1)))
	ship := func() string { return s.send("POST", "/tracking", `{"id":"1"}`, "Ce-Type", "shipped") }
	must(0, s.bus.Pause("shipping"))
	s.wantAnswer(ship(), "503")
	const full = "503 1 "
	if got := ship(); got[:len(full)] != full {
		t.Errorf("a full subscription answered %s", got)
	}

	must(0, s.bus.Resume("shipping"))
	for ship()[:3] != "204" {
		time.Sleep(10 * time.Millisecond)
	}
}
