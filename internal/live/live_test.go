package live_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const (
	ordersDocument = "../../examples/orders/orders.asyncapi.yaml"
	payment        = `{"orderId":"7b0e4a52-1c1d-4f6e-9a57-0d1f6c1b2a3c","method":{"kind":"card","last4":"4242"}}`
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func next[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// tool is a session with all of its document's channels.
type tool struct {
	*live.Session
	doc      *live.Document
	channels []*live.Channel
}

func connect(t *testing.T, path, url string, keys *crypto.Keyring) tool {
	var diags diag.List
	doc := live.Load(path, spec.Options{}, &diags)
	s := must(must(doc, diags.Err()).Connect(t.Context(), live.Publishing, bus.URL(url), keys))
	t.Cleanup(func() { must(0, s.Close(t.Context())) })
	return tool{s, doc, must(doc.Channels(bus.URL(url), ""))}
}

func (tl tool) publish(t *testing.T, name, payload string, headers ...provider.Header) bus.Receipt {
	var diags diag.List
	m := must(tl.doc.Message(name, ""))
	c := must(tl.doc.Channels(provider.Server{}, "", must(tl.doc.ChannelOf(m, name))))[0]
	inputs := m.Read("payload", []byte(payload), live.Whole, &diags)
	return must(tl.Publish(t.Context(), c, m, must(inputs, diags.Err())[0], nil, headers))
}

func (tl tool) tail(t *testing.T) <-chan live.Event {
	return must(tl.Tail(t.Context(), live.Tail{Channels: tl.channels, Start: must(live.ParseStart("new"))})).Events
}

func TestBesideGeneratedCode(t *testing.T) {
	t.Setenv("WAREHOUSE_URL", "http://127.0.0.1:1") // its trigger matches no payment
	ctx, url, keys := t.Context(), natstest.Run(t).URL(), crypto.Generate()
	app := must(orders.Connect(ctx, orders.ServerLocal.At(url), bus.WithKeys(keys), bus.WithLogger(slog.New(slog.DiscardHandler))))
	defer app.Close(context.Background())
	payments, verdicts := make(chan orders.PaymentCompletedEvent), make(chan error)
	must(app.Subscribe(ctx, orders.Triggers(orders.Sinks{
		RecordPayment:    func(_ context.Context, e orders.PaymentCompletedEvent) error { payments <- e; return <-verdicts },
		ParkForWarehouse: func(context.Context, *bus.DeadLetter) error { return nil },
	})))
	tl := connect(t, ordersDocument, url, keys)
	tl.Reveal = true
	events := tl.tail(t)

	letters := must(tl.Letters(ctx, live.Selection{Channels: tl.channels, Groups: tl.doc.GroupsMeant("process-payments", nil)}))
	fail := func(total int) (orders.PaymentCompletedEvent, live.Census) {
		e := next(t, payments)
		verdicts <- bus.Permanent(errors.New("the ledger is closed"))
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			if census := must(letters.Census(ctx)); census.Total == total {
				return e, census
			}
		}
		panic("the trigger's dead letter is not listed")
	}

	// The same event from the tool and from the generated publisher.
	first := tl.publish(t, "payment.completed", payment, provider.Header{Name: "tenant", Value: "acme"})
	got, census := fail(1)
	if got.ID != first.ID || got.Headers.Tenant != "acme" || got.EntityID != "7b0e4a52-1c1d-4f6e-9a57-0d1f6c1b2a3c" {
		t.Errorf("the trigger got %+v", got)
	}
	second := must(orders.NewPublisher(app).CompletePayment(ctx, got.Headers, got.Payload, bus.WithSource("evgen")))
	var lines [2]string
	for i := range lines {
		e := next(t, events)
		e.ID, e.CorrelationID, e.Time, e.Sequence = "", "", time.Time{}, 0
		lines[i] = string(must(json.Marshal(e)))
	}
	if lines[0] != lines[1] || !strings.Contains(lines[0], `"status":"valid","payload":`+payment) {
		t.Errorf("the tail saw\n%s\n%s", lines[0], lines[1])
	}

	// The second event waits behind the first one's letter. Its own comes after the count, and so outlives a purge.
	if n := must(letters.Counted(census).Purge(ctx)); n != 1 {
		t.Errorf("%d letters were purged", n)
	}
	_, later := fail(1)
	if n := must(letters.Counted(census).Purge(ctx)); n != 0 {
		t.Errorf("%d letters that came after the count were purged", n)
	}
	if n := must(letters.Counted(later).Replay(ctx)); n != 1 {
		t.Errorf("%d letters were replayed", n)
	}
	if e := next(t, payments); e.ID != second.ID {
		t.Errorf("the replay brought %s, want %s", e.ID, second.ID)
	}
	verdicts <- nil
}

func TestOverWebSocket(t *testing.T) {
	path := t.TempDir() + "/chat.yaml"
	must(0, os.WriteFile(path, []byte(`
asyncapi: 3.0.0
info: {title: Chat, version: '1'}
channels:
  asks: {address: asks, messages: {ask: {payload: {type: string}}}}
  counts: {address: counts, messages: {count: {payload: {type: integer}}}}`), 0o600))

	ask, answer := bus.Define[string](bus.Def{Type: "ask"}), bus.Define[json.RawMessage](bus.Def{Type: "answer"})
	server := websocket.NewServer(websocket.Options{})
	app := bus.New(server)
	must(app.Subscribe(t.Context(), ask.Subscribe("app", func(ctx context.Context, e bus.Event[string, bus.None, bus.None]) error {
		for _, body := range []string{`true`, fmt.Sprint(len(e.Payload))} {
			must(answer.Publish(ctx, app, json.RawMessage(body), bus.WithPeer(e.Peer)))
		}
		return nil
	})))
	web := httptest.NewServer(server)
	t.Cleanup(func() { _ = app.Close(context.Background()); web.Close() })

	tl := connect(t, path, "ws://"+web.Listener.Addr().String(), nil)
	events := tl.tail(t)
	tl.publish(t, "ask", `"four"`)
	// The channels share a connection, and still each event is seen once.
	seen := map[string]bool{}
	for range 2 {
		e := next(t, events)
		seen[fmt.Sprintf("%s %s %s", e.Status, e.Type, e.Payload)] = true
	}
	if !seen["invalid  true"] || !seen["valid count 4"] {
		t.Errorf("the tail saw %v", seen)
	}
	if _, err := tl.Letters(t.Context(), live.Selection{}); err == nil || !strings.Contains(err.Error(), "keeps no dead letters") {
		t.Errorf("dead letters: %v", err)
	}
}

func TestAMessageIsFoundByChannelAndKey(t *testing.T) {
	path := t.TempDir() + "/api.yaml"
	must(0, os.WriteFile(path, []byte(`
asyncapi: 3.0.0
info: {title: t, version: "1"}
channels:
  eu: {address: eu, messages: {old: {$ref: '#/components/messages/old'}, new: {$ref: '#/components/messages/new'}}}
  us: {address: us, messages: {new: {$ref: '#/components/messages/new'}}}
components:
  messages:
    old: {name: moved, x-evgen: {version: 1}, payload: {type: string}}
    new: {name: moved, x-evgen: {version: 2}, payload: {type: integer}}
`), 0o600))
	var diags diag.List
	doc := must(live.Load(path, spec.Options{}, &diags), diags.Err())
	for name, want := range map[string]string{"eu/old": "1 eu", "eu/new": "2 eu", "us/new": "2 us", "us/moved": "2 us"} {
		m := must(doc.Message(name, ""))
		if got := fmt.Sprint(m.Info().Version, " ", must(doc.ChannelOf(m, name))); got != want {
			t.Errorf("%s is version and channel %s, want %s", name, got, want)
		}
	}
	if _, err := doc.Message("us/old", ""); err == nil {
		t.Error("found a message on a channel that does not carry it")
	}
}
