package wire

import (
	"math"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/spec/diag"
)

func amqpChannel(b *source.Node) amqpbinding.Channel {
	exchange := b.Get("exchange")
	queue := b.Get("queue")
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

func amqpMessage(m *Message) amqpbinding.Message {
	return amqpbinding.Message{Type: text(m.Source.Bindings["amqp"].Get("messageType"))}
}

// checkAMQP warns of each field of an AMQP binding that the provider does not honour.
func (d *Document) checkAMQP(diags *diag.List) {
	unused := func(binding *source.Node, key, instead string) {
		if m, ok := binding.Member(key); ok {
			diags.Warnf(m.KeyPos, "%s has no effect here: "+instead, key).WithFix("remove it, unless other tools need it")
		}
	}
	for _, c := range d.Channels {
		b := c.Source.Bindings["amqp"]
		warnOfOtherFields(diags, b, "a channel's AMQP binding", "is", "exchange", "queue")
		warnOfOtherFields(diags, b.Get("exchange"), "an AMQP exchange", "name", "type", "durable", "autoDelete", "vhost")
		warnOfOtherFields(diags, b.Get("queue"), "an AMQP queue", "name", "durable", "exclusive", "autoDelete", "vhost")
		if read := amqpbinding.Of(&c.Spec); !read.IsQueue && read.Exchange.Type != "default" {
			unused(b, "queue", "without `is: queue`, each group has a queue of its own")
		}
		for _, m := range c.Messages {
			b := m.Source.Bindings["amqp"]
			warnOfOtherFields(diags, b, "a message's AMQP binding", "messageType", "contentEncoding")
			unused(b, "contentEncoding", "bodies are neither compressed nor decompressed")
		}
	}
	for _, op := range d.Operations {
		b := op.Source.Bindings["amqp"]
		warnOfOtherFields(diags, b, "an operation's AMQP binding",
			"expiration", "priority", "deliveryMode", "cc", "bcc", "timestamp", "mandatory", "ack", "userId", "replyTo")
		unused(b, "userId", "the property user_id is neither set nor checked")
		unused(b, "replyTo", "a reply's address comes from the operation's reply, or from bus.WithReplyTo")
		if isFalse(b.Get("mandatory")) && !op.Channel.Spec.Transient {
			unused(b, "mandatory", "on a durable channel, a publish that reaches no queue is an error")
		}
		if isFalse(b.Get("ack")) {
			unused(b, "ack", "an event is acked once its handler has returned")
		}
	}
}
