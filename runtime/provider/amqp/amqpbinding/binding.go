// Package amqpbinding holds a document's AMQP bindings as plain data. It links no client.
package amqpbinding

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Channel is a channel's binding. Zero values mean the provider's defaults.
type Channel struct {
	// IsQueue is `is: queue`: the address names a queue, not a routing key.
	IsQueue  bool
	Exchange Exchange
	Queue    Queue
}

// Exchange describes an exchange.
type Exchange struct {
	Name, Type, VHost     string
	Transient, AutoDelete bool
}

// Queue describes a queue.
type Queue struct {
	Name, VHost                      string
	Transient, Exclusive, AutoDelete bool
}

// Operation is an operation's binding, which applies to the messages that it publishes.
type Operation struct {
	Expiration    time.Duration
	Priority      uint8
	NonPersistent bool
	// CC and BCC are further routing keys. A consumer does not see BCC.
	CC, BCC []string
	// Timestamp sets the property of that name.
	Timestamp bool
}

// Message is a message's binding.
type Message struct {
	// Type is messageType, which sets the property type.
	Type string
}

// Protocol implements [provider.Binding].
func (Message) Protocol() string { return "amqp" }

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "amqp" }

// Protocol implements [provider.Binding].
func (Operation) Protocol() string { return "amqp" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
