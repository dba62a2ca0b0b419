package bus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// noting returns an interceptor that notes each call, on the way in and on the way out.
func noting(name string, notes *list[string]) bus.Interceptor {
	return bus.Interceptor{
		Handle: func(next bus.HandleFunc) bus.HandleFunc {
			return func(ctx context.Context, h *bus.Handling) error {
				_ = notes.add(ctx, fmt.Sprintf("%s handles %T for %s in %s", name, h.Payload, h.Operation, h.Group))
				defer notes.add(ctx, name+" has handled") //nolint:errcheck // It cannot fail.
				return next(ctx, h)
			}
		},
		Publish: func(next bus.PublishFunc) bus.PublishFunc {
			return func(ctx context.Context, p *bus.Publishing) error {
				_ = notes.add(ctx, fmt.Sprintf("%s publishes %v to %s", name, p.Payload(), p.Address))
				return next(ctx, p)
			}
		},
		Invalid: func(ctx context.Context, _ *bus.Handling, err error) { _ = notes.add(ctx, name+" sees "+err.Error()) },
	}
}

func wantNotes(t *testing.T, notes *list[string], want ...string) {
	t.Helper()
	if got := notes.all(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInterceptorsRunInOrderAndAfterValidation(t *testing.T) {
	var notes list[string]
	s := newShop()
	k := s.kit(t, bus.WithInterceptors(noting("bus", &notes)))
	k.Start(s.onCreated(func(ctx context.Context, e orderEvent) error {
		_, err := invoiced.Publish(ctx, k.Bus, payment{e.Payload.ID})
		return err
	}, bus.Intercept(noting("own", &notes))))

	ok(s.create(t.Context(), k.Bus, order{"o1", 5}))(t)
	k.Wait()
	k.DeliverBytes("orders.eu", []byte(`{"id":"o2","total":-1}`), provider.Header{Name: "tenant", Value: "acme"}, provider.Header{Name: "ce-type", Value: "order.created"})
	wantNotes(t, &notes,
		"bus publishes {o1 5} to orders.eu",
		"bus handles bus_test.order for notify in shop.notify",
		"own handles bus_test.order for notify in shop.notify",
		"bus publishes {o1} to invoice.sent",
		"own publishes {o1} to invoice.sent",
		"own has handled",
		"bus has handled",
		"bus sees payload: /total: must be at least 0 (minimum)",
		"own sees payload: /total: must be at least 0 (minimum)")
}

var invoiced = bus.Define[payment](bus.Def{Type: "invoice.sent"})

type tenantKey struct{}

// tenancy refuses the tenant "banned", and puts any other in the context.
var tenancy = bus.Interceptor{Handle: func(next bus.HandleFunc) bus.HandleFunc {
	return func(ctx context.Context, h *bus.Handling) error {
		name := h.Event.(orderEvent).Headers.Tenant
		if name == "banned" {
			return bus.Permanent(errors.New("forbidden"))
		}
		return next(context.WithValue(ctx, tenantKey{}, name), h)
	}
}}

func TestInterceptorsSeeEachEventOfABatch(t *testing.T) {
	s := newShop()
	k := s.kit(t, bus.WithInterceptors(tenancy))
	for _, e := range [][2]string{{"a", "acme"}, {"b", "banned"}, {"b", "acme"}, {"c", "zenith"}} {
		ok(generated.Publish(t.Context(), k.Bus, s.orders, s.created, &region{"eu"}, &tenant{Tenant: e[1]}, &order{ID: e[0]}))(t)
	}
	var batches list[string]
	k.Start(generated.SubscribeBatch(s.notify, []bus.Handler{generated.Gather[*orderEvent](s.orders, s.created)}, func(ctx context.Context, events []orderEvent) error {
		var seen []string
		for i, e := range events {
			seen = append(seen, fmt.Sprint(e.Payload.ID, " of ", bus.BatchContext(ctx, i).Value(tenantKey{})))
		}
		return batches.add(ctx, fmt.Sprint(seen))
	}, bus.BatchSize(4), bus.BatchWait(time.Minute)))
	// The second event of b waits behind the dead letter of the first.
	wantNotes(t, &batches, "[a of acme c of zenith]")
	if l := only(t, bustest.DeadLetters[order](k)); l.Error != "forbidden" {
		t.Errorf("got %+v", l.DeadLetter)
	}
}

func TestOneErrorForABatchBlamesOnlyTheBadEvent(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	for _, id := range []string{"a", "bad", "c"} {
		ok(s.create(t.Context(), k.Bus, order{ID: id}))(t)
	}
	var handled list[string]
	k.Start(generated.SubscribeBatch(s.notify, []bus.Handler{generated.Gather[*orderEvent](s.orders, s.created)}, func(ctx context.Context, events []orderEvent) error {
		if slices.ContainsFunc(events, func(e orderEvent) bool { return e.Payload.ID == "bad" }) {
			return bus.Permanent(errDown)
		}
		return handled.add(ctx, events[0].Payload.ID)
	}, bus.BatchSize(3), bus.BatchWait(time.Minute)))
	if l := only(t, bustest.DeadLetters[order](k)); l.Payload.ID != "bad" || len(handled.all()) != 2 {
		t.Errorf("%+v is dead, and %v are handled", l.Payload, handled.all())
	}
}

func TestAPublishInterceptorSetsHeadersOrRefuses(t *testing.T) {
	errRefused := errors.New("refused")
	s := newShop()
	k := s.kit(t, bus.WithInterceptors(bus.Interceptor{Publish: func(next bus.PublishFunc) bus.PublishFunc {
		return func(ctx context.Context, p *bus.Publishing) error {
			switch p.Payload().(order).ID {
			case "refused":
				return errRefused
			case "dropped":
				return nil
			case "spoiled":
				p.Headers.Set("tenant", "")
			}
			p.Headers.Set("authorization", "token")
			return next(ctx, p)
		}
	}}))
	var events []bus.Outgoing[order, tenant, region]
	for i := range 600 {
		id := map[int]string{1: "refused", 300: "dropped", 599: "spoiled"}[i]
		events = append(events, bus.Outgoing[order, tenant, region]{Params: region{"eu"}, Headers: tenant{Tenant: "acme"}, Payload: order{id, i}})
	}
	outcomes, _ := generated.PublishBatch(t.Context(), k.Bus, s.orders, s.created, events)
	wantError(t, outcomes[1].Err, "refused")
	wantError(t, outcomes[300].Err, "did not send")
	wantError(t, outcomes[599].Err, "/tenant")
	sent := bustest.Published[order](k)
	if len(sent) != 597 || outcomes[598].Sequence != 597 {
		t.Fatalf("%d were sent, the last at %+v", len(sent), outcomes[598])
	}
	for _, e := range sent {
		if token, _ := e.Headers.Get("authorization"); token != "token" {
			t.Fatalf("got the headers %v", e.Headers)
		}
	}
	if _, err := s.create(t.Context(), k.Bus, order{ID: "refused"}); !errors.Is(err, errRefused) {
		t.Errorf("got %v", err)
	}
}

func TestInterceptorsCoverTriggersOnce(t *testing.T) {
	var notes list[string]
	s := newShop()
	k := s.kit(t)
	trigger := broker.Trigger{
		Name: "audit", Delivery: bus.Delivery{Group: "auditors"},
		Sink: broker.Handle(bus.On(s.orders, s.created, func(ctx context.Context, _ orderEvent) error { return notes.add(ctx, "sink") })),
	}
	k.Start(trigger.Subscription([]broker.Source{broker.Watch(&s.orders.Channel)}, bus.Intercept(noting("own", &notes))))
	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	k.Wait()
	wantNotes(t, &notes, "own handles bus_test.order for audit in auditors", "sink", "own has handled")
}

// namedTracer notes its spans.
type namedTracer struct {
	name  string
	notes *list[string]
}

func (n namedTracer) Publishing(ctx context.Context, _ bus.Span, _ *event.Envelope) func(error) {
	return func(error) { _ = n.notes.add(ctx, n.name) }
}

func (n namedTracer) Handling(ctx context.Context, _ bus.Span, _ *event.Envelope) (context.Context, func(error)) {
	return ctx, func(error) {}
}

func TestASecondTracerDoesNotReplaceTheFirst(t *testing.T) {
	var notes list[string]
	s := newShop()
	k := s.kit(t, bus.WithTracer(namedTracer{"first", &notes}), bus.WithTracer(namedTracer{"second", &notes}))
	ok(s.create(t.Context(), k.Bus, order{ID: "o1"}))(t)
	wantNotes(t, &notes, "second", "first")
}
