package provider

import (
	"context"
	"time"
)

// Subscription is a request to consume.
type Subscription struct {
	Channel *Channel
	// Bindings are those of the operation that receives.
	Bindings Bindings
	// Address is the channel's address, perhaps with some parameters fixed. A
	// provider may deliver more than matches it; the bus acks the rest.
	Address Template
	// Group is any text. With Address it identifies a durable position: the same
	// group on another address is another position. With no group the consumer
	// sees every message, takes none from a group and leaves nothing behind.
	Group string
	// Alongside says that the group must get copies. A channel on which groups
	// compete for each message refuses it with [ErrUnsupported].
	Alongside bool
	// ClientID names the consumer to a Kafka broker, in place of the application.
	ClientID string
	// Start applies on the group's first start; after that it resumes.
	Start Start
	// Ordered asks for messages in publish order (within a partition, on brokers
	// that partition by key), with no two instances of the group holding the
	// same key. Once a lease has ended, the next holder starts again from the
	// oldest message that was not acked. The bus holds back a key's later
	// messages while it retries one, and never defers an ordered delivery.
	Ordered bool
	// AckWait is the longest that a dead instance may keep its messages from the
	// others. It does not limit a handler: the provider renews what it holds.
	AckWait time.Duration
	// MaxPending bounds the deliveries that are handed over and not yet acked.
	MaxPending int
	// Monitor is told whenever the consumer cannot work, and when it works again.
	Monitor Monitor
}

// MaxPendingBytes is the size of the bodies held at which a provider stops
// fetching, whatever room [Subscription.MaxPending] leaves.
const MaxPendingBytes = 64 << 20

// Start says where a new group begins.
type Start struct {
	Policy   StartPolicy
	Sequence uint64
	Time     time.Time
}

// StartPolicy is a deliver policy, by its name in a document.
type StartPolicy string

// The deliver policies. StartDefault is the earliest message that the provider can give.
const (
	StartDefault        StartPolicy = ""
	StartAll            StartPolicy = "all"
	StartLast           StartPolicy = "last"
	StartNew            StartPolicy = "new"
	StartLastPerSubject StartPolicy = "lastPerSubject"
	StartSequence       StartPolicy = "sequence"
	StartTime           StartPolicy = "time"
)

// Consumer is a running subscription.
type Consumer interface {
	// Stop ends fetching; deliver is not called after it returns. What was
	// delivered stays held, and can still be acked.
	Stop()
	// Close stops, sends outstanding acks, gives the other deliveries back to the
	// group in order, and ends their leases. It returns by ctx's deadline.
	Close(ctx context.Context) error
}

// Delivery is a message that this instance holds until it is acked.
type Delivery interface {
	Message() *Incoming
	// Lease ends when the message may be with another instance: after a
	// rebalance, a lost connection or Close. Deliveries may share one lease. The
	// bus cancels the handler then and drops the delivery with no further call,
	// so the provider frees its place under MaxPending and delivers it anew.
	// The bus calls Err before each handler, and Err must then be right by the
	// clock, also in a process that has just woken: see providerkit.Lease.
	Lease() context.Context
	// Ack settles the message for the group. It is called at most once, in any
	// order among deliveries, and need not wait for the broker: a lost ack only
	// repeats the message.
	Ack()
}

// Retrier is a delivery whose broker can time a retry, so that a long wait takes
// no place under MaxPending and survives a restart. Otherwise the bus holds the delivery.
type Retrier interface {
	// Retry, in place of Ack, has the message delivered again after delay, to any
	// instance, with failures as its [Incoming.Failures].
	Retry(delay time.Duration, failures int)
}

// Refuser is a delivery whose sender waits for the outcome, and keeps the message
// until that is a success. The bus then makes one attempt, and no dead letter.
type Refuser interface {
	// Refuse is called in place of Ack. One of the two is called even after the
	// lease has ended, so the provider knows when the bus no longer holds the message.
	Refuse(Refusal)
}

// Refusal says why a message was not handled.
type Refusal struct {
	// Reason is empty where the sender should try again, after RetryAfter if that is set.
	Reason     Reason
	RetryAfter time.Duration
	// Err says what is wrong with the message. It is nil where a handler has failed.
	Err error
	// Untaken says that this subscription has no handler for the message, which another may have.
	Untaken bool
}

// CrashCounter is a delivery that can keep a durable count of the times that
// the process died while handling it. The bus runs a message that has used up
// its deliveries by itself, and uses the count to tell one that kills the
// process from those that were only nearby.
type CrashCounter interface {
	// RaiseCrashCount first makes earlier acks durable. It then adds one to the
	// count, as if the attempt that is about to start had crashed, and returns it.
	RaiseCrashCount(ctx context.Context) (int, error)
	// LowerCrashCount takes that one back, since the process has survived or the
	// attempt is put off. It returns once that is durable.
	LowerCrashCount(ctx context.Context) error
}
