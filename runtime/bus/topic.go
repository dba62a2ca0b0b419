package bus

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Channels with different addresses may be bound to one Kafka topic. A group has
// one place in that topic, so its subscriptions to them run as one consumer.

func kafkaTopic(ch *Channel) string { return cmp.Or(ch.Spec.Kafka.Topic, ch.Spec.Address) }

// markSharers fills [provider.KafkaChannel.Sharers].
func markSharers(channels []*Channel) {
	addresses := map[string][]string{}
	for _, ch := range channels {
		if topic := kafkaTopic(ch); ch.Spec.Address != "" && !slices.Contains(addresses[topic], ch.Spec.Address) {
			addresses[topic] = append(addresses[topic], ch.Spec.Address)
		}
	}
	for _, ch := range channels {
		if all := addresses[kafkaTopic(ch)]; ch.Spec.Address != "" && len(all) > 1 {
			ch.Spec.Kafka.Sharers = all
		}
	}
}

// topic returns the channel's topic where that does not tell its address, else "".
func (c *core) topic(ch *Channel) string {
	if k := &ch.Spec.Kafka; c.caps.System == "kafka" && (k.Topic != "" || len(k.Sharers) > 0) {
		return kafkaTopic(ch)
	}
	return ""
}

// reaches reports whether a message that the plan's consumer reads may be of the plan's channel.
func (p *plan) reaches(m *provider.Message) bool { return !p.sharing || mayBeAt(p.channel.template, m) }

// mayBeAt is also true where the transport tells no address.
func mayBeAt(t provider.Template, m *provider.Message) bool {
	_, ok := t.Match(make([]string, 0, 8), m.Address)
	return ok || m.Address == ""
}
