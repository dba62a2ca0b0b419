package wire

import (
	"math"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

func amqpChannel(b *source.Node) amqpbinding.Channel {
	exchange, queue := b.Get("exchange"), b.Get("queue")
	return amqpbinding.Channel{
		// Authors who describe only a queue often leave out `is`.
		IsQueue: b.Get("is").Str() == "queue" || b.Get("is") == nil && queue != nil && exchange == nil,
		Exchange: amqpbinding.Exchange{
			Name: exchange.Get("name").Str(), Type: exchange.Get("type").Str(), VHost: exchange.Get("vhost").Str(),
			Transient: isFalse(exchange.Get("durable")), AutoDelete: exchange.Get("autoDelete").True(),
		},
		Queue: amqpbinding.Queue{
			Name: queue.Get("name").Str(), VHost: queue.Get("vhost").Str(),
			Transient: isFalse(queue.Get("durable")), Exclusive: queue.Get("exclusive").True(), AutoDelete: queue.Get("autoDelete").True(),
		},
	}
}

// routingKeys reads a list, or the one key that some write in its place.
func routingKeys(n *source.Node) []string {
	if n.Is(source.String) {
		return []string{n.Str()}
	}
	return texts(n.Elements())
}

func (o *outliner) amqpOperation(b *source.Node) amqpbinding.Operation {
	return amqpbinding.Operation{
		Expiration:    o.duration(b.Get("expiration"), time.Millisecond),
		Priority:      uint8(o.count(b.Get("priority"), math.MaxUint8)),
		NonPersistent: b.Get("deliveryMode").Str() == "1",
		CC:            routingKeys(b.Get("cc")),
		BCC:           routingKeys(b.Get("bcc")),
		Timestamp:     b.Get("timestamp").True(),
	}
}
