package main

import (
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

func (r *round) kafkaHosts() []string { return []string{strings.TrimPrefix(r.url, "kafka://")} }

func (r *round) kafka(options ...kgo.Opt) *kgo.Client {
	return must.Get(kgo.NewClient(append(options, kgo.SeedBrokers(r.kafkaHosts()...))...))
}

// kafkaRecords returns a maker of records with the headers of one that evgen sent.
func (c channel) kafkaRecords(r *round) func(i int) *kgo.Record {
	c.store(r, 1)
	client := r.kafka(kgo.ConsumeTopics(c.address))
	defer client.Close()
	fetches := client.PollRecords(ctx, 1)
	must.Do(fetches.Err())
	var names, values []string
	var modelID string
	for _, h := range fetches.Records()[0].Headers {
		names = append(names, h.Key)
		values = append(values, string(h.Value))
		if h.Key == "ce_id" {
			modelID = string(h.Value)
		}
	}
	return func(i int) *kgo.Record {
		id := uuid.NewString()
		headers := make([]kgo.RecordHeader, len(names))
		for j, name := range names {
			headers[j] = kgo.RecordHeader{Key: name, Value: []byte(restamp(name, values[j], modelID, id, i))}
		}
		return &kgo.Record{Topic: c.address, Key: []byte(looseOrders[i%keys].OrderID), Value: bodies[i%keys], Headers: headers}
	}
}

// kafkaPublish waits for the broker after each n records.
func (c channel) kafkaPublish(n int) func(*round) {
	return func(r *round) {
		next := c.kafkaRecords(r)
		client := r.kafka(kgo.ProducerLinger(0))
		defer client.Close()
		r.measure(func() {
			for first := 0; first < r.events; first += n {
				sent := kgo.AbortingFirstErrPromise(client)
				for i := first; i < min(first+n, r.events); i++ {
					client.Produce(ctx, next(i), sent.Promise())
				}
				must.Do(sent.Err())
			}
		})
	}
}

// kafkaConsume commits only what it has handled, as evgen does. With decode it
// also runs the generated decoder, which leaves the bus as the only difference.
func (c channel) kafkaConsume(decode bool) func(*round) {
	return func(r *round) {
		c.store(r, r.events)
		var client *kgo.Client
		r.measure(func() {
			client = r.kafka(kgo.ConsumerGroup("raw"), kgo.ConsumeTopics(c.address), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
				kgo.AutoCommitMarks(), kgo.AutoCommitInterval(200*time.Millisecond))
			for r.Left() > 0 {
				fetches := client.PollFetches(ctx)
				must.Do(fetches.Err())
				fetches.EachRecord(func(record *kgo.Record) {
					if decode {
						must.Do(new(orders.Order).UnmarshalJSON(record.Value))
					}
					client.MarkCommitRecords(record)
					r.Handled()
				})
			}
		})
		client.Close()
	}
}
