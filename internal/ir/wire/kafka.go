package wire

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
)

func kafkaServer(s *spec.Server) kafkabinding.Server {
	return kafkabinding.Server{SchemaRegistryURL: text(s.Bindings["kafka"].Get("schemaRegistryUrl"))}
}

func (o *outliner) kafkaChannel(b *source.Node) kafkabinding.Channel {
	c := kafkabinding.Channel{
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

// markSharers notes the channels with different addresses that are bound to one Kafka topic.
func markSharers(channels []*Channel) {
	topicOf := func(c *Channel) string { return cmp.Or(kafkabinding.Of(&c.Spec).Topic, c.Spec.Address) }
	addresses := map[string][]string{}
	for _, c := range channels {
		if topic := topicOf(c); c.Spec.Address != "" && !slices.Contains(addresses[topic], c.Spec.Address) {
			addresses[topic] = append(addresses[topic], c.Spec.Address)
		}
	}
	for _, c := range channels {
		if all := addresses[topicOf(c)]; c.Spec.Address != "" && len(all) > 1 {
			provider.Rebind(&c.Spec.Bindings, func(b *kafkabinding.Channel) { b.Sharers = all })
		}
	}
}
