package amqp_test

import (
	"testing"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

// raw is a program that uses the broker without evgen.
type raw struct {
	*amqp091.Channel
	t *testing.T
}

// both returns a provider and a plain client, for a test that runs beside others.
func both(t *testing.T) (rig.Client, raw) {
	t.Parallel()
	return clients(t, broker(t))
}

func clients(t *testing.T, url string) (rig.Client, raw) {
	conn, err := amqp091.Dial(url)
	rig.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	ch, err := conn.Channel()
	rig.Must(t, err)
	return rig.Connect(t, url), raw{ch, t}
}

// listen returns a new queue that is bound to the exchange with key.
func (r raw) listen(exchange, key string) string {
	q, err := r.QueueDeclare("", false, false, true, false, nil)
	rig.Must(r.t, err)
	rig.Must(r.t, r.QueueBind(q.Name, key, exchange, false, nil))
	return q.Name
}

func (r raw) get(queue string) (d amqp091.Delivery) {
	r.t.Helper()
	rig.Eventually(r.t, "a message in "+queue, func() (ok bool) {
		var err error
		d, ok, err = r.Get(queue, true)
		rig.Must(r.t, err)
		return ok
	})
	return d
}

func (r raw) send(exchange, key, body string) {
	rig.Must(r.t, r.Publish(exchange, key, false, false, amqp091.Publishing{Body: []byte(body)}))
}

// ready counts the messages of a queue that no consumer holds.
func (r raw) ready(queue string) int {
	q, err := r.QueueDeclarePassive(queue, false, false, false, false, nil)
	rig.Must(r.t, err)
	return q.Messages
}
