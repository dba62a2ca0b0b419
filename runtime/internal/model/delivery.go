package model

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Delivery says how a subscription consumes. Zero values mean the defaults.
type Delivery struct {
	// Group is shared by the instances that divide the events among them.
	Group string
	// ClientID names the consumer to the broker, in place of the application.
	ClientID string
	// Start is where a new group begins.
	Start provider.Start
	// MaxDeliver is the number of attempts before an event is a dead letter.
	MaxDeliver int
	// Backoff lists the waits between attempts. The last one repeats.
	Backoff []time.Duration
	// AckWait is the longest that a dead instance keeps its events from the others.
	AckWait time.Duration
	// MaxAckPending bounds the events that are held and not yet acked.
	MaxAckPending int
	// Concurrency is the number of handlers that may run at once.
	Concurrency int
	// DiscardDeadLetters counts and drops an event that would be a dead letter.
	DiscardDeadLetters bool
	// ContinueAfterDeadLetter lets a key's later events be handled once one is a dead letter.
	ContinueAfterDeadLetter bool
	// Unordered handles events in any order, although they have keys.
	Unordered bool
	// SkipUnknown acks and counts an event of a type that the document does not list.
	SkipUnknown bool
	// RateLimit is the most events that an instance starts to handle in a second.
	RateLimit float64
	// OutageLimit is how long an outage may last before failures cost attempts again.
	OutageLimit time.Duration
}
