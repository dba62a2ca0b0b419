package bus_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func TestADeleteIsTypedOrSkipped(t *testing.T) {
	var notes list[string]
	s := newShop()
	k := s.kit(t)
	created := func(ctx context.Context, e orderEvent) error { return notes.add(ctx, "created "+e.Payload.ID) }
	deleted := func(ctx context.Context, d bus.Delete[region]) error {
		return notes.add(ctx, fmt.Sprint("deleted ", d.Key, " in ", d.Params.Region))
	}
	k.Start(s.onCreated(created, bus.OnDelete(s.orders, deleted)), s.onCreated(new(list[orderEvent]).add, bus.Group("unaware")))

	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	ok(bus.PublishDelete(t.Context(), k.Bus, s.orders, region{"eu"}, "o1"))(t)
	_, err := bus.PublishDelete(t.Context(), k.Bus, s.orders, region{"eu"}, "")
	wantError(t, err, "needs the key")
	k.Wait()
	wantNotes(t, &notes, "created o1", "deleted o1 in eu")
	if n := k.Bus.Metrics().Sum(metrics.Labels{Group: "unaware"}).Counts[metrics.Skipped]; n != 1 || len(bustest.DeadLetters[any](k)) > 0 {
		t.Errorf("%d skipped, and the letters %v", n, bustest.DeadLetters[any](k))
	}

	_, err = bus.PublishDelete(t.Context(), newBus(t, bare(provider.Capabilities{System: "plain"})), s.orders, region{"eu"}, "o1")
	wantError(t, err, "a delete on plain: unsupported")
}

func TestAnUnknownTypeBlocksNothingAndCanBeSkipped(t *testing.T) {
	var strict, lenient list[orderEvent]
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(strict.add), s.onCreated(lenient.add, bus.Group("lenient"), bus.SkipUnknown()))
	k.DeliverBytes("orders.eu", []byte(`{}`), provider.Header{Name: "ce-type", Value: "order.gift-wrapped"}, provider.Header{Name: "ce-partitionkey", Value: "o1"})
	k.Deliver(order{ID: "o1"}, bustest.Param("region", "eu"), bustest.Header("tenant", "acme"))

	strict.only(t)
	lenient.only(t)
	l := only(t, bustest.DeadLetters[any](k))
	if n := k.Bus.Metrics().Sum(metrics.Labels{Group: "lenient"}).Counts[metrics.Skipped]; n != 1 || l.Group != "shop.notify" || l.Reason != provider.ReasonUnknown {
		t.Errorf("%d skipped, and the letter %+v", n, l.DeadLetter)
	}
}

func TestAnErrorFromExamineIsAFailure(t *testing.T) {
	for _, other := range []provider.Message{{Address: "elsewhere"}, {Address: "orders.eu", Body: []byte("{")}} {
		s := newShop()
		k := s.kit(t)
		k.Start(s.onCreated(func(context.Context, orderEvent) error {
			_, err := k.Bus.Examine(&s.orders.Channel, &other)
			return fmt.Errorf("examine: %w", err)
		}))
		ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
		if l := only(t, bustest.DeadLetters[order](k)); l.Reason != provider.ReasonExhausted {
			t.Errorf("got %+v", l.DeadLetter)
		}
	}
}

