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
	group := groupQueue(c, c.Address, "shop billing").name
	for want, got := range map[string]string{
		"evgen.group.shop_billing.orders._region_.9099a31ab9d55f0a82":                          group,
		"evgen.wait.1024ms.shop_billing.orders._region_.9099a31ab9d55f0a82.bd24cce0939918a12a": waitQueue(group, time.Second).name,
		"evgen.dead.orders._.81c652227c97c776f2":                                               deadQueue(c).name,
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
	if in.Address != "orders.eu" || in.Deliveries != 3 || !in.Replay || len(in.Headers) > 0 {
		t.Errorf("got %+v", in)
	}
}
