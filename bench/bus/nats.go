package main

import (
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

func (r *round) jetStream() jetstream.JetStream {
	return must.Get(jetstream.New(must.Get(nats.Connect(r.url)), jetstream.WithPublishAsyncMaxPending(2*batchSize)))
}

// restamp returns the value that a header of the event oldID would have on a new event.
func restamp(name, value, oldID, id string, i int) string {
	switch {
	case strings.HasSuffix(name, "time"):
		return time.Now().UTC().Format(time.RFC3339Nano)
	case strings.HasSuffix(name, "partitionkey"):
		return looseOrders[i%keys].OrderID
	case strings.HasPrefix(value, oldID):
		return id + value[len(oldID):]
	}
	return value
}

// natsMessages returns a maker of messages with the headers of one that evgen sent.
func (c channel) natsMessages(r *round, js jetstream.JetStream) func(i int) *nats.Msg {
	c.store(r, 1)
	model := must.Get(c.stream(js).GetMsg(ctx, 1)).Header
	modelID := model.Get("ce-id")
	return func(i int) *nats.Msg {
		msg := &nats.Msg{Subject: c.address, Data: bodies[i%keys], Header: make(nats.Header, len(model))}
		id := uuid.NewString()
		for name, values := range model {
			msg.Header.Set(name, restamp(name, values[0], modelID, id, i))
		}
		return msg
	}
}

func (c channel) stream(js jetstream.JetStream) jetstream.Stream {
	return must.Get(js.Stream(ctx, must.Get(js.StreamNameBySubject(ctx, c.address))))
}

// pipeline publishes n messages, and waits for the server after each batch.
func pipeline(js jetstream.JetStream, n int, next func(i int) *nats.Msg) {
	acks := make([]jetstream.PubAckFuture, 0, batchSize)
	for i := range n {
		acks = append(acks, must.Get(js.PublishMsgAsync(next(i))))
		if len(acks) < batchSize && i < n-1 {
			continue
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				must.Do(err)
			}
		}
		acks = acks[:0]
	}
}

func (c channel) natsPublishAsync(r *round) {
	js := r.jetStream()
	defer js.Conn().Close()
	next := c.natsMessages(r, js)
	r.measure(func() { pipeline(js, r.events, next) })
}

func (c channel) natsPublishEach(r *round) {
	js := r.jetStream()
	defer js.Conn().Close()
	next := c.natsMessages(r, js)
	r.measure(func() {
		for i := range r.events {
			must.Get(js.PublishMsg(ctx, next(i)))
		}
	})
}

func (c channel) natsConsume(r *round) {
	c.store(r, r.events)
	js := r.jetStream()
	defer js.Conn().Close()
	consumer := must.Get(c.stream(js).CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "raw", FilterSubject: c.address, MaxAckPending: 4096}))
	r.measure(func() {
		defer must.Get(consumer.Consume(func(msg jetstream.Msg) {
			must.Do(msg.Ack())
			r.Handled()
		}, jetstream.PullMaxMessages(2048))).Stop()
		r.Wait()
	})
}
