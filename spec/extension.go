package spec

import (
	"time"

	"github.com/evgen-dev/evgen/spec/diag"
)

// Envelope says how an event's id, type, time and the like travel.
type Envelope string

// The envelopes.
const (
	EnvelopeCloudEvents Envelope = "cloudevents"
	EnvelopeStructured  Envelope = "cloudevents-structured"
	EnvelopeFlat        Envelope = "flat"
	EnvelopeNone        Envelope = "none"
)

// Retention says when a NATS stream lets go of an event.
type Retention string

// The retention policies.
const (
	RetainLimits    Retention = "limits"
	RetainInterest  Retention = "interest"
	RetainWorkQueue Retention = "workqueue"
)

// ChannelExt is the x-evgen of a channel. A zero value means that the key is absent.
type ChannelExt struct {
	// Pos is the place of x-evgen, or that of the channel.
	Pos diag.Pos
	// Envelope is never empty: it is the channel's own, else the document's.
	Envelope Envelope
	// EnvelopeStated says that the channel or the document names it, and does not leave it to the default.
	EnvelopeStated        bool
	Stream                string
	Durable               *bool
	Retention             Retention
	MaxAge                time.Duration
	MaxBytes, MaxMessages int64
	Replicas              int
}

// MessageExt is the x-evgen of a message. A zero value means that the key is absent.
type MessageExt struct {
	// Pos is the place of x-evgen, or that of the message.
	Pos      diag.Pos
	Key      *Expression
	Category string
	// Entity and Action default to the parts of a name like order.created, split at its last dot.
	Entity, Action string
	Version        int
	Encrypt        bool
}

// DeliverPolicy says where a new group starts to read.
type DeliverPolicy string

// The deliver policies.
const (
	DeliverAll            DeliverPolicy = "all"
	DeliverLast           DeliverPolicy = "last"
	DeliverNew            DeliverPolicy = "new"
	DeliverLastPerSubject DeliverPolicy = "lastPerSubject"
	DeliverFromSequence   DeliverPolicy = "sequence"
	DeliverFromTime       DeliverPolicy = "time"
)

// Deliver is a policy with the sequence or the time that it needs.
type Deliver struct {
	Policy   DeliverPolicy
	Sequence uint64
	Time     time.Time
}

// Delivery says how a receiving operation or a trigger consumes. A zero value means that the key is absent.
type Delivery struct {
	Pos           diag.Pos
	Group         string
	Deliver       Deliver
	MaxDeliver    int
	Backoff       []time.Duration
	AckWait       time.Duration
	MaxAckPending int
	Concurrency   int
	// DiscardDeadLetters is set by deadLetter: false. An event that fails for good is then counted and dropped.
	DiscardDeadLetters bool
	// These are set by order: none, afterDeadLetter: continue and unknownMessages: skip.
	Unordered, ContinueAfterDeadLetter, SkipUnknown bool
	// RateLimit is in events a second.
	RateLimit   int
	OutageLimit time.Duration
}
