package bus

import (
	"context"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Health returns nil if the bus is open, its broker answers and each of its consumers
// can work. A group that is paused is healthy, also by an outage: a restart would not help.
func (b *Bus) Health(ctx context.Context) error { return b.core().Health(ctx) }

// State is what a consumer is doing.
type State string

// The states of a consumer.
const (
	StateRunning State = "running" // it handles events, or stands by for another instance
	StatePaused  State = "paused"  // by [Bus.Pause]
	StateOutage  State = "outage"  // events fail across keys, so it tries one now and then
	StateFailing State = "failing" // it cannot work with the broker, and [Bus.Health] fails
)

// ConsumerStatus is the state of a group at one address, in this process.
type ConsumerStatus struct {
	Group, Channel, Address string
	State                   State
	// Since is when a pause or an outage began.
	Since time.Time
	// Cause is the latest failure of an outage, or why the consumer cannot work.
	Cause error
	// Waiting counts the events that wait in the broker behind a dead letter or a long
	// retry, and BlockedKeys the keys that wait behind a dead letter.
	Waiting, BlockedKeys int
}

// Status is the health report: what each running consumer is doing. It asks no broker.
func (b *Bus) Status() []ConsumerStatus {
	var all []ConsumerStatus
	for _, c := range b.core().Consumers() {
		sub := c.Subscription
		s := ConsumerStatus{
			Group: sub.Group, Channel: sub.Channel.Name, Address: sub.Address.String(),
			State: StateRunning, Waiting: c.Waiting, BlockedKeys: c.BlockedKeys,
		}
		switch {
		case c.Err != nil:
			s.State = StateFailing
			s.Cause = c.Err
		case !c.PausedAt.IsZero():
			s.State = StatePaused
			s.Since = c.PausedAt
		case !c.OutageAt.IsZero():
			s.State = StateOutage
			s.Since = c.OutageAt
			s.Cause = c.Cause
		}
		all = append(all, s)
	}
	return all
}

// Metrics returns the counters as they stand.
func (b *Bus) Metrics() metrics.Snapshot { return b.core().Metrics() }

// Drift returns the settings in which the broker's existing streams, topics and
// groups differ from the document. Each was also logged.
func (b *Bus) Drift() []provider.Drift { return b.core().Drift() }

// Stats is the broker's figures for the bus's channels and running groups.
type Stats struct {
	// Channels is keyed by name. Transient channels store nothing and are left out.
	Channels map[string]provider.ChannelStats
	Groups   []GroupStats
}

// GroupStats is how far behind a group is.
type GroupStats struct {
	Group, Channel, Address string
	// Lag counts the events that the group has not acked.
	Lag uint64
}

// Stats asks the broker for its figures.
func (b *Bus) Stats(ctx context.Context) (Stats, error) {
	inspector, channels, err := b.core().Inspector()
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{Channels: map[string]provider.ChannelStats{}}
	for _, c := range channels {
		if c.Transient {
			continue
		}
		stats.Channels[c.Name], err = inspector.ChannelStats(ctx, c)
		if err != nil {
			return Stats{}, fmt.Errorf("figures of channel %s: %w", c.Name, err)
		}
	}
	for _, c := range b.core().Consumers() {
		sub := c.Subscription
		if sub.Group == "" || sub.Channel.Transient {
			continue
		}
		lag, err := inspector.Lag(ctx, sub)
		if err != nil {
			return Stats{}, fmt.Errorf("lag of group %s: %w", sub.Group, err)
		}
		stats.Groups = append(stats.Groups, GroupStats{sub.Group, sub.Channel.Name, sub.Address.String(), lag})
	}
	return stats, nil
}

// Lag counts the events that an operation's group has not acked. The group need not run on
// this bus. The error wraps [ErrUnsupported] where the broker keeps no such figure.
func (b *Bus) Lag(ctx context.Context, op *Operation) (uint64, error) { return b.core().Lag(ctx, op) }

// SetAside counts the dead letters and the waiting events of an operation's group as one figure. It is for
// RabbitMQ, where listing them needs the right to write. Elsewhere the error wraps [ErrUnsupported].
func (b *Bus) SetAside(ctx context.Context, op *Operation) (uint64, error) {
	return b.core().SetAside(ctx, op)
}
