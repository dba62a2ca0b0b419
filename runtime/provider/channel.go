package provider

import "time"

// Channel is a document's channel as a broker needs it. It is plain data, and
// zero values mean the provider's defaults.
type Channel struct {
	Name string
	// Address holds parameters as {name}. It is empty where it is known only at run time.
	Address string
	Params  []Param
	// Transient is set by `durable: false`, and on channels of requests or
	// replies. NATS then uses no stream.
	Transient bool

	NATS      NATSChannel
	Kafka     KafkaChannel
	AMQP      AMQPChannel
	MQTT      MQTTChannel
	WebSocket WebSocketChannel
}

// Param is a parameter of an address.
type Param struct {
	Name string
	// Enum lists its values, where the document does.
	Enum []string
	// Default fills the address when the caller gives no value.
	Default string
}

// NATSChannel holds a channel's stream settings from x-evgen.
type NATSChannel struct {
	Stream string
	// Retention is "limits", "interest" or "workqueue".
	Retention             string
	MaxAge                time.Duration
	MaxBytes, MaxMessages int64
	Replicas              int
}

// KafkaChannel holds a channel's Kafka binding.
type KafkaChannel struct {
	// Topic replaces the address as the topic's name.
	Topic                string
	Partitions, Replicas int
	// Config holds topicConfiguration, by Kafka's own names.
	Config map[string]string
	// Sharers lists the addresses of the document's channels on this topic, where
	// there are several. The bus fills it.
	Sharers []string
}

// AMQPChannel holds the AMQP bindings of a channel and its operations.
type AMQPChannel struct {
	// IsQueue is `is: queue`: the address names a queue, not a routing key.
	IsQueue  bool
	Exchange AMQPExchange
	Queue    AMQPQueue
	// Expiration, Priority and NonPersistent apply to published messages.
	Expiration    time.Duration
	Priority      uint8
	NonPersistent bool
	// CC and BCC are further routing keys of each one; a consumer does not see BCC.
	CC, BCC []string
	// Timestamp sets the property of that name.
	Timestamp bool
}

// AMQPExchange describes an exchange.
type AMQPExchange struct {
	Name, Type, VHost     string
	Transient, AutoDelete bool
}

// AMQPQueue describes a queue.
type AMQPQueue struct {
	Name, VHost                      string
	Transient, Exclusive, AutoDelete bool
}

// MQTTChannel holds the MQTT bindings of a channel's operations.
type MQTTChannel struct {
	PublishQoS, SubscribeQoS QoS
	Retain                   bool
	MessageExpiry            time.Duration
}

// QoS is an MQTT quality of service. The zero value is the default, at least once.
type QoS uint8

// The MQTT levels 1, 0 and 2.
const (
	AtLeastOnce QoS = iota
	AtMostOnce
	ExactlyOnce
)

// WebSocketChannel holds a channel's WebSocket binding.
type WebSocketChannel struct {
	Method         string
	Query, Headers []HandshakeField
}

// HandshakeField is a query parameter or header of a WebSocket handshake.
type HandshakeField struct {
	Param
	Required bool
}
