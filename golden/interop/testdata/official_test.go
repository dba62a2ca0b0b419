//go:build corpus

package interop

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/golden/interop/testdata/gemini"
	"github.com/evgen-dev/evgen/golden/interop/testdata/kraken"
	"github.com/evgen-dev/evgen/golden/interop/testdata/krakenfilter"
	"github.com/evgen-dev/evgen/golden/interop/testdata/lights"
	"github.com/evgen-dev/evgen/golden/interop/testdata/lights2"
	"github.com/evgen-dev/evgen/golden/interop/testdata/rpcclient"
	"github.com/evgen-dev/evgen/golden/interop/testdata/rpcserver"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

func TestStreetlights(t *testing.T) {
	t.Parallel()
	const root = "smartylighting/streetlights/1/0/"
	url := mqtttest.Run(t).URL()
	b := connect(t, lights.Connect, lights.ServerProduction, url)
	start(t, b, lights.ReceiveLightMeasurement(func(ctx context.Context, e lights.LightMeasuredEvent) error {
		_, err := lights.NewPublisher(b).DimLight(ctx, lights.LightsDimParams{StreetlightID: e.Params.StreetlightID},
			e.Headers, lights.DimLightPayload{Percentage: event.Some(100 - e.Payload.Lumens.V)})
		return err
	}))
	// The lamp is generated from the 2.x document.
	lamp, dimmed := connect(t, lights2.Connect, lights2.ServerProduction, url), newInbox[lights2.DimLightEvent]()
	start(t, lamp, lights2.NewMirror(lamp, "lamp").OnDimLight(dimmed.handle))
	heard := listen(t, url, root+"action/#")

	mosquitto(t, "pub", url, "-V", "5", "-t", root+"event/lamp-7/lighting/measured", "-m", `{"lumens":30}`,
		"-D", "publish", "user-property", "my-app-header", "42")
	message, properties, _ := strings.Cut(heard("%t qos=%q %C %p|%P"), "|")
	equal(t, message, root+`action/lamp-7/dim qos=1 application/json {"percentage":70}`)
	equal(t, strings.Contains(properties, "my-app-header:42"), true)
	e := dimmed.next(t)
	equal(t, e.Params.StreetlightID, "lamp-7")
	equal(t, [2]int64{e.Payload.Percentage.V, e.Headers.MyAppHeader.V}, [2]int64{70, 42})
}

func TestRPC(t *testing.T) {
	t.Parallel()
	server := connect(t, rpcserver.Connect, rpcserver.ServerProduction, rabbit(t))
	start(t, server, rpcserver.Sum(func(ctx context.Context, e rpcserver.SumEvent) error {
		var sum float64
		for _, n := range e.Payload.Numbers.V {
			sum += n
		}
		_, err := rpcserver.NewPublisher(server).SendSumResult(ctx, rpcserver.QueueParams{Queue: e.ReplyTo}, rpcserver.SendSumResult{Result: event.Some(sum)})
		return err
	}))

	t.Run("generated client", func(t *testing.T) {
		client, results := connect(t, rpcclient.Connect, rpcclient.ServerProduction, rabbit(t)), newInbox[rpcclient.ReceiveSumResultEvent]()
		start(t, client, rpcclient.ReceiveSumResult(results.handle, rpcclient.QueueWhereQueue("sums.mine")))
		sent(t)(rpcclient.NewPublisher(client).RequestSum(t.Context(), rpcclient.RequestSum{Numbers: event.Some([]float64{4, 3})},
			bus.WithReplyTo("sums.mine"), bus.WithCorrelationID("first")))
		e := results.next(t)
		equal(t, e.Payload.Result.V, 7)
		equal(t, e.CorrelationID, "first")
	})

	t.Run("plain client", func(t *testing.T) {
		conn, err := amqp091.Dial(rabbit(t))
		check(t, err)
		defer conn.Close()
		ch, err := conn.Channel()
		check(t, err)
		named, err := ch.QueueDeclare("", false, false, true, false, nil)
		check(t, err)
		for _, queue := range []string{named.Name, "amq.rabbitmq.reply-to"} {
			replies, err := ch.Consume(queue, "", true, false, false, false, nil)
			check(t, err)
			check(t, ch.Publish("", "rpc_queue", false, false, amqp091.Publishing{ReplyTo: queue, CorrelationId: "17", Body: []byte(`{"numbers":[1,2]}`)}))
			results := newInbox[amqp091.Delivery]()
			go func() { results <- <-replies }()
			reply := results.next(t)
			equal(t, reply.CorrelationId+" "+string(reply.Body), `17 {"result":3}`)
		}
	})
}

// krakenExchange is a session of a client that knows only Kraken's documentation.
func krakenExchange(t *testing.T, url string) {
	s := dialSocket(t, url, nil)
	s.say(`{"event":"ping","reqid":42}`)
	s.expect(`{"event":"pong","reqid":42}`)
	s.say(`{"event":"subscribe","reqid":43,"subscription":{"name":"ticker"}}`)
	s.expect(`{"event":"currencyInfo","reqid":43}`)
}

