package amqp

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// This package names its queues and exchanges evgen.KIND.STEM. The stem starts with
// the group or application that owns them, so that permissions can be given by service.

const (
	replyPrefix      = "evgen.reply."
	sharedLockPrefix = "evgen.lock.queue."
	// consumerTimeout replaces RabbitMQ's 30 minutes for an ack, where a client may replace them.
	consumerTimeout = 24 * time.Hour
	// singleActiveArg is the queue argument with which the broker serves one consumer at a time.
	singleActiveArg = "x-single-active-consumer"
)

// queue is a declaration.
type queue struct {
	name                           string
	durable, autoDelete, exclusive bool
	args                           amqp091.Table
	// singleActive asks for a single active consumer, if the queue has to be created.
	singleActive bool
	// stem is shared by a group's queue and the queues that go with it.
	stem string
	// exchange names a fanout exchange that leads to this queue alone. The default
	// exchange would do, but the permission to write to it covers every queue.
	exchange string
	// locks name the exclusive queues that its only reader holds. The first
	// is required. The others are taken if the user's permissions allow it.
	locks []string
}

// lasting reports whether the queue outlives its consumers and the broker's process.
func (q queue) lasting() bool { return q.durable && !q.autoDelete && !q.exclusive }

// private reports whether this package made the queue for one connection.
func (q queue) private() bool { return q.exclusive && q.exchange == q.name }

func quorumQueue(name string) queue {
	return queue{name: name, exchange: name, durable: true, args: amqp091.Table{
		"x-queue-type": "quorum",
		// RabbitMQ 4 drops a message after 20 deliveries unless told otherwise, and
		// RabbitMQ 3 sends a returned message to the back unless there is a limit.
		"x-delivery-limit": int32(math.MaxInt32),
	}}
}

// consumedQueue is a quorum queue whose messages are held while handlers run.
func consumedQueue(name string) queue {
	q := quorumQueue(name)
	// RabbitMQ reads this from 3.12 on.
	q.args["x-consumer-timeout"] = consumerTimeout.Milliseconds()
	// RabbitMQ 4.3 would leave messages with a dead node's consumer for a minute, while the next consumer overtook them.
	q.args["x-consumer-disconnected-timeout"] = int32(0)
	return q
}

// groupQueue returns the queue from which a group reads a channel at address.
func groupQueue(c *provider.Channel, address, group string) queue {
	label := group + "." + address
	stem := newStem(label, exchangeOf(c), address, group)
	var q queue
	switch {
	case isQueue(c):
		// No arguments, or the document's other users could not declare it as written.
		b := amqpbinding.Of(c).Queue
		q = queue{name: queueName(c, address), durable: !b.Transient && !b.Exclusive, autoDelete: b.AutoDelete, exclusive: b.Exclusive}
		stem = newStem(label, "queue", q.name, group)
	case c.Transient:
		// Durable because RabbitMQ 4 deprecates shared queues that are not. The
		// expiry removes one whose consumers did not come back after a restart.
		stem += ".transient"
		q = queue{name: "evgen.group." + stem, durable: true, autoDelete: true, args: expiring(time.Minute)}
	default:
		q = consumedQueue("evgen.group." + stem)
	}
	q.stem = stem
	q.locks = []string{sharedLock(q.name)}
	if group != "" {
		q.exchange = "evgen.group." + stem
		q.locks = []string{"evgen.lock." + stem, sharedLock(q.name)}
	}
	return q
}

// sharedLock names the lock that every service and every release of evgen takes on a queue.
func sharedLock(queue string) string { return sharedLockPrefix + providerkit.Digest(queue) }

// sharedLockSign names the queue whose existence says that a reader with no front queue has lately held the shared lock.
func sharedLockSign(group queue) string { return "evgen.lock." + group.stem + ".shared" }

// frontQueue holds the oldest messages of an ordered group, once they have been moved out of its queue.
func frontQueue(group queue) queue { return consumedQueue("evgen.front." + group.stem) }

// waitQueue returns the queue in which messages wait for delay, and then return to target through
// exchange. Only the head of a queue expires, so each takes delays within a factor of two.
func waitQueue(target queue, exchange string, delay time.Duration) queue {
	ceiling := int64(128)
	for ceiling < delay.Milliseconds() {
		ceiling *= 2
	}
	name := fmt.Sprintf("evgen.wait.%s.%dms", target.stem, ceiling)
	if exchange == "" {
		name += ".default"
	}
	q := quorumQueue(name)
	q.args["x-dead-letter-exchange"] = exchange
	q.args["x-dead-letter-routing-key"] = target.name
	q.args["x-dead-letter-strategy"] = "at-least-once"
	q.args["x-overflow"] = "reject-publish" // at-least-once is ignored without it
	return q
}

// letterQueue holds the dead letters that owner, a group or an application, has on a channel.
func letterQueue(c *provider.Channel, owner string) queue {
	stem := newStem(owner+"."+channelLabel(c), "letters", exchangeOf(c), providerkit.Shape(c), owner)
	q := quorumQueue("evgen.letters." + stem)
	q.locks = []string{"evgen.lock." + stem}
	return q
}

// indexQueue lists the owners of a channel's letter queues, since AMQP cannot list queues.
func indexQueue(c *provider.Channel) queue {
	q := quorumQueue("evgen.index." + channelStem(c))
	q.locks = []string{q.name + ".lock"}
	return q
}

// sharedLetterQueue is where evgen's first release kept the letters of all of a channel's groups.
func sharedLetterQueue(c *provider.Channel) queue {
	q := quorumQueue("evgen.dead." + channelStem(c))
	q.exchange = ""
	q.locks = []string{sharedLock(q.name)}
	return q
}

// replyQueue returns a new queue for a requester's replies.
func replyQueue(application string) queue {
	name := replyPrefix + safeLabel(application) + "." + rand.Text()
	return queue{name: name, exchange: name, exclusive: true}
}

// tapQueue returns a new queue for an observer's copies.
func tapQueue(application string) queue {
	name := "evgen.tap." + safeLabel(application) + "." + rand.Text()
	return queue{name: name, exchange: name, exclusive: true}
}

// holdsEvents reports whether name is that of a queue in which this package keeps a group's events or letters.
func holdsEvents(name string) bool {
	rest, ok := strings.CutPrefix(name, "evgen.")
	kind, _, _ := strings.Cut(rest, ".")
	return ok && (kind == "group" || kind == "front" || kind == "wait" || kind == "letters" || kind == "dead" || kind == "index")
}

func expiring(idle time.Duration) amqp091.Table {
	return amqp091.Table{"x-expires": idle.Milliseconds()}
}

func channelLabel(c *provider.Channel) string {
	return strings.ReplaceAll(providerkit.Shape(c), "{}", "_")
}

func channelStem(c *provider.Channel) string {
	return newStem(channelLabel(c), exchangeOf(c), providerkit.Shape(c))
}

// newStem joins a label for people and permissions with a digest of what identifies the queue.
func newStem(label string, identity ...string) string {
	return safeLabel(label) + "." + providerkit.Digest(identity...)
}

func safeLabel(label string) string {
	label = strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, label)
	return label[:min(len(label), 120)]
}
