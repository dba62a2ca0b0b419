package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmjs "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/jetstream"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// forwardBacklog is relayBacklog for Watermill, which is given its best case: pgx, no log,
// a fresh and analysed table, a short pause between polls, and batches of 1,000 in place of 100.
func (r *rig) forwardBacklog() measure.Cost {
	const subject = "watermill"
	topic := fmt.Sprint("forward", time.Now().UnixNano())
	log := watermill.NopLogger{}
	schema := wmsql.DefaultPostgreSQLSchema{SubscribeBatchSize: 1000}
	must.Get(r.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: subject, Subjects: []string{subject}}))
	subscriber := must.Get(wmsql.NewSubscriber(wmsql.BeginnerFromPgx(r.pool), wmsql.SubscriberConfig{
		SchemaAdapter: schema, OffsetsAdapter: wmsql.DefaultPostgreSQLOffsetsAdapter{}, InitializeSchema: true, PollInterval: 10 * time.Millisecond,
	}, log))
	must.Do(subscriber.SubscribeInitialize(topic))

	tx := must.Get(r.pool.Begin(ctx))
	table := must.Get(wmsql.NewPublisher(wmsql.TxFromPgx(tx), wmsql.PublisherConfig{SchemaAdapter: schema}, log))
	publisher := forwarder.NewPublisher(table, forwarder.PublisherConfig{ForwarderTopic: topic})
	for i := range *events {
		must.Do(publisher.Publish(subject, message.NewMessage(watermill.NewUUID(), must.Get(json.Marshal(sample(i))))))
	}
	must.Do(tx.Commit(ctx))
	r.exec("ANALYZE " + schema.MessagesTable(topic))

	out := must.Get(wmjs.NewPublisher(wmjs.PublisherConfig{Conn: r.js.Conn(), Logger: log}))
	f := must.Get(forwarder.NewForwarder(subscriber, out, log, forwarder.Config{ForwarderTopic: topic}))
	cost := r.timeArrival(subject, func() { go func() { must.Do(f.Run(ctx)) }() })
	must.Do(f.Close())
	r.exec("DROP TABLE " + schema.MessagesTable(topic))
	return cost
}
