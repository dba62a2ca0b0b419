package main

import (
	"context"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/bench/providers/readings"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

var (
	reading = readings.ReadingTaken{
		Sensor: "5f0c1a52-7d1c-4b6e-9a30-0242ac120002", TakenAt: time.UnixMilli(1.8e12).UTC(), Celsius: 21.37, Humidity: 48,
		State: readings.ReadingTakenStateOK, Samples: []int64{2137, 2135, 2140, 2138, 2136, 2139, 2141, 2134, 2137, 2133, 2138, 2142},
	}
	body = must.Get(readings.MessageReadingTaken.Encode(reading))
	// envelope is what evgen sends in headers.
	envelope = map[string]string{
		"specversion": "1.0", "id": "514d7310-d8b0-43b9-bcaa-1e8e13b6918c", "type": "reading.taken",
		"source": "Bench", "time": "2027-01-15T08:00:00.123456789Z",
	}
)

func counting(handled func()) func(context.Context, readings.ReadingTakenEvent) error {
	return func(context.Context, readings.ReadingTakenEvent) error {
		handled()
		return nil
	}
}

func throughBroker(r *round) {
	b := must.Get(readings.Connect(ctx, bus.URL(r.url)))
	p := readings.NewPublisher(b)
	batch := slices.Repeat([]bus.Outgoing[readings.ReadingTaken, bus.None, bus.None]{{Payload: reading}}, batchSize)
	r.brokerJobs(
		func() { must.Get(p.Send(ctx, reading)) },
		func(n int) { must.Get(p.SendBatch(ctx, batch[:n])) },
		func(handled func()) { must.Get(b.Subscribe(ctx, readings.Take(counting(handled)))) })
	must.Do(b.Close(ctx))
}

func throughSocket(r *round) {
	connected := make(chan struct{})
	app, server, err := readings.NewWebSocketServer(ctx, websocket.Options{OnConnect: func(context.Context, websocket.Peer) { close(connected) }})
	must.Do(err)
	web := httptest.NewServer(server)
	defer web.Close()
	client := must.Get(readings.Connect(ctx, bus.URL("ws://"+web.Listener.Addr().String())))
	p := readings.NewPublisher(app)
	mirror := readings.NewMirror(client, "bench")
	up := measure.NewCountdown(r.events)
	down := measure.NewCountdown(r.events)
	must.Get(app.Subscribe(ctx, readings.Take(counting(up.Handled))))
	must.Get(client.Subscribe(ctx, mirror.OnSend(counting(down.Handled))))
	<-connected
	r.stream("client to server", func() { must.Get(mirror.SendReadingTaken(ctx, reading)) }, up.Wait)
	r.stream("server to client", func() { must.Get(p.Send(ctx, reading)) }, down.Wait)
	must.Do(client.Close(ctx))
	must.Do(app.Close(ctx))
}
