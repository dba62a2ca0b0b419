package golden_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/golden/cases/bindings"
	"github.com/evgen-dev/evgen/golden/cases/parameters"
	"github.com/evgen-dev/evgen/golden/cases/requests"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

func quote(_ context.Context, e requests.FareAskedEvent) (requests.FareQuoted, error) {
	return requests.FareQuoted{Cents: 400 * e.Payload.Wheels}, nil
}

func askFare(ctx context.Context, t *testing.T, b *bus.Bus) {
	reply := must(requests.NewMirror(b, "driver").RequestFareAsked(ctx, requests.FareAsked{Ticket: "t-1", Wheels: 4}))
	equal(t, "quote", []any{reply.Payload.Ticket, reply.Payload.Cents}, []any{"t-1", int64(1600)})
}

func TestRequestsOnNATS(t *testing.T) {
	ctx := deadline(t)
	b := closing(t, must(requests.Connect(ctx, requests.ServerHarbour.At(natstest.Run(t).URL()))))
	must(b.Subscribe(ctx, requests.QuoteFare(quote), requests.Book(func(_ context.Context, e requests.BookingEvent) (requests.BookAnswer, error) {
		if e.Payload > 2 {
			return requests.AnswerBookWithFull("try tomorrow"), nil
		}
		return requests.AnswerBookWithBooked(requests.BookedHeaders{Deck: 3}), nil
	})))
	askFare(ctx, t, b)

	book := requests.NewMirror(b, "driver").RequestBooking
	few, many := must(book(ctx, 1)), must(book(ctx, 9))
	equal(t, "booked", []any{few.Booked.Headers.Deck, few.Full == nil}, []any{int64(3), true})
	equal(t, "full", []any{many.Full.Payload, many.Booked == nil}, []any{requests.Full("try tomorrow"), true})
}

func TestRequestsOnWebSocket(t *testing.T) {
	ctx := deadline(t)
	application, handler, err := requests.NewWebSocketServer(ctx, websocket.Options{})
	web := httptest.NewServer(must(handler, err))
	t.Cleanup(web.Close)
	must(closing(t, application).Subscribe(ctx, requests.QuoteFare(quote)))
	askFare(ctx, t, closing(t, must(requests.Connect(ctx, requests.ServerKiosk.At("ws://"+web.Listener.Addr().String())))))
}

// The subject filter can only be vineyard.*.*.picked, which is wider than the address.
func TestAnAddressThatOnlyTheWildcardMatches(t *testing.T) {
	ctx, url := deadline(t), natstest.Run(t).URL()
	b := closing(t, must(parameters.Connect(ctx, bus.URL(url))))
	stranger := must(nats.Connect(url))
	defer stranger.Close()
	for _, subject := range []string{"vineyard.shed.east.picked", "vineyard.row7-b.east.picked"} {
		must(stranger.RequestWithContext(ctx, subject, []byte(`{"crates":3}`))) // the stream acknowledges it
	}
	got := make(feed[parameters.ProbeEvent], 2)
	must(b.Subscribe(ctx, parameters.ReceiveProbe(got.handle)))
	equal(t, "first handled", got.next(ctx, t).Params, parameters.MainParams{Row: "7", Bay: "b", Side: event.Some(parameters.SideEast)})
	equal(t, "dead letters", must(b.DeadLetters(bus.DeadLetterFilter{}).Count(ctx)), 0)
}

func TestKafkaBindings(t *testing.T) {
	ctx, cluster := deadline(t), must(kafkatest.Start(kafkatest.Options{}))
	t.Cleanup(func() { cluster.Close() })
	b := closing(t, must(bindings.Connect(ctx, bus.URL(cluster.URL()))))
	got := make(feed[bindings.FlashEvent], 2)
	must(b.Subscribe(ctx, bindings.CountFlashes(got.handle)))
	must(bindings.NewPublisher(b).Flash(ctx, "north", bindings.Reading{Lumens: 7}))
	e := got.next(ctx, t)
	equal(t, "event", []any{e.EntityID, e.Source, e.Payload.Lumens}, []any{"north", "urn:example:lighthouse", int64(7)})
	equal(t, "group", must(b.Stats(ctx)).Groups[0].Group, "counters")
}

func TestEnvelopes(t *testing.T) {
	k := bustest.New(t, bindings.Document)
	var structured, flat, bare record[bindings.LampLitEvent]
	k.Start(bindings.WatchStructured(structured.handle), bindings.WatchFlat(flat.handle), bindings.WatchBare(bare.handle))
	ctx, sent, keeper, reading := t.Context(), tap(k.Bus), bindings.NewMirror(k.Bus, "keeper"), bindings.Reading{Lumens: 7}
	member := func(i int, key string) string {
		var body map[string]json.RawMessage
		err := json.Unmarshal((*sent)[i].Body, &body)
		return string(must(body, err)[key])
	}

	receipt := must(keeper.SendLampLitToStructured(ctx, reading))
	equal(t, "structured", []string{member(0, "data"), only(t, k, &structured).ID}, []string{`{"lumens":7}`, receipt.ID})

	receipt = must(keeper.SendLampLitToFlat(ctx, reading))
	equal(t, "flat", []string{member(1, "entity_type"), only(t, k, &flat).ID}, []string{`"lamp"`, receipt.ID})

	must(keeper.SendLampLitToBare(ctx, reading))
	equal(t, "none", []any{string((*sent)[2].Body), len((*sent)[2].Headers), only(t, k, &bare).Payload}, []any{`{"lumens":7}`, 0, reading})

	must(bindings.NewPublisher(k.Bus).Inspect(ctx, bindings.InspectedHeaders{Round: event.Some[int64](2)})) //nolint:staticcheck // the case has a deprecated message
	equal(t, "closed headers", (*sent)[3].Headers, provider.Headers{{Name: "round", Value: "2"}})
}
