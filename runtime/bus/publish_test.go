package bus_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func TestEventArrivesTyped(t *testing.T) {
	s, got := newShop(), new(list[orderEvent])
	k := s.kit(t)
	k.Start(s.onCreated(got.add))
	at := time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC)
	r := ok(generated.Publish(t.Context(), k.Bus, s.orders, s.created, &region{"us"}, &tenant{"acme", 3}, &order{"o1", 5},
		bus.WithActor("user", "u1"), bus.WithSummary("an order"), bus.WithTime(at)))(t)
	k.Wait()
	want := orderEvent{Payload: order{"o1", 5}, Headers: tenant{"acme", 3}, Params: region{"us"}, Meta: bus.Meta{
		Address: "orders.us", Position: r.Position, Attempt: 1, Envelope: event.Envelope{
			ID: r.ID, Type: "order.created", Source: "urn:shop", Time: at, CorrelationID: r.ID,
			EntityType: "order", EntityID: "o1", Action: "created", Actor: event.Actor{Type: "user", ID: "u1"},
			Category: "sales", Summary: "an order",
		},
	}}
	if e := got.only(t); e != want {
		t.Errorf("got  %+v\nwant %+v", e, want)
	}
}

// wire returns the message that a publish sends.
func wire(t *testing.T, s *shop, b *bus.Bus) provider.Message {
	var sent provider.Message
	defer b.Tap(func(_ context.Context, e *bus.RawEvent) { sent = *e.Wire })()
	ok(s.create(t.Context(), b, order{"o1", 5}, bus.WithID("e1"), bus.WithTime(time.Unix(0, 0).UTC())))(t)
	return sent
}

// These headers are format 1 of a stored event. They may be added to, and never changed.
var storedHeaders = provider.Headers{
	{Name: "tenant", Value: "acme"},
	{Name: "ce-specversion", Value: "1.0"},
	{Name: "ce-id", Value: "e1"},
	{Name: "ce-type", Value: "order.created"},
	{Name: "ce-source", Value: "urn:shop"},
	{Name: "ce-time", Value: "1970-01-01T00:00:00Z"},
	{Name: "ce-correlationid", Value: "e1"},
	{Name: "ce-partitionkey", Value: "o1"},
	{Name: "ce-category", Value: "sales"},
}

const storedBody = `{"id":"o1","total":5}`

func TestBodyIsThePayloadAtTheDocumentsAddress(t *testing.T) {
	m := wire(t, newShop(), newBus(t, memory.New()))
	if string(m.Body) != storedBody || m.Address != "orders.eu" || m.Key != "o1" || m.ContentType != "application/json" || !slices.Equal(m.Headers, storedHeaders) {
		t.Errorf("sent %+v", m)
	}
}

func TestStoredEventOpens(t *testing.T) {
	s, got := newShop(), new(list[orderEvent])
	k := s.kit(t)
	k.Start(s.onCreated(got.add))
	k.DeliverBytes("orders.eu", []byte(storedBody), storedHeaders...)
	if e := got.only(t); e.ID != "e1" || e.EntityID != "o1" || e.Time.Unix() != 0 || e.Payload.Total != 5 || e.Headers.Tenant != "acme" {
		t.Errorf("got %+v", e)
	}
}

func TestEnvelopeStaysOutWhereTheDocumentHasNoRoom(t *testing.T) {
	for name, change := range map[string]func(*shop){
		"closed headers": func(s *shop) { s.created.Spec.ClosedHeaders = true },
		"envelope none":  func(s *shop) { s.orders.NoEnvelope = true },
	} {
		if m := wire(t, newShop(change), newBus(t, memory.New())); !slices.Equal(m.Headers, storedHeaders[:1]) || m.ContentType != "" {
			t.Errorf("%s: sent %+v", name, m)
		}
	}
}

func TestPublishRefusesWhatIsInvalid(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	for want, e := range map[string]bus.Outgoing[order, tenant, region]{
		"payload: /total":         {Params: region{"eu"}, Headers: tenant{Tenant: "a"}, Payload: order{Total: -1}},
		"headers: /tenant":        {Params: region{"eu"}},
		"region: the value is":    {Headers: tenant{Tenant: "a"}},
		"'.' would change":        {Params: region{"eu.x"}, Headers: tenant{Tenant: "a"}},
		"'>' would change":        {Params: region{">"}, Headers: tenant{Tenant: "a"}},
		`'\r' would change the s`: {Params: region{"eu\r\nPUB"}, Headers: tenant{Tenant: "a"}},
	} {
		_, err := generated.Publish(t.Context(), k.Bus, s.orders, s.created, &e.Params, &e.Headers, &e.Payload)
		wantError(t, err, want)
	}
	_, err := k.Bus.PublishRaw(t.Context(), &s.orders.Channel, s.created, map[string]string{"region": "eu"}, storedHeaders[:1], []byte(`{"total":-1}`))
	if v, found := errors.AsType[*event.ValidationError](err); !found || v.Pointer != "/total" {
		t.Errorf("PublishRaw = %v", err)
	}
	if sent := bustest.Published[any](k); len(sent) > 0 {
		t.Errorf("sent %v", sent)
	}
}

