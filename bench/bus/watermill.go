package main

import (
	"encoding/json"

	"github.com/ThreeDotsLabs/watermill"
	wmjs "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/jetstream"
	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// Watermill is given its best case: no router, no log, its own few headers, and
// acks that do not wait for the server, which by default they do.

const topic = "watermill"

func watermillSend(p message.Publisher, n int) {
	for i := range n {
		must.Do(p.Publish(topic, message.NewMessage(watermill.NewUUID(), must.Get(json.Marshal(&looseOrders[i%keys])))))
	}
}

func watermillTake(r *round, messages <-chan *message.Message) {
	for m := range messages {
		var o looseOrder
		must.Do(json.Unmarshal(m.Payload, &o))
		m.Ack()
		r.Handled()
	}
}

func watermillStream(js jetstream.JetStream) {
	must.Get(js.CreateStream(ctx, jetstream.StreamConfig{Name: topic, Subjects: []string{topic}}))
}

// watermillPublish stands for a batch too: given several messages, Watermill waits for each in turn.
func watermillPublish(r *round) {
	js := r.jetStream()
	defer js.Conn().Close()
	watermillStream(js)
	p := must.Get(wmjs.NewPublisher(wmjs.PublisherConfig{Conn: js.Conn(), Logger: watermill.NopLogger{}}))
	r.measure(func() { watermillSend(p, r.events) })
}

func watermillConsume(r *round) {
	js := r.jetStream()
	defer js.Conn().Close()
	watermillStream(js)
	pipeline(js, r.events, func(i int) *nats.Msg {
		return must.Get(new(wmnats.NATSMarshaler).Marshal(topic, message.NewMessage(watermill.NewUUID(), bodies[i%keys])))
	})
	s := must.Get(wmjs.NewSubscriber(wmjs.SubscriberConfig{Conn: js.Conn(), Logger: watermill.NopLogger{}, AckAsync: true}))
	r.measure(func() {
		go watermillTake(r, must.Get(s.Subscribe(ctx, topic)))
		r.Wait()
	})
	must.Do(s.Close())
}

func goChannelRoundTrip(r *round) {
	var best measure.Cost
	// Which of its two modes is the faster depends on the machine.
	for _, config := range []gochannel.Config{{OutputChannelBuffer: 1024}, {BlockPublishUntilSubscriberAck: true}} {
		r := &round{Countdown: measure.NewCountdown(r.events), events: r.events, brokerCPUTime: r.brokerCPUTime}
		pubSub := gochannel.NewGoChannel(config, watermill.NopLogger{})
		go watermillTake(r, must.Get(pubSub.Subscribe(ctx, topic)))
		r.measure(func() {
			watermillSend(pubSub, r.events)
			r.Wait()
		})
		must.Do(pubSub.Close())
		best = best.Least(r.cost)
	}
	r.cost = best
}
