package bus

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Delivery says how a subscription consumes. Zero values mean the defaults.
type Delivery struct {
	// Group is shared by the instances that divide the events among them.
	Group string
	// ClientID names the consumer to a Kafka broker, in place of the application.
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
}

const (
	defaultMaxDeliver    = 6
	defaultAckWait       = 30 * time.Second
	defaultMaxAckPending = 4096
	// defaultConcurrency applies to keyed events and to requests. Other events
	// are handled one at a time, since nothing says which of them may overtake.
	defaultConcurrency = 16
)

var defaultBackoff = []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, 15 * time.Second}

func (d Delivery) check() error {
	if d.MaxDeliver < 0 || d.AckWait < 0 || d.MaxAckPending < 0 || d.Concurrency < 0 || len(d.Backoff) > 0 && slices.Min(d.Backoff) < 0 {
		return errors.New("maxDeliver, backoff, ackWait, maxAckPending and concurrency cannot be negative")
	}
	return nil
}

func (d Delivery) subscription(c *provider.Channel, address provider.Template) provider.Subscription {
	return provider.Subscription{
		Channel: c, Address: address, Group: d.Group, ClientID: d.ClientID, Start: d.Start,
		AckWait: cmp.Or(d.AckWait, defaultAckWait), MaxPending: cmp.Or(d.MaxAckPending, defaultMaxAckPending),
	}
}

func (d Delivery) maxDeliver() int { return cmp.Or(d.MaxDeliver, defaultMaxDeliver) }

// wait returns the pause after the given number of failures.
func (d Delivery) wait(failures int) time.Duration {
	backoff := d.Backoff
	if len(backoff) == 0 {
		backoff = defaultBackoff
	}
	return backoff[min(failures, len(backoff))-1]
}

func (c *core) checkStart(s provider.Start) error {
	if s.Policy != provider.StartDefault && !slices.Contains(c.caps.Starts, s.Policy) {
		return c.unsupported("deliver: " + string(s.Policy))
	}
	return nil
}

func hasKey(m Message) bool { return m.Info().Key.In != "" || m.Info().Keyed }
