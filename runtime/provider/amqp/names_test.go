package amqp

import (
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Brokers hold users' events under these names, so a change would strand them.
func TestStoredNames(t *testing.T) {
	c := &provider.Channel{Name: "orders", Address: "orders.{region}"}
	group := groupQueue(c, c.Address, "shop billing")
	for want, got := range map[string]string{
		"evgen.group.shop_billing.orders._region_.9099a31ab9d55f0a82":       group.name,
		"evgen.front.shop_billing.orders._region_.9099a31ab9d55f0a82":       frontQueue(group).name,
		"evgen.wait.shop_billing.orders._region_.9099a31ab9d55f0a82.1024ms": waitQueue(group, group.exchange, time.Second).name,
		"evgen.lock.queue.bd24cce0939918a12a":                               sharedLock(group.name),
		"evgen.letters.shop_billing.orders._.fd3d6cc095688f02d4":            letterQueue(c, "shop billing").name,
		"evgen.index.orders._.81c652227c97c776f2":                           indexQueue(c).name,
		"evgen.dead.orders._.81c652227c97c776f2":                            sharedLetterQueue(c).name,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStoredRetry(t *testing.T) {
	var in provider.Incoming
	unpack(&amqp091.Delivery{RoutingKey: "queue", Headers: amqp091.Table{
		"x-evgen-address": "orders.eu", "x-evgen-deliveries": int64(2), "x-evgen-replay": true,
	}}, &in)
	if in.Address != "orders.eu" || in.Deliveries != 3 || in.Failures != 2 || !in.Replay || len(in.Headers) > 0 {
		t.Errorf("got %+v", in)
	}
}

func TestStoredProperties(t *testing.T) {
	const stored = `{"messageId":"aWQ=","type":"dA==","priority":4,"timestamp":9,"headers":[{"name":"bg==","type":"int32","number":3}]}`
	p := properties{MessageId: "id", Type: "t", Priority: 4, Timestamp: time.Unix(9, 0), Headers: amqp091.Table{"n": int32(3), "s": "text"}}
	if got, err := p.MarshalBinary(); err != nil || string(got) != stored {
		t.Errorf("got %s and error %v, want %s", got, err, stored)
	}
}

// From 4.2.6 on, RabbitMQ refuses a passive declaration to a user who may only publish to the queue.
func TestResourceThatTheUserMayNotInspect(t *testing.T) {
	refuse := func() error { return &amqp091.Error{Code: amqp091.AccessRefused, Server: true, Recover: true} }
	for _, create := range []bool{true, false} {
		if _, err := (resource{create: create, find: refuse, declare: refuse}).ensure(); err != nil {
			t.Errorf("with create %v: got %v", create, err)
		}
	}
	missing := func() error { return &amqp091.Error{Code: amqp091.NotFound, Reason: "NOT_FOUND - no queue 'q'"} }
	if _, err := (resource{create: true, find: missing, declare: refuse}).ensure(); !forbidden(err) {
		t.Errorf("a missing queue that may not be created: got %v", err)
	}
}
