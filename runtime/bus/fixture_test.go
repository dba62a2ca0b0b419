package bus_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// What depends on a broker is tested in providertest, on every provider. The
// tests here are of what the bus does alike on all.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type order struct {
	ID    string `json:"id"`
	Total int    `json:"total"`
}

func (o *order) Validate() error {
	if o.Total < 0 {
		return &event.ValidationError{Pointer: "/total", Rule: "minimum", Message: "must be at least 0"}
	}
	return nil
}

type payment struct {
	ID string `json:"id"`
}

type tenant struct {
	Tenant string `json:"tenant"`
	Rank   int    `json:"rank,omitempty"`
}

func (t *tenant) Validate() error {
	if t.Tenant == "" {
		return &event.ValidationError{Pointer: "/tenant", Rule: "required", Message: "is missing"}
	}
	return nil
}

type region struct {
	Region string `json:"region"`
}

type (
	orderEvent   = bus.Event[order, tenant, region]
	paymentEvent = bus.Event[payment, bus.None, region]
)

// shop is a document as generated code would describe it.
type shop struct {
	document *bus.Document
	orders   *generated.ChannelOf[region]
	created  *generated.MessageOf[order, tenant]
	paid     *generated.MessageOf[payment, bus.None]
	notify   *bus.Operation
}

func fields[T any](list ...generated.Field) generated.Fields[T] {
	return generated.Fields[T]{Codec: bus.Define[T](bus.Def{}).Message.Payload, Fields: list}
}

func newShop(changes ...func(*shop)) *shop {
	created := bus.Define[order](bus.Def{Type: "order.created", Key: "/id", Category: "sales"}).Message
	s := &shop{
		created: &generated.MessageOf[order, tenant]{Spec: created.Spec, Payload: created.Payload, Headers: fields[tenant](generated.Field{Name: "tenant"}, generated.Field{Name: "rank", JSON: true})},
		paid:    bus.Define[payment](bus.Def{Type: "order.paid", Key: "/id"}).Message,
	}
	s.orders = &generated.ChannelOf[region]{Params: fields[region](generated.Field{Name: "region"}), Channel: bus.Channel{
		Spec:     provider.Channel{Name: "orders", Address: "orders.{region}", Params: []provider.Param{{Name: "region"}}},
		Messages: []bus.Message{s.created, s.paid},
	}}
	s.notify = &bus.Operation{Name: "notify", Channel: &s.orders.Channel, Delivery: bus.Delivery{Group: "shop.notify"}}
	for _, change := range changes {
		change(s)
	}
	s.document = generated.NewDocument("urn:shop", []*bus.Channel{&s.orders.Channel}, []*bus.Operation{s.notify})
	return s
}

func (s *shop) kit(t *testing.T, opts ...bus.Option) *bustest.Kit {
	return bustest.New(t, s.document, opts...)
}

func (s *shop) create(ctx context.Context, b *bus.Bus, o order, opts ...bus.PublishOption) (bus.Receipt, error) {
	return generated.Publish(ctx, b, s.orders, s.created, &region{"eu"}, &tenant{Tenant: "acme"}, &o, opts...)
}

func (s *shop) pay(ctx context.Context, b *bus.Bus, id string) (bus.Receipt, error) {
	return generated.Publish(ctx, b, s.orders, s.paid, &region{"eu"}, nil, &payment{id})
}

func (s *shop) onCreated(h func(context.Context, orderEvent) error, opts ...bus.SubscribeOption) bus.Subscription {
	return bus.Subscribe(s.notify, []bus.Handler{bus.On(s.orders, s.created, h)}, opts...)
}

// list is a slice that handlers may add to.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(_ context.Context, v T) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, v)
	return nil
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]T(nil), l.items...)
}

func (l *list[T]) only(t *testing.T) T {
	t.Helper()
	return only(t, l.all())
}

func only[T any](t *testing.T, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("got %d, want one: %+v", len(items), items)
	}
	return items[0]
}

// limited is the memory provider with fewer capabilities and no optional interface.
type limited struct {
	provider.Provider
	caps provider.Capabilities
}

func (l limited) Capabilities() provider.Capabilities { return l.caps }

func newBus(t *testing.T, p provider.Provider, opts ...bus.Option) *bus.Bus {
	b := bus.New(p, append([]bus.Option{bus.WithLogger(slog.New(slog.DiscardHandler))}, opts...)...)
	t.Cleanup(func() { check(t, b.Close(context.Background())) })
	return b
}

func bare(caps provider.Capabilities) provider.Provider { return limited{memory.New(), caps} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ok fails the test on the error of a call with two results: ok(f())(t).
func ok[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one with %q", err, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

var errDown = errors.New("the database is down")
