package interop

import (
	"context"
	"net/http"
	"strings"
	"testing"

	gorilla "github.com/gorilla/websocket"

	"github.com/evgen-dev/evgen/golden/interop/testdata/plant"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

var keys = bus.WithKeys(crypto.Generate())

func TestMosquittoClients(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			url := mqtttest.Run(t).URL()
			b := connect(t, plant.Connect, plant.ServerMosquitto, url+"?version="+version, keys)

			// Connect has made the group's session, so these wait for the handler.
			mosquitto(t, "pub", url, "-q", "1", "-t", "plant/7/reading", "-m", `{"celsius":-300}`)
			mosquitto(t, "pub", url, "-q", "1", "-t", "plant/7/reading", "-m", `{"celsius":21}`)
			readings := newInbox[plant.ReadingEvent]()
			start(t, b, plant.RecordReading(readings.handle))
			e := readings.next(t)
			equal(t, e.Params.Line, "7")
			equal(t, e.Payload.Celsius, 21)
			equal(t, awaitLetter(t, b).Reason, provider.ReasonInvalid)

			receipt := sent(t)(plant.NewPublisher(b).SetSpeed(t.Context(), plant.SpeedParams{Line: "7"}, plant.Speed{Rpm: 900}))
			late := mosquitto(t, "sub", url, "-V", "5", "-q", "2", "-t", "plant/+/speed", "-C", "1", "-F", "%t qos=%q retain=%r %p|%P")
			message, properties, _ := strings.Cut(late, "|")
			equal(t, message, `plant/7/speed qos=2 retain=1 {"rpm":900}`)
			equal(t, strings.Contains(properties, "id:"+receipt.ID), version == "5")
		})
	}
}

func TestAMQPTools(t *testing.T) {
	t.Parallel()
	b := connect(t, plant.Connect, plant.ServerRabbit, rabbit(t), keys)

	// Connect has made the exchange and the group's queue, so these wait for the handler.
	amqpTool(t, "publish", "-e", "plant", "-r", "batch.7", "-b", "not JSON")
	amqpTool(t, "publish", "-e", "plant", "-r", "batch.7", "-t", "me", "-b", `{"celsius":21}`)
	batches := newInbox[plant.BatchesReadingEvent]()
	start(t, b, plant.RecordBatch(batches.handle))
	e := batches.next(t)
	equal(t, e.Params.Line, "7")
	equal(t, e.Payload.Celsius, 21)
	equal(t, e.ReplyTo, "me")
	equal(t, awaitLetter(t, b).Reason, provider.ReasonMalformed)

	sent(t)(plant.NewPublisher(b).QueueJob(t.Context(), plant.Speed{Rpm: 900}))
	equal(t, amqpTool(t, "get", "-q", "plant-jobs"), `{"rpm":900}`)
}

func plantServer(t *testing.T, settings websocket.Options) (*bus.Bus, string) {
	b, server, err := plant.NewWebSocketServer(t.Context(), settings, keys)
	check(t, err)
	return b, serve(t, b, server)
}

func TestAnotherWebSocketClient(t *testing.T) {
	t.Parallel()
	b, url := plantServer(t, websocket.Options{})
	start(t, b, plant.Adjust(func(ctx context.Context, e plant.JobsSpeedEvent) error {
		_, err := plant.NewPublisher(b).Show(ctx, plant.Reading{Celsius: e.Payload.Rpm / 10}, bus.WithPeer(e.Peer))
		return err
	}))
	site := http.Header{"X-Site": {"south"}}
	for query, header := range map[string]http.Header{"": site, "?shift=noon": site, "?shift=day": nil} {
		if _, response, err := new(gorilla.Dialer).Dial(url+"/panel"+query, header); err == nil || response.StatusCode != http.StatusBadRequest {
			t.Errorf("query %q with headers %v breaks the binding: got %v", query, header, err)
		}
	}
	first, second := dialSocket(t, url+"/panel?shift=day", site), dialSocket(t, url+"/panel?shift=night", site)
	first.say(`{"rpm":900}`)
	first.expect(`{"celsius":90}`)
	second.say(`{"rpm":100}`)
	second.expect(`{"celsius":10}`)
	sent(t)(plant.NewPublisher(b).Show(t.Context(), plant.Reading{Celsius: 1}))
	first.expect(`{"celsius":1}`)
	second.expect(`{"celsius":1}`)
}

func TestHandshakeFromTheBinding(t *testing.T) {
	t.Parallel()
	peers := newInbox[websocket.Peer]()
	b, url := plantServer(t, websocket.Options{OnConnect: func(_ context.Context, p websocket.Peer) { peers <- p }})
	start(t, b, plant.Adjust(newInbox[plant.JobsSpeedEvent]().handle))
	client := connect(t, plant.Connect, plant.ServerWeb, url, keys, bus.WithHandshakeQuery("shift", "night"))
	sent(t)(plant.NewMirror(client, "panel").SendSpeed(t.Context(), plant.Speed{Rpm: 1}))
	request := peers.next(t).Request
	equal(t, request.URL.RequestURI(), "/panel?shift=night")
	equal(t, request.Header.Get("X-Site"), "north")
}

func TestEncryptedEnvelopeWithNoHeaders(t *testing.T) {
	exchange := func(t *testing.T, sender, receiver *bus.Bus) {
		recipes, bodies := newInbox[plant.RecipeEvent](), newInbox[string]()
		start(t, receiver, plant.NewMirror(receiver, "oven").OnSendRecipe(func(ctx context.Context, e plant.RecipeEvent) error {
			bodies <- string(bus.Received(ctx).Wire.Body)
			return recipes.handle(ctx, e)
		}))
		// A WebSocket server may learn of a peer a moment after the peer does.
		eventually(t, "the recipe", func() bool {
			sent(t)(plant.NewPublisher(sender).SendRecipe(t.Context(), plant.Recipe{Steps: "a secret"}, bus.WithID("r1"), bus.WithActor("cook", "ada")))
			return len(recipes) > 0
		})
		e, body := recipes.next(t), bodies.next(t)
		equal(t, [3]string{e.ID, e.Actor.ID, e.Payload.Steps}, [3]string{"r1", "ada", "a secret"})
		if !strings.Contains(body, `"specversion":"1.0"`) || strings.Contains(body, "secret") {
			t.Errorf("the body was %s", body)
		}
	}
	t.Run("MQTT 3.1.1", func(t *testing.T) {
		url := mqtttest.Run(t).URL() + "?version=3.1.1"
		exchange(t, connect(t, plant.Connect, plant.ServerMosquitto, url, keys), connect(t, plant.Connect, plant.ServerMosquitto, url, keys))
	})
	t.Run("WebSocket", func(t *testing.T) {
		b, url := plantServer(t, websocket.Options{})
		exchange(t, b, connect(t, plant.Connect, plant.ServerWeb, url, keys))
	})
}
