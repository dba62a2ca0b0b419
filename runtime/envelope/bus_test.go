package envelope_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type order struct {
	ID   string `json:"id"`
	Note string `json:"note,omitempty"`
}

func Example() {
	ctx, b := context.Background(), bus.New(memory.New())
	defer b.Close(ctx)
	b.Tap(func(_ context.Context, e *bus.RawEvent) { fmt.Printf("%s\n", e.Wire.Body) })

	// Generated code sets the wrapper from the document's `envelope`.
	for _, wrapper := range []bus.Wrapper{envelope.Flat, envelope.Structured} {
		created := bus.Define[order](bus.Def{Type: "order.created", Key: "/id", Wrapper: wrapper})
		if _, err := created.Publish(ctx, b, order{ID: "o-1"}, bus.WithID("e-1"), bus.WithDedupID(fmt.Sprintf("%T", wrapper)), bus.WithTime(noon)); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// {"id":"e-1","correlation_id":"e-1","timestamp":"2026-03-04T05:06:07.080Z","entity_type":"order","entity_id":"o-1","action":"created","actor_type":"","actor_id":"","payload":"{\"id\":\"o-1\"}"}
	// {"specversion":"1.0","id":"e-1","type":"order.created","source":"evgen","time":"2026-03-04T05:06:07.08Z","correlationid":"e-1","partitionkey":"o-1","datacontenttype":"application/json","data":{"id":"o-1"}}
}

// orders is a channel of two messages with one shape, which only the envelope tells apart.
type orders struct {
	*testing.T
	bus      *bus.Bus
	provider *memory.Provider
	channel  *bus.Channel
	outcomes chan string
}

func newOrders(t *testing.T, wrapper bus.Wrapper, encrypt bool) *orders {
	o := &orders{T: t, provider: memory.New(), outcomes: make(chan string, 8)}
	o.channel = &bus.Channel{Spec: provider.Channel{Name: "orders", Address: "orders"}, Wrapper: wrapper}
	for _, name := range []string{"order.created", "order.cancelled"} {
		o.channel.Messages = append(o.channel.Messages, bus.Define[order](bus.Def{Type: name, Key: "/id", Encrypt: encrypt}).Message)
	}
	generated.NewDocument("shop", []*bus.Channel{o.channel}, nil)
	o.bus = bus.New(o.provider, bus.WithKeys(crypto.Generate()), bus.WithLogger(slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { o.ok(nil, o.bus.Close(context.Background())) })
	handler := bus.OnAction("", "", func(_ context.Context, e *bus.RawEvent, payload any) error {
		o.outcomes <- fmt.Sprintf("%s %v entity=%s key=%s actor=%v source=%s plain=%v",
			e.Type, payload, e.EntityID, e.Wire.Key, e.Actor, e.Source, strings.Contains(string(e.Wire.Body), "MARKER"))
		return nil
	})
	o.ok(o.bus.Subscribe(t.Context(), bus.Subscribe(&bus.Operation{Channel: o.channel}, []bus.Handler{handler}, bus.Group("g"),
		bus.DeadLettersTo(bus.DeadLetterFunc(func(_ context.Context, l *bus.DeadLetter) error {
			o.outcomes <- string(l.Reason)
			return nil
		})))))
	return o
}

func (o *orders) ok(_ any, err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *orders) expect(want string) {
	o.Helper()
	select {
	case got := <-o.outcomes:
		if got != want {
			o.Errorf("got %s, want %s", got, want)
		}
	case <-time.After(time.Minute):
		o.Fatalf("no %s", want)
	}
}

func TestEachEnvelopeCarriesTheEventEncryptedOrNot(t *testing.T) {
	for _, wrapper := range []bus.Wrapper{envelope.Flat, envelope.Structured} {
		for _, encrypt := range []bool{false, true} {
			o := newOrders(t, wrapper, encrypt)
			for _, m := range o.channel.Messages {
				o.ok(o.bus.PublishRaw(t.Context(), o.channel, m, nil, nil, []byte(`{"id":"o-1","note":"MARKER"}`), bus.WithActor("user", "ada")))
				o.expect(fmt.Sprint(m.Name(), " {o-1 MARKER} entity=o-1 key=o-1 actor={user ada} source=shop plain=", !encrypt))
			}
		}
	}
}

func TestAPayloadThatIsItselfACloudEventStaysWhole(t *testing.T) {
	const body = `{"specversion":"1.0","id":"e-1","type":"order.created","data":{"id":"o-1"}}`
	for keys, id := range map[string]string{"id": "o-1", "specversion id data": "e-1"} {
		o := newOrders(t, nil, false)
		o.channel.Messages[0].Info().Keys = strings.Fields(keys)
		o.ok(o.provider.Publish(t.Context(), &provider.Outgoing{Channel: &o.channel.Spec, DedupID: "1", Message: provider.Message{
			Address: "orders", ContentType: "Application/CloudEvents+json", Headers: provider.Headers{{Name: "ce-type", Value: "order.created"}}, Body: []byte(body),
		}}))
		o.expect("order.created {" + id + " } entity=" + id + " key= actor={ } source= plain=false")
	}
}

func TestFlatEventsWithNoHeadersGoByEntityTypeAndAction(t *testing.T) {
	o := newOrders(t, envelope.Flat, false)
	for body, want := range map[string]string{
		`{"entity_type":"order","action":"cancelled","entity_id":"k","payload":"{\"id\":\"a\"}"}`: "order.cancelled {a } entity=k key= actor={ } source= plain=false",
		`{"entity_type":"order","action":"created","payload":{"id":"b"}}`:                         "order.created {b } entity=b key= actor={ } source= plain=false",
		`{"entity_type":"invoice","action":"created","payload":{"id":"c"}}`:                       "unknown",
		`{"entity_type":"order","action":"created","payload":"{"}`:                                "malformed",
		`{"payload":{"id":"d"}}`: "ambiguous",
		`{"id":"e"}`:             "malformed",
	} {
		o.ok(o.provider.Publish(t.Context(), &provider.Outgoing{Channel: &o.channel.Spec, DedupID: body, Message: provider.Message{Address: "orders", Body: []byte(body)}}))
		o.expect(want)
	}
}
