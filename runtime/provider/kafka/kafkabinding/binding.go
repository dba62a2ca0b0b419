// Package kafkabinding holds a document's Kafka bindings as plain data. It links no client.
package kafkabinding

import "github.com/evgen-dev/evgen/runtime/provider"

// Server is a server's binding.
type Server struct {
	SchemaRegistryURL string
}

// Channel is a channel's binding. Zero values mean the provider's defaults.
type Channel struct {
	// Topic replaces the address as the topic's name.
	Topic                string
	Partitions, Replicas int
	// Config holds topicConfiguration, by Kafka's own names.
	Config map[string]string
	// Sharers lists the addresses of the document's channels on this topic, where there are several.
	Sharers []string
}

// Protocol implements [provider.Binding].
func (Server) Protocol() string { return "kafka" }

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "kafka" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
