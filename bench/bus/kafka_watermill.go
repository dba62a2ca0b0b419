package main

import (
	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	wmkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

// maxWatermillPublishes keeps a round short, since Watermill waits for the broker after each message, also of a batch.
const maxWatermillPublishes = 10_000

func (r *round) createWatermillTopic() {
	client := r.kafka()
	defer client.Close()
	const brokerDefault = -1
	must.Get(kadm.NewClient(client).CreateTopic(ctx, brokerDefault, brokerDefault, nil, topic))
}

func watermillKafkaPublish(r *round) {
	r.createWatermillTopic()
	r.events = min(r.events, maxWatermillPublishes)
	config := wmkafka.PublisherConfig{Brokers: r.kafkaHosts(), Marshaler: wmkafka.DefaultMarshaler{}}
	p := must.Get(wmkafka.NewPublisher(config, watermill.NopLogger{}))
	watermillSend(p, 1) // which connects
	r.measure(func() { watermillSend(p, r.events) })
	must.Do(p.Close())
}

func watermillKafkaConsume(r *round) {
	r.createWatermillTopic()
	client := r.kafka()
	defer client.Close()
	sent := kgo.AbortingFirstErrPromise(client)
	for i := range r.events {
		id := kgo.RecordHeader{Key: wmkafka.UUIDHeaderKey, Value: []byte(watermill.NewUUID())}
		record := &kgo.Record{Topic: topic, Key: []byte(looseOrders[i%keys].OrderID), Value: bodies[i%keys], Headers: []kgo.RecordHeader{id}}
		client.Produce(ctx, record, sent.Promise())
	}
	must.Do(sent.Err())

	settings := wmkafka.DefaultSaramaSubscriberConfig()
	settings.Consumer.Offsets.Initial = sarama.OffsetOldest
	config := wmkafka.SubscriberConfig{
		Brokers: r.kafkaHosts(), Unmarshaler: wmkafka.DefaultMarshaler{}, ConsumerGroup: "watermill", OverwriteSaramaConfig: settings,
	}
	s := must.Get(wmkafka.NewSubscriber(config, watermill.NopLogger{}))
	r.measure(func() {
		go watermillTake(r, must.Get(s.Subscribe(ctx, topic)))
		r.Wait()
	})
	must.Do(s.Close())
}