func TestKrakenWithManyChannels(t *testing.T) {
	t.Parallel()
	server := websocket.NewServer(websocket.Options{})
	b := bus.New(server)
	url := serve(t, b, server)
	start(t, b,
		kraken.ReceivePing(func(context.Context, kraken.PingEvent) (kraken.Pong, error) {
			return kraken.Pong{Event: event.Some("pong")}, nil
		}),
		kraken.Subscribe(func(_ context.Context, e kraken.SubscribeEvent) (kraken.SubscribeAnswer, error) {
			if pairs := e.Payload.Pair.V; len(pairs) > 0 {
				status := &kraken.SubscriptionStatusSuccess{Event: "subscriptionStatus", ChannelName: pairs[0]}
				return kraken.AnswerSubscribeWithSubscriptionStatus(kraken.SubscriptionStatus{Value: status}), nil
			}
			return kraken.AnswerSubscribeWithDummyCurrencyInfo(kraken.DummyCurrencyInfo{Event: "currencyInfo"}), nil
		}))
	krakenExchange(t, url)

	client, beats := connect(t, kraken.Connect, bus.URL(url), url), newInbox[kraken.HeartbeatEvent]()
	mirror := kraken.NewMirror(client, "trader")
	start(t, client, mirror.OnHeartbeat(beats.handle))
	var asking sync.WaitGroup
	for _, pair := range []string{"XBT/USD", "XBT/EUR", "ETH/USD", "ETH/EUR"} {
		asking.Go(func() {
			reply, err := mirror.RequestSubscribe(t.Context(), kraken.SubscribeSchema{Event: "subscribe", Pair: event.Some(kraken.Pair{pair})})
			if err != nil || reply.SubscriptionStatus.Payload.Value.(*kraken.SubscriptionStatusSuccess).ChannelName != pair {
				t.Errorf("%s: got %+v and %v", pair, reply, err)
			}
		})
	}
	asking.Wait()
	sent(t)(kraken.NewPublisher(b).Heartbeat(t.Context(), kraken.Heartbeat{Event: event.Some("heartbeat")}))
	beats.next(t)
	letters, err := client.DeadLetters(bus.DeadLetterFilter{}).Count(t.Context())
	check(t, err)
	equal(t, letters, 0)
}

func TestKrakenWithOneChannel(t *testing.T) {
	t.Parallel()
	server := websocket.NewServer(websocket.Options{})
	b := bus.New(server)
	url := serve(t, b, server)
	start(t, b,
		krakenfilter.ReceivePing(func(context.Context, krakenfilter.PingEvent) (krakenfilter.Pong, error) {
			return krakenfilter.Pong{Event: event.Some("pong")}, nil
		}),
		krakenfilter.ReceiveSubscribeRequest(func(context.Context, krakenfilter.SubscribeEvent) (krakenfilter.ReceiveSubscribeRequestAnswer, error) {
			return krakenfilter.AnswerReceiveSubscribeRequestWithDummyCurrencyInfo(krakenfilter.DummyCurrencyInfo{Event: "currencyInfo"}), nil
		}))
	krakenExchange(t, url)

	mirror := krakenfilter.NewMirror(connect(t, krakenfilter.Connect, bus.URL(url), url), "trader")
	pong, err := mirror.RequestPing(t.Context(), krakenfilter.Ping{Event: "ping", Reqid: event.Some[krakenfilter.Reqid](7)})
	check(t, err)
	equal(t, pong.Payload.Reqid.V, 7)
}

func TestGeminiQueryAndPath(t *testing.T) {
	t.Parallel()
	peers := newInbox[websocket.Peer]()
	b, server, err := gemini.NewWebSocketServer(t.Context(), websocket.Options{OnConnect: func(_ context.Context, p websocket.Peer) { peers <- p }})
	check(t, err)
	client := connect(t, gemini.Connect, gemini.ServerPublic, serve(t, b, server), bus.WithHandshakeQuery("heartbeat", "true"))
	data := newInbox[gemini.MarketDataEvent]()
	start(t, client, gemini.NewMirror(client, "trader").OnSendMarketData(data.handle, gemini.MarketDataV1WhereSymbol(gemini.SymbolBtcusd)))
	equal(t, peers.next(t).Request.URL.RequestURI(), "/v1/marketdata/btcusd?heartbeat=true")

	beat := gemini.Market{Value: &gemini.Heartbeat{Type: "heartbeat", SocketSequence: 3}}
	sent(t)(gemini.NewPublisher(b).SendMarketData(t.Context(), gemini.MarketDataV1Params{Symbol: gemini.SymbolBtcusd}, beat))
	equal(t, data.next(t).Payload.Value.(*gemini.Heartbeat).SocketSequence, 3)
}
