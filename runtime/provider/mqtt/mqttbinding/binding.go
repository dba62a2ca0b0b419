// Package mqttbinding holds a document's MQTT bindings as plain data. It links no client.
package mqttbinding

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Server is a server's binding.
type Server struct {
	ClientID     string
	CleanSession bool
	// KeepAlive is 30 seconds if zero, and SessionExpiry is for ever.
	KeepAlive, SessionExpiry time.Duration
	// NoKeepAlive is `keepAlive: 0`: neither side checks that the other is there.
	NoKeepAlive bool
	// SessionEndsOnDisconnect is `sessionExpiryInterval: 0`.
	SessionEndsOnDisconnect bool
	Will                    Will
}

// Will is the message that a broker publishes for a client that vanishes.
type Will struct {
	Topic, Message string
	QoS            QoS
	Retain         bool
}

// Channel is what a subscriber must know of a channel's operations.
type Channel struct {
	// Retained says that at least one of them publishes retained messages.
	Retained bool
}

// Operation is an operation's binding. QoS applies to a subscription too.
type Operation struct {
	QoS           QoS
	Retain        bool
	MessageExpiry time.Duration
}

// Message is a message's binding. It applies on MQTT 5.
type Message struct {
	// UTF8 is `payloadFormatIndicator: 1`.
	UTF8 bool
	// ResponseTopic goes with each publish that has no reply address of its own.
	ResponseTopic string
}

// QoS is a quality of service. The zero value is the default, at least once.
type QoS uint8

// The levels 1, 0 and 2.
const (
	AtLeastOnce QoS = iota
	AtMostOnce
	ExactlyOnce
)

// Protocol implements [provider.Binding].
func (Server) Protocol() string { return "mqtt" }

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "mqtt" }

// Protocol implements [provider.Binding].
func (Operation) Protocol() string { return "mqtt" }

// Protocol implements [provider.Binding].
func (Message) Protocol() string { return "mqtt" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
