package wire

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// value returns a binding's value. Many may be given as a schema, which counts where it settles on one value.
func value(n *source.Node) *source.Node {
	if !n.Is(source.Object) {
		return n
	}
	if enum := n.Get("enum").Elements(); len(enum) == 1 {
		return enum[0]
	}
	return cmp.Or(n.Get("const"), n.Get("default"))
}

func text(n *source.Node) string { return value(n).Str() }

func texts(nodes []*source.Node) []string {
	var all []string
	for _, n := range nodes {
		if !n.Is(source.Null) {
			all = append(all, n.Str())
		}
	}
	return all
}

func isFalse(n *source.Node) bool { return n.Str() == "false" }

// number reads a whole number from 0 to limit. Anything else is zero, which leaves the provider's default.
func (o *outliner) number(n *source.Node, limit int64) (number int64, ok bool) {
	if n = value(n); n == nil || n.Is(source.Null) {
		return 0, false
	}
	number, err := strconv.ParseInt(n.Str(), 10, 64)
	if err != nil || number < 0 || number > limit {
		o.diags.Warnf(n.Pos, "this binding takes a whole number from 0 to %d, so its default is used", limit).Mend("write such a number, or remove the key")
		return 0, false
	}
	return number, true
}

func (o *outliner) count(n *source.Node, limit int64) int {
	number, _ := o.number(n, limit)
	return int(number)
}

func (o *outliner) duration(n *source.Node, unit time.Duration) time.Duration {
	number, _ := o.number(n, math.MaxUint32)
	return time.Duration(number) * unit
}

func (o *outliner) qos(n *source.Node) provider.QoS {
	level, ok := o.number(n, 2)
	if !ok {
		return provider.AtLeastOnce
	}
	return [...]provider.QoS{provider.AtMostOnce, provider.AtLeastOnce, provider.ExactlyOnce}[level]
}

func (o *outliner) kafkaChannel(b *source.Node) provider.KafkaChannel {
	c := provider.KafkaChannel{
		Topic: text(b.Get("topic")), Partitions: o.count(b.Get("partitions"), math.MaxInt32), Replicas: o.count(b.Get("replicas"), math.MaxInt16),
	}
	config := b.Get("topicConfiguration")
	for _, key := range config.Keys() {
		if c.Config == nil {
			c.Config = map[string]string{}
		}
		c.Config[key] = cmp.Or(config.Get(key).Str(), strings.Join(texts(config.Get(key).Elements()), ","))
	}
	return c
}

func amqpChannel(b *source.Node) provider.AMQPChannel {
	exchange, queue := b.Get("exchange"), b.Get("queue")
	return provider.AMQPChannel{
		// Authors who describe only a queue often leave out `is`.
		IsQueue: b.Get("is").Str() == "queue" || b.Get("is") == nil && queue != nil && exchange == nil,
		Exchange: provider.AMQPExchange{
			Name: exchange.Get("name").Str(), Type: exchange.Get("type").Str(), VHost: exchange.Get("vhost").Str(),
			Transient: isFalse(exchange.Get("durable")), AutoDelete: exchange.Get("autoDelete").True(),
		},
		Queue: provider.AMQPQueue{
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

// mqttChannel reads what belongs on operations, and is found on channels too. An operation's binding wins.
func (o *outliner) mqttChannel(b *source.Node) provider.MQTTChannel {
	qos := o.qos(b.Get("qos"))
	return provider.MQTTChannel{PublishQoS: qos, SubscribeQoS: qos, Retain: b.Get("retain").True()}
}

func webSocketChannel(b *source.Node) provider.WebSocketChannel {
	return provider.WebSocketChannel{Method: b.Get("method").Str(), Query: handshake(b.Get("query")), Headers: handshake(b.Get("headers"))}
}

func handshake(schema *source.Node) []provider.HandshakeField {
	var fields []provider.HandshakeField
	required, properties := texts(schema.Get("required").Elements()), schema.Get("properties")
	for _, name := range properties.Keys() {
		p := properties.Get(name)
		field := provider.HandshakeField{Required: slices.Contains(required, name)}
		field.Param = provider.Param{Name: name, Enum: texts(p.Get("enum").Elements()), Default: text(p)}
		fields = append(fields, field)
	}
	return fields
}

// bindOperation adds to a channel what the bindings of one of its operations say of it. An operation's
// binding describes the messages whichever side sends them, so one that receives yields only to one that sends.
func (o *outliner) bindOperation(c *provider.Channel, op *spec.Operation) {
	set := func(n *source.Node, name string, action spec.Action, apply func(*source.Node)) {
		if earlier := o.stated[setting{c, name}]; n != nil && (earlier == "" || earlier != action && op.Action == action) {
			o.stated[setting{c, name}] = op.Action
			apply(n)
		}
	}
	amqp, mqtt := op.Bindings["amqp"], op.Bindings["mqtt"]
	set(amqp.Get("expiration"), "expiration", spec.Send, func(n *source.Node) { c.AMQP.Expiration = o.duration(n, time.Millisecond) })
	set(amqp.Get("priority"), "priority", spec.Send, func(n *source.Node) { c.AMQP.Priority = uint8(o.count(n, math.MaxUint8)) })
	set(amqp.Get("deliveryMode"), "deliveryMode", spec.Send, func(n *source.Node) { c.AMQP.NonPersistent = n.Str() == "1" })
	set(amqp.Get("cc"), "cc", spec.Send, func(n *source.Node) { c.AMQP.CC = routingKeys(n) })
	set(amqp.Get("bcc"), "bcc", spec.Send, func(n *source.Node) { c.AMQP.BCC = routingKeys(n) })
	set(amqp.Get("timestamp"), "timestamp", spec.Send, func(n *source.Node) { c.AMQP.Timestamp = n.True() })
	set(mqtt.Get("qos"), "publish", spec.Send, func(n *source.Node) { c.MQTT.PublishQoS = o.qos(n) })
	set(mqtt.Get("qos"), "subscribe", spec.Receive, func(n *source.Node) { c.MQTT.SubscribeQoS = o.qos(n) })
	set(mqtt.Get("retain"), "retain", spec.Send, func(n *source.Node) { c.MQTT.Retain = n.True() })
	set(mqtt.Get("messageExpiryInterval"), "expiry", spec.Send, func(n *source.Node) { c.MQTT.MessageExpiry = o.duration(n, time.Second) })
}

// setting is one that an operation's binding gives a channel.
type setting struct {
	channel *provider.Channel
	name    string
}