func TestARepeatedRequestIsAnsweredAgain(t *testing.T) {
	for _, transient := range []bool{true, false} {
		var notes list[string]
		s := newShop(func(s *shop) { s.orders.Spec.Transient = transient })
		replies := &generated.ChannelOf[bus.None]{Channel: bus.Channel{Spec: provider.Channel{Name: "replies", Transient: true}, Messages: []bus.Message{s.paid}}}
		generated.NewDocument("replies", []*bus.Channel{&replies.Channel}, nil)
		reply := &generated.Reply{Channel: &replies.Channel}
		responder := generated.OnRequest(s.orders, s.created, reply, func(_ context.Context, e orderEvent) (generated.Answer, error) {
			return generated.NewAnswer(s.paid, nil, &payment{e.Payload.ID}), nil
		})
		b := newBus(t, memory.New())
		ok(b.Subscribe(t.Context(), bus.Subscribe(s.notify, []bus.Handler{responder}, bus.Intercept(noting("own", &notes)))))(t)
		for range 2 {
			var answer *bus.Event[payment, bus.None, bus.None]
			into := []bus.Handler{generated.Into(replies, s.paid, &answer)}
			check(t, generated.Request(t.Context(), b, s.orders, s.created, reply, into, &region{"eu"}, &tenant{Tenant: "acme"}, &order{ID: "o1"}, bus.WithID("once")))
		}
		if got := notes.all(); len(got) < 5 || got[0] != "own handles bus_test.order for notify in shop.notify" || !strings.HasPrefix(got[1], "own publishes {o1}") {
			t.Errorf("the interceptor saw %q", got)
		}
	}
}

func TestACloudEventIsReadWhereNoHeadersTravel(t *testing.T) {
	var got list[bus.Event[order, bus.None, bus.None]]
	placed := bus.Define[order](bus.Def{Type: "order.placed"})
	p := bare(provider.Capabilities{System: "plain"})
	ok(newBus(t, p).Subscribe(t.Context(), placed.Subscribe("g", got.add)))(t)
	for _, body := range []string{
		`{"specversion":"1.0","id":"e-1","source":"till","type":"order.placed","data":{"id":"o1","total":5}}`,
		`{"id":"specversion","total":6}`,
	} {
		ok(p.Publish(t.Context(), &provider.Outgoing{Channel: &placed.Channel.Spec, DedupID: body, Message: provider.Message{Address: "order.placed", Body: []byte(body)}}))(t)
	}
	eventually(t, "both events", func() bool { return len(got.all()) == 2 })
	if e := got.all(); e[0].ID != "e-1" || e[0].Payload != (order{"o1", 5}) || e[1].Payload != (order{"specversion", 6}) {
		t.Errorf("got %+v", e)
	}
}

type cloudHeaders struct {
	ID   string `json:"ce-id"`
	Type string `json:"ce-type"`
}

func TestADeclaredAttributeHeaderAgreesWithTheEnvelope(t *testing.T) {
	placed := bus.Define[order](bus.Def{Type: "order.placed"})
	m := &generated.MessageOf[order, cloudHeaders]{
		Spec: placed.Message.Spec, Payload: placed.Message.Payload,
		Headers: fields[cloudHeaders](generated.Field{Name: "ce-id"}, generated.Field{Name: "ce-type"}),
	}
	placed.Channel.Messages = []bus.Message{m}
	k := bustest.New(t, placed.Channel.Document())
	var got list[bus.Event[order, cloudHeaders, bus.None]]
	k.Start(bus.Subscribe(&bus.Operation{Channel: &placed.Channel.Channel}, []bus.Handler{bus.On(placed.Channel, m, got.add)}, bus.Group("g")))
	publish := func(h cloudHeaders, opts ...bus.PublishOption) (bus.Receipt, error) {
		return generated.Publish(t.Context(), k.Bus, placed.Channel, m, nil, &h, &order{}, opts...)
	}

	filled := ok(publish(cloudHeaders{}))(t)
	given := ok(publish(cloudHeaders{ID: "mine", Type: "com.example.order"}))(t)
	repeated := ok(publish(cloudHeaders{ID: "mine"}))(t)
	_, err := publish(cloudHeaders{ID: "mine"}, bus.WithID("another"))
	wantError(t, err, "header ce-id: differs")
	k.Wait()
	events := got.all()
	if len(events) != 2 || events[0].Headers != (cloudHeaders{filled.ID, "order.placed"}) || events[0].ID != filled.ID ||
		given.ID != "mine" || events[1].ID != "mine" || !repeated.Duplicate {
		t.Errorf("got %+v", events)
	}
}
