// Package provider is the contract between the bus and a broker.
//
// A provider moves bytes: it stores messages, hands them to groups and keeps
// them until they are acked. Validation, retries, order within a process, dead
// letter policy and metrics are written once above it, in package bus.
//
// [Provider] is all that must be implemented. The other interfaces here are
// optional; the bus looks for them and returns [ErrUnsupported] where a caller
// needs one that is missing. Package providertest checks an implementation.
package provider

import (
	"context"
	"iter"
	"slices"
)

// Provider is a connection to a broker. All methods are safe for concurrent use.
type Provider interface {
	// Capabilities says what the provider guarantees. It never changes.
	Capabilities() Capabilities

	// Publish returns nil only once the broker has accepted the message. It
	// returns when ctx ends, and keeps no reference to m or its slices. An error
	// wraps [ErrOutcomeUnknown] when the message may have been stored.
	Publish(ctx context.Context, m *Outgoing) (Position, error)

	// Subscribe returns once the group's position is fixed, so that a message
	// published afterwards reaches it. ctx bounds only this set-up. From then on
	// the provider calls deliver, which does not block, from any goroutine, and
	// survives lost connections until the consumer is closed.
	Subscribe(ctx context.Context, s Subscription, deliver func(Delivery)) (Consumer, error)

	// Close ends the connection and every goroutine. The bus has closed its
	// consumers by then.
	Close(ctx context.Context) error
}

// Capabilities are the guarantees that differ between brokers. The bus refuses
// a call that needs a missing one.
type Capabilities struct {
	// System names the broker as OpenTelemetry does: "nats", "kafka", "rabbitmq".
	System string
	// Headers is false where only the body travels.
	Headers bool
	// AttributePrefix starts the header of a CloudEvents attribute: "ce-" on
	// NATS, "ce_" on Kafka, "cloudEvents_" on AMQP and nothing on MQTT 5.
	AttributePrefix string
	// EscapeAttributes is true where the values of those headers are percent-encoded,
	// and the content type is one of them.
	EscapeAttributes bool
	// Directed is true where a connection has two ends, and neither receives what it sends.
	Directed bool
	// Exchanges is true where a reply is the response to its request. It comes to the
	// requester's inbox, whatever address the document gives it.
	Exchanges bool
	// Reserved lists the characters that a parameter value may not hold, beyond
	// those that [Template.Fill] refuses everywhere.
	Reserved string
	// Wildcards lists the characters that a whole address, given at run time, may
	// not hold, because the broker would read it as a pattern or as several.
	Wildcards string
	// Tombstones is true where a [Message.Tombstone] can be published.
	Tombstones bool
	// EncodedKeys is true where [Message.Key] is a field of the record, whose schema a
	// document can give. Elsewhere a key travels as text.
	EncodedKeys bool
	// SchemaRegistry is true where the server's binding may name a schema registry, and
	// a message's binding may require a schema id.
	SchemaRegistry bool
	// Groups is true where the instances of a group share its messages, and the
	// group keeps its place while none runs.
	Groups bool
	// Order is true where [Subscription.Ordered] holds across instances. Without
	// it the bus orders keys within one process only.
	Order bool
	// Dedup is true where the broker drops an [Outgoing.DedupID] that is repeated at one address.
	// Without it the bus drops repeats as it consumes them.
	Dedup bool
	// Expect is true where [Outgoing.Expect] is honoured.
	Expect bool
	// InboxPerRequest is true where an inbox costs no more than a publish. Each
	// request then has its own, and a responder need not echo a correlation id.
	InboxPerRequest bool
	// Starts lists the policies that a subscription may ask for by name.
	Starts []StartPolicy
}

// Provisioner is a provider whose broker needs streams, topics or queues.
type Provisioner interface {
	// Provision creates what is missing, unless [Config.NoCreate] is set, and
	// uses what exists as it is: it deletes nothing, and returns each difference
	// from t as drift. It fails where a channel could not work. The bus calls it
	// before a channel's first use, and again for each further document.
	Provision(ctx context.Context, t Topology) ([]Drift, error)
}

// Topology is what one document needs of a broker.
type Topology struct {
	// Channels have an address each. Several may share one.
	Channels []*Channel
	// Groups are the application's subscriptions as the document states them.
	// They hold their place from now on. Code may still override them, so the
	// first Subscribe of a group that has never been read decides its start.
	Groups []Subscription
}

// Durable returns a copy without the transient channels, and without the subscriptions that hold no place.
func (t Topology) Durable() Topology {
	return Topology{
		Channels: slices.DeleteFunc(slices.Clone(t.Channels), func(c *Channel) bool { return c.Transient }),
		Groups:   slices.DeleteFunc(slices.Clone(t.Groups), func(s Subscription) bool { return s.Group == "" || s.Channel.Transient }),
	}
}

// Drift is a setting of an existing resource that differs from the document's.
type Drift struct {
	Resource, Setting, Want, Have string
}

// Router is a provider whose bindings can put a channel somewhere other than at its address.
type Router interface {
	// Route returns the zero value for a channel that is where its address says.
	Route(c *Channel) Route
}

// Route is the place in a broker that holds a channel.
type Route struct {
	// Destination names it, as a topic does. It may hold parameters as {name}.
	Destination string
	// Sharers lists the addresses of all the channels there, where there are
	// several. A group has one position for them all.
	Sharers []string
}

// BatchPublisher is a provider that can pipeline publishes.
type BatchPublisher interface {
	// PublishBatch is Publish for each message, with its result at the same
	// index. The messages of one key are stored in the order given.
	PublishBatch(ctx context.Context, batch []Outgoing) []Result
}

// Result is the outcome of one publish of a batch.
type Result struct {
	Position Position
	Err      error
}

// Historian is a provider that keeps messages after they are consumed.
type Historian interface {
	// History yields what the channel holds at address, from start up to its end
	// at the time of the call. It moves no group.
	History(ctx context.Context, c *Channel, address Template, start Start) iter.Seq2[*Incoming, error]
}

// Inboxer is a provider that can give a requester an address of its own.
type Inboxer interface {
	// Inbox returns an address that only this consumer reads. A responder
	// publishes to it with [Outgoing.Reply] set. Like a subscription with no
	// group, it is live on return.
	Inbox(ctx context.Context, deliver func(Delivery)) (address string, c Consumer, err error)
}

// PeerNamer is a provider on which one instance holds all of an ordered group. That
// instance then hands work to the others, over a channel that the provider names.
type PeerNamer interface {
	// PeerChannel returns a transient channel for the instances of s's group. Its
	// address has one parameter, whose values are lower-case letters and digits. The
	// bus provisions it, subscribes to single addresses of it with no group, and
	// publishes up to 256 KiB at a time. Events travel on it, so it must need
	// the rights of the group's own service.
	PeerChannel(s Subscription) *Channel
}

// Pinger is a provider that can tell whether its broker answers.
type Pinger interface {
	Ping(ctx context.Context) error
}

// Inspector is a provider that can measure a channel and a group.
type Inspector interface {
	ChannelStats(ctx context.Context, c *Channel) (ChannelStats, error)
	// Lag counts the messages that the subscription's group has not acked.
	Lag(ctx context.Context, s Subscription) (uint64, error)
}

// ChannelStats describes what a broker holds for a channel.
type ChannelStats struct {
	// Resource names the stream, topic or queue.
	Resource string
	Messages uint64
	// Bytes and LastSequence are of the whole resource, and zero where the broker does not say.
	Bytes, LastSequence uint64
}
