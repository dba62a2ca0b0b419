package provider

import (
	"encoding"
	"slices"
	"strings"
	"time"
)

// Message is what travels. A provider maps each field to its protocol's own
// place for it, and drops those that have none.
type Message struct {
	// Address is the channel's address with its parameters filled. On receipt it
	// is empty where the transport does not tell it.
	Address string
	// Key is the record key on brokers that have one.
	Key         string
	ContentType string
	// ReplyTo and CorrelationID are set on requests and replies alone.
	ReplyTo, CorrelationID string
	// Peer names one connection of a provider that serves many. A message
	// published with it goes to that connection alone.
	Peer string
	// Headers hold no header that belongs to the broker. A provider delivers
	// values byte for byte, or refuses the publish.
	Headers Headers
	Body    []byte
	// Tombstone marks a delete, which has no body: a Kafka record with a null
	// value, or the empty publish that clears a retained MQTT topic.
	Tombstone bool
	// Native holds what else the broker delivered, such as AMQP's properties, in the provider's
	// own form. It never changes. A dead letter keeps it for a replay, and a publish ignores it.
	Native encoding.BinaryMarshaler
}

// Clone returns a copy that shares no memory with m.
func (m *Message) Clone() Message {
	c := *m
	c.Headers = slices.Clone(m.Headers)
	c.Body = slices.Clone(m.Body)
	return c
}

// Header is one name and value.
type Header struct{ Name, Value string }

// Headers is a message's headers, in no particular order.
type Headers []Header

// Get returns the value of name. It prefers the exact spelling and accepts
// another case, because gateways and HTTP-minded clients change it.
func (h Headers) Get(name string) (value string, ok bool) {
	for i := range h {
		if h[i].Name == name {
			return h[i].Value, true
		}
		if !ok && len(h[i].Name) == len(name) && strings.EqualFold(h[i].Name, name) {
			value = h[i].Value
			ok = true
		}
	}
	return value, ok
}

// Set gives name the value, in place of any that it had.
func (h *Headers) Set(name, value string) {
	for i := range *h {
		if (*h)[i].Name == name {
			(*h)[i].Value = value
			return
		}
	}
	*h = append(*h, Header{name, value})
}

// Outgoing is a message to publish.
type Outgoing struct {
	Message
	Channel *Channel
	// Bindings are those of the operation that publishes.
	Bindings Bindings
	// DedupID is the same on every try of one publish, and is never empty.
	DedupID string
	Expect  Expect
	// Reply says that Address is not the channel's but a requester's own, from
	// [Message.ReplyTo] or [Inboxer]. Nothing is provisioned for it.
	Reply bool
}

// Expect makes a publish conditional on the last stored sequence.
type Expect struct {
	Scope ExpectScope
	// Sequence is zero for "nothing stored yet".
	Sequence uint64
}

// ExpectScope says whose last sequence is compared.
type ExpectScope uint8

// The scopes of an expectation.
const (
	ExpectNothing ExpectScope = iota
	ExpectStream
	ExpectSubject
)

// Position is where a broker stored a message. It is zero where it stores none.
type Position struct {
	Partition int32
	// Sequence is the stream sequence or the offset.
	Sequence uint64
	// Duplicate says that an earlier publish with this DedupID is the one stored.
	Duplicate bool
}

// Incoming is a received message. Its memory is never reused.
type Incoming struct {
	Message
	Position Position
	// Time is when the broker stored it, if known.
	Time time.Time
	// Deliveries counts how often the broker has handed it to this group, this
	// time included. It is 1 where the broker keeps no count.
	Deliveries int
	// Failures is what [Retrier.Retry] was last given for this message, or zero.
	Failures int
	// Shard names the part of an ordered group that the message belongs to, where
	// the instances each hold some parts, as they hold partitions. It is empty where
	// one instance holds all. The deliveries of one shard share a lease.
	Shard string
	// Volatile says that the broker will not deliver the message again, although the
	// group is durable. The bus then handles it even while it stops.
	Volatile bool
	// UniqueID says that the event's id alone identifies it, because its source cannot be trusted.
	UniqueID bool
	// Replay marks a message that came from [DeadLetterStore.Replay]. Its
	// Position is unique to that replay, or zero.
	Replay bool
	// Nonce tells apart messages that have no Position. A [Retrier] of such messages
	// draws it at random and keeps it through their retries; others leave it zero.
	Nonce uint64
}
