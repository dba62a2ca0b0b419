package broker_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type order struct {
	ID     string `json:"id"`
	Total  int    `json:"total"`
	Region string `json:"region,omitempty"`
}

type orderEvent = bus.Event[order, bus.None, bus.None]

var (
	created = bus.Define[order](bus.Def{Type: "order.created", Key: "/id", Category: "orders"}).Message
	paid    = bus.Define[order](bus.Def{Type: "order.paid", Key: "/id", Encrypt: true}).Message

	orders   = channel("orders", "orders.{region}", created, paid)
	europe   = channel("europe", "orders.eu", created)
	audit    = channel("audit", "audit", created, paid)
	regional = channel("regional", "regional.{region}", created, paid)
	_        = generated.NewDocument("shop", []*bus.Channel{orders, europe, audit, regional}, nil)
)

func channel(name, address string, messages ...bus.Message) *bus.Channel {
	c := &bus.Channel{Spec: provider.Channel{Name: name, Address: address}, Messages: messages}
	if strings.Contains(address, "{") {
		c.Spec.Params = []provider.Param{{Name: "region"}}
	}
	return c
}

// rig is a broker that is attached to a bus in memory.
type rig struct {
	*testing.T
	*broker.Broker
	bus *bus.Bus
	log *syncText
}

func newRig(t *testing.T, triggers []broker.Trigger, opts ...bus.Option) *rig {
	r := &rig{T: t, log: new(syncText), Broker: must(broker.New(t.Context(), broker.Config{Triggers: triggers}))}
	r.bus = bus.New(memory.New(), append(opts, bus.WithKeys(crypto.Generate()), bus.WithLogger(slog.New(slog.NewTextHandler(r.log, nil))))...)
	t.Cleanup(func() { check(t, r.bus.Close(context.Background())) })
	must(r.Attach(t.Context(), r.bus, "test", orders, europe, audit, regional))
	return r
}

func (r *rig) publish(m bus.Message, region string, o order, opts ...bus.PublishOption) string {
	return must(r.bus.PublishRaw(r.Context(), orders, m, map[string]string{"region": region}, nil, must(m.Encode(o)), opts...)).ID
}

// settle waits until no group has anything left to do. It looks twice, since an event can move on between two groups' counts.
func (r *rig) settle() {
	quiet := 0
	eventually(r.T, "the groups to finish", func() bool {
		quiet++
		for _, g := range must(r.bus.Stats(r.Context())).Groups {
			if g.Lag > 0 {
				quiet = 0
			}
		}
		return quiet > 2
	})
}

func (r *rig) letters() []*bus.DeadLetter {
	r.settle()
	return must(r.bus.DeadLetters(bus.DeadLetterFilter{}).List(r.Context()))
}

// recorder is a sink that keeps what it gets.
type recorder struct {
	mu     sync.Mutex
	events []*broker.Event
}

func (r *recorder) Deliver(_ context.Context, e *broker.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
	return nil
}

func (r *recorder) all() []*broker.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events
}

func (r *recorder) wait(t *testing.T, n int) []*broker.Event {
	t.Helper()
	eventually(t, "events", func() bool { return len(r.all()) >= n })
	return r.all()
}

type syncText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *syncText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *syncText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

var (
	discard = broker.SinkFunc(func(context.Context, *broker.Event) error { return nil })
	quickly = bus.Delivery{MaxDeliver: 3, Backoff: []time.Duration{time.Millisecond}}
)

func failing(err error) broker.Sink {
	return broker.SinkFunc(func(context.Context, *broker.Event) error { return err })
}

// handMade returns an event that came by no bus.
func handMade(eventType, source, address, payload string) *bus.RawEvent {
	return &bus.RawEvent{Meta: bus.Meta{Envelope: event.Envelope{ID: "e1", Type: eventType, Source: source}, Address: address}, Payload: []byte(payload)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}
