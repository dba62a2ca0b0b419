package amqp

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// maxName is the length of AMQP's short string.
const maxName = 255

// isQueue reports whether the channel's address names a queue.
func isQueue(c *provider.Channel) bool {
	return amqpbinding.Of(c).IsQueue || amqpbinding.Of(c).Exchange.Type == "default"
}

// Observable reports whether a subscription with no group gets copies of the
// channel's messages. With no exchange to copy from, it could only compete for them.
func Observable(c *provider.Channel) bool { return exchangeOf(c) != "" }

// exchangeOf returns the exchange that the channel is published to. The one
// with no name routes to the queue that the routing key names.
func exchangeOf(c *provider.Channel) string {
	switch {
	case amqpbinding.Of(c).Exchange.Type == "default":
		return ""
	case amqpbinding.Of(c).IsQueue:
		return amqpbinding.Of(c).Exchange.Name
	}
	return cmp.Or(amqpbinding.Of(c).Exchange.Name, "amq.topic")
}

// queueName returns the queue that a queue channel has at address.
func queueName(c *provider.Channel, address string) string {
	if address == c.Address {
		return cmp.Or(amqpbinding.Of(c).Queue.Name, address)
	}
	return address
}

// queue is a declaration.
type queue struct {
	name                           string
	durable, autoDelete, exclusive bool
	args                           amqp091.Table
}

// lasting reports whether the queue outlives its consumers and the broker's process.
func (q queue) lasting() bool { return q.durable && !q.autoDelete && !q.exclusive }

func privateQueue(name string) queue { return queue{name: name, exclusive: true} }

func quorumQueue(name string) queue {
	return queue{name: name, durable: true, args: amqp091.Table{
		"x-queue-type": "quorum",
		// RabbitMQ 4 drops a message after 20 deliveries unless told otherwise, and
		// RabbitMQ 3 sends a returned message to the back unless there is a limit.
		"x-delivery-limit": int32(math.MaxInt32),
	}}
}

// groupQueue returns the queue from which a group reads a channel at address.
func groupQueue(c *provider.Channel, address, group string) queue {
	if isQueue(c) {
		// No arguments, or the document's other users could not declare it as written.
		b := amqpbinding.Of(c).Queue
		return queue{name: queueName(c, address), durable: !b.Transient && !b.Exclusive, autoDelete: b.AutoDelete, exclusive: b.Exclusive}
	}
	name := ownName("group", group+"."+address, exchangeOf(c), address, group)
	if c.Transient {
		// Durable because RabbitMQ 4 deprecates shared queues that are not. The
		// expiry removes one whose consumers did not come back after a restart.
		return queue{name: name + ".transient", durable: true, autoDelete: true, args: expiring(time.Minute)}
	}
	q := quorumQueue(name)
	// RabbitMQ 3.12 and later take this in place of their 30 minutes for an ack.
	q.args["x-consumer-timeout"] = (24 * time.Hour).Milliseconds()
	return q
}

func expiring(idle time.Duration) amqp091.Table {
	return amqp091.Table{"x-expires": idle.Milliseconds()}
}

func deadQueue(c *provider.Channel) queue {
	shape := providerkit.Shape(c)
	return quorumQueue(ownName("dead", strings.ReplaceAll(shape, "{}", "_"), exchangeOf(c), shape))
}

// waitQueue returns the queue in which messages wait for delay to return to
// target. Only the head of a queue expires, so each takes delays within a factor of two.
func waitQueue(target string, delay time.Duration) queue {
	ceiling := int64(128)
	for ceiling < delay.Milliseconds() {
		ceiling *= 2
	}
	q := quorumQueue(ownName(fmt.Sprintf("wait.%dms", ceiling), strings.TrimPrefix(target, "evgen.group."), target))
	q.args["x-dead-letter-exchange"] = ""
	q.args["x-dead-letter-routing-key"] = target
	q.args["x-dead-letter-strategy"] = "at-least-once"
	q.args["x-overflow"] = "reject-publish" // at-least-once is ignored without it
	return q
}

// ownName names a queue of evgen's: a label for people, then a digest of what identifies it.
func ownName(kind, label string, identity ...string) string {
	label = strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, label)
	return fmt.Sprintf("evgen.%s.%.120s.%s", kind, label, providerkit.Digest(identity...))
}

// bindingKeys returns the keys that catch address on an exchange of the given type.
func bindingKeys(kind string, address provider.Template) ([]string, error) {
	switch {
	case len(address.Params()) == 0 || !routesByKey(kind):
		return []string{address.String()}, nil
	case kind == amqp091.ExchangeTopic && strings.Contains(address.String(), "/"):
		// Such an address may have dots in its values.
		return []string{address.Filter(".", "#")}, nil
	case kind == amqp091.ExchangeTopic:
		return []string{address.Filter(".", "*")}, nil
	}
	param := address.Params()[0]
	if len(param.Enum) == 0 {
		return nil, fmt.Errorf("a %s exchange has no wildcards: give parameter %s an enum, or subscribe to one value: %w", kind, param.Name, provider.ErrUnsupported)
	}
	var keys []string
	for _, value := range param.Enum {
		narrow, err := address.Narrow(param.Name, value, "")
		if err != nil {
			return nil, err
		}
		more, err := bindingKeys(kind, narrow)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

func routesByKey(kind string) bool {
	return kind != amqp091.ExchangeFanout && kind != amqp091.ExchangeHeaders
}

// checkNames refuses what the client could only fail on in the middle of a frame.
func checkNames(what string, names ...string) error {
	for _, name := range names {
		if len(name) > maxName {
			return fmt.Errorf("%s has %d bytes, and AMQP allows %d", what, len(name), maxName)
		}
	}
	return nil
}
