package triggers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/otel"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// calls notes what reaches the sinks, and in which traces.
type calls struct {
	mu     sync.Mutex
	lines  []string
	traces []trace.TraceID
}

func (c *calls) note(ctx context.Context, words ...any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines, c.traces = append(c.lines, strings.TrimSpace(fmt.Sprintln(words...))), append(c.traces, trace.SpanContextFromContext(ctx).TraceID())
	return nil
}

func (c *calls) TrackOrderCreated(ctx context.Context, e bus.Event[OrderCreated, OrderCreatedHeaders, bus.None]) error {
	return c.note(ctx, "track", e.Address, e.Payload.Total)
}

func (c *calls) TrackOrderCancelled(ctx context.Context, e bus.Event[OrderCancelled, bus.None, bus.None]) error {
	return c.note(ctx, "track", e.Address, e.Payload.Reason)
}

func (c *calls) Archive(ctx context.Context, e *broker.Event) error {
	if e.DeadLetter != nil { // it is outside any attempt's span, and has the trace in its envelope
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": e.TraceParent})
	}
	tenant, _ := e.Headers.Get("tenant")
	return c.note(ctx, "archive", e.Address, e.Sealed, tenant)
}

func (c *calls) Book(ctx context.Context, e PaymentCompletedEvent) error {
	return errors.Join(c.note(ctx, "book", e.Params.Customer, e.Payload.Card), errors.New("the ledger is down"))
}

func TestTriggers(t *testing.T) {
	c, traces := new(calls), sdk.NewTracerProvider()
	var log strings.Builder
	kit := bustest.New(t, Document, bus.WithKeys(crypto.Generate()), otel.WithTelemetry(traces, nil), bus.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	kit.Start(Triggers(SinksOf(c)))
	expect := func(want ...string) {
		t.Helper()
		kit.Wait()
		if slices.Sort(c.lines); !slices.Equal(c.lines, want) || len(want) > 0 && (!c.traces[0].IsValid() || len(slices.Compact(c.traces)) != 1) {
			t.Errorf("got %q in the traces %v, want %q in one", c.lines, c.traces, want)
		}
		c.lines, c.traces = nil, nil
	}
	orders, eu, us := bustest.Channel("orders"), bustest.Param("region", "eu"), bustest.Param("region", "us")
	order := OrderCreated{Customer: "ada", Total: 100, Lines: event.Some([]OrderCreatedLinesItem{{SKU: event.Some("x")}})}

	kit.Deliver(order, orders, eu, bustest.Header("tenant", "acme"))
	expect("archive customers.ada false acme", "archive europe.eu false acme", "track orders.eu 100")
	order.Total, order.Gift = 1001, event.Some(event.NotNull(true))
	kit.Deliver(order, orders, us, bustest.Header("tenant", "acme"), bustest.With(bus.WithActor("user", "vip-1")))
	expect("track orders.us 1001")
	kit.Deliver(OrderCancelled{Reason: "late"}, bustest.Channel("audit"))
	expect("track audit late")

	kit.Deliver(PaymentCompleted{Card: "marker-4242"}, bustest.Param("customer", "ada"))
	expect("archive customers.ada true", "book ada marker-4242")
	kit.Deliver(PaymentCompleted{Card: `"; os.Exit(1) //`}, bustest.Param("customer", "ada"))
	expect()

	kit.Deliver(Count{Left: 2})
	expect("archive stock false")
	kit.Deliver(&Scan{Grams: 9007199254740993})
	expect("archive scans false")
	kit.Deliver(Count{Left: 2, Shelf: new("bottom")})
	kit.Deliver(&Scan{Grams: 9007199254740992})
	expect()

	if text := log.String(); strings.Count(text, "trigger=gifts") != 1 || !strings.Contains(text, `\"total\":1001`) || strings.Contains(text, "marker") {
		t.Error("the log is", text)
	}
}

func TestAMissingSinkIsRefused(t *testing.T) {
	sinks := SinksOf(new(calls))
	sinks.TrackOrderCancelled = nil
	err := bus.New(memory.New()).Run(t.Context(), Triggers(sinks))
	if err == nil || !strings.Contains(err.Error(), "Sinks.TrackOrderCancelled is nil") {
		t.Error(err)
	}
}
