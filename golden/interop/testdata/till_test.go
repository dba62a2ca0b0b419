package interop

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rabbitmq/amqp091-go"

	till "github.com/evgen-dev/evgen/golden/cases/amqp-bindings"
)

func plainAMQP(t *testing.T) *amqp091.Connection {
	conn, err := amqp091.Dial(rabbit(t))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func consumeAMQP(t *testing.T, ch *amqp091.Channel, queue string) func() amqp091.Delivery {
	deliveries, err := ch.Consume(queue, "", true, false, false, false, nil)
	check(t, err)
	got := newInbox[amqp091.Delivery]()
	return func() amqp091.Delivery {
		go func() { got <- <-deliveries }()
		return got.next(t)
	}
}

func TestAMQPBindingsGovernTheirOwnOperation(t *testing.T) {
	t.Parallel()
	ch, err := plainAMQP(t).Channel()
	check(t, err)
	listen := func(key string) func() amqp091.Delivery {
		q, err := ch.QueueDeclare("", false, false, true, false, nil)
		check(t, err)
		check(t, ch.QueueBind(q.Name, key, "amq.topic", false, nil))
		return consumeAMQP(t, ch, q.Name)
	}
	own, public := listen("till"), listen("till.public")
	p := till.NewPublisher(connect(t, till.Connect, till.ServerBroker, rabbit(t)))
	sent(t)(p.SendPayment(t.Context(), till.Payment{Card: "4111"}))
	sent(t)(p.SendStatus(t.Context(), till.Status{Up: true}))

	describe := func(d amqp091.Delivery) string {
		return fmt.Sprintf("%s mode=%d expiration=%s type=%s", d.Body, d.DeliveryMode, d.Expiration, d.Type)
	}
	equal(t, describe(own()), `{"card":"4111"} mode=2 expiration= type=`)
	equal(t, describe(public()), `{"up":true} mode=1 expiration=60000 type=till.status`)
}

// A direct reply-to address is base64, so some hold characters that are wildcards on other brokers.
func TestEveryDirectReplyToClientIsAnswered(t *testing.T) {
	t.Parallel()
	addresses := newInbox[string]()
	server := connect(t, till.Connect, till.ServerBroker, rabbit(t))
	start(t, server, till.Quote(func(_ context.Context, e till.ItemEvent) (till.Total, error) {
		addresses <- e.ReplyTo
		return till.Total{Cents: 2 * e.Payload.Cents}, nil
	}))
	conn := plainAMQP(t)
	for address := ""; !strings.Contains(address, "+") || !strings.Contains(address, "/"); address = addresses.next(t) {
		ch, err := conn.Channel()
		check(t, err)
		reply := consumeAMQP(t, ch, "amq.rabbitmq.reply-to")
		check(t, ch.Publish("", "till.prices", false, false, amqp091.Publishing{ReplyTo: "amq.rabbitmq.reply-to", Body: []byte(`{"cents":21}`)}))
		equal(t, string(reply().Body), `{"cents":42}`)
		check(t, ch.Close())
	}
}
