package main

import (
	"errors"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

func rawAMQP(r *round) {
	const name = "raw"
	conn := must.Get(amqp091.Dial(r.url))
	ch := must.Get(conn.Channel())
	must.Get(ch.QueueDeclare(name, true, false, false, false, amqp091.Table{"x-queue-type": "quorum"}))
	must.Do(errors.Join(ch.QueueBind(name, name, "amq.topic", false, nil), ch.Confirm(false), ch.Qos(prefetch, 0, false)))
	m := amqp091.Publishing{MessageId: envelope["id"], ContentType: "application/json", DeliveryMode: amqp091.Persistent, Headers: amqp091.Table{}, Body: body}
	for attribute, value := range envelope {
		m.Headers["cloudEvents_"+attribute] = value
	}
	confirms := make([]*amqp091.DeferredConfirmation, batchSize)
	batch := func(n int) {
		for i := range n {
			confirms[i] = must.Get(ch.PublishWithDeferredConfirm("amq.topic", name, true, false, m))
		}
		for _, confirm := range confirms[:n] {
			if !confirm.Wait() {
				must.Do(errors.New("RabbitMQ refused a message"))
			}
		}
	}
	r.brokerJobs(func() { batch(1) }, batch, func(handled func()) {
		deliveries := must.Get(ch.Consume(name, "", false, false, false, false, nil))
		go func() {
			for d := range deliveries {
				must.Do(d.Ack(false))
				handled()
			}
		}()
	})
	must.Get(ch.QueueDelete(name, false, false, false))
	must.Do(conn.Close())
}