func TestHandlersEventsInheritCorrelation(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(func(ctx context.Context, e orderEvent) error {
		_, err := s.pay(ctx, k.Bus, e.Payload.ID)
		return err
	}))
	cause := ok(s.create(t.Context(), k.Bus, order{ID: "o1"}, bus.WithCorrelationID("checkout-7")))(t)
	if e := only(t, bustest.Published[payment](k)); e.CorrelationID != "checkout-7" || e.CausationID != cause.ID || e.ID == cause.ID {
		t.Errorf("got %+v after %s", e.Envelope, cause.ID)
	}
}

func TestBatchReportsEachOutcome(t *testing.T) {
	s, got := newShop(), new(list[orderEvent])
	k := s.kit(t)
	k.Start(s.onCreated(got.add))
	const size, bad = 5000, 4500 // more than one chunk
	events := make([]bus.Outgoing[order, tenant, region], size)
	for i := range events {
		events[i] = bus.Outgoing[order, tenant, region]{Params: region{"eu"}, Headers: tenant{Tenant: "a"}, Payload: order{"o1", i}, Options: []bus.PublishOption{bus.WithID(strconv.Itoa(i))}}
	}
	events[bad].Payload.Total = -1
	outcomes, err := generated.PublishBatch(t.Context(), k.Bus, s.orders, s.created, events)
	wantError(t, err, "1 of 5000 events failed, first at index 4500")
	for i, o := range outcomes {
		if o.ID != strconv.Itoa(i) || (o.Err != nil) != (i == bad) || (o.Sequence == 0) != (i == bad) {
			t.Fatalf("outcome %d = %+v", i, o)
		}
	}
	k.Wait()
	if all := got.all(); len(all) != size-1 || !slices.IsSortedFunc(all, func(a, b orderEvent) int { return a.Payload.Total - b.Payload.Total }) {
		t.Errorf("%d events, or out of order", len(all))
	}
	_, err = generated.PublishBatch(t.Context(), k.Bus, s.orders, s.created, events, bus.WithID("same"))
	wantError(t, err, "every event of the batch a repeat")
}

type stalled struct{ provider.Provider }

func (stalled) Publish(ctx context.Context, _ *provider.Outgoing) (provider.Position, error) {
	<-ctx.Done()
	return provider.Position{}, ctx.Err()
}

func TestPublishHasADeadline(t *testing.T) {
	s := newShop()
	byBus := newBus(t, stalled{memory.New()}, bus.WithPublishTimeout(time.Millisecond))
	if r, err := s.create(t.Context(), byBus, order{}); !errors.Is(err, context.DeadlineExceeded) || r.ID == "" {
		t.Errorf("got %+v, %v", r, err)
	}
	byCall := newBus(t, stalled{memory.New()}, bus.WithPublishTimeout(time.Hour))
	if _, err := s.create(t.Context(), byCall, order{}, bus.WithTimeout(time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestMissingGuaranteeIsAnError(t *testing.T) {
	s, ctx := newShop(), t.Context()
	b := newBus(t, bare(provider.Capabilities{System: "pigeon"}))
	_, withHeaders := s.create(ctx, b, order{})
	_, expecting := generated.Publish(ctx, b, s.orders, s.paid, &region{"eu"}, nil, &payment{}, bus.WithExpectedSequence(1))
	_, deduping := generated.Publish(ctx, b, s.orders, s.paid, &region{"eu"}, nil, &payment{}, bus.WithID("x"))
	_, starting := b.Subscribe(ctx, s.onCreated(nil, bus.DeliverLast()))
	_, measuring := b.Stats(ctx)
	var reading error
	for _, err := range generated.History(ctx, b, []bus.Handler{generated.Case[*paymentEvent](s.orders, s.paid)}) {
		reading = err
	}
	for i, err := range []error{withHeaders, expecting, deduping, starting, measuring, reading} {
		if !errors.Is(err, bus.ErrUnsupported) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestAddressGivenAtRunTime(t *testing.T) {
	s, got := newShop(func(s *shop) {
		s.orders.Spec, s.orders.Params = provider.Channel{Name: "orders"}, generated.Fields[region]{}
	}), new(list[orderEvent])
	k := s.kit(t)
	_, err := s.create(t.Context(), k.Bus, order{})
	wantError(t, err, "has no address in the document")
	_, err = s.create(t.Context(), k.Bus, order{}, bus.WithAddress("a.*"))
	wantError(t, err, "cannot hold '*'")
	k.Start(s.onCreated(got.add, bus.At("here")))
	ok(s.create(t.Context(), k.Bus, order{ID: "other"}, bus.WithAddress("there")))(t)
	ok(s.create(t.Context(), k.Bus, order{ID: "mine"}, bus.WithAddress("here")))(t)
	if k.Wait(); got.only(t).Payload.ID != "mine" {
		t.Errorf("got %+v", got.all())
	}
}

func TestClosedBusRefuses(t *testing.T) {
	s, b := newShop(), newBus(t, memory.New())
	check(t, b.Health(t.Context()))
	check(t, b.Close(t.Context()))
	_, publishing := s.create(t.Context(), b, order{})
	_, subscribing := b.Subscribe(t.Context(), s.onCreated(nil))
	for i, err := range []error{publishing, subscribing, b.Health(t.Context())} {
		if !errors.Is(err, bus.ErrClosed) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}
