package bus

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Health returns nil if the bus is open and its broker answers.
func (b *Bus) Health(ctx context.Context) error {
	if b.isClosing() {
		return errClosed
	}
	pinger, ok := b.provider.(provider.Pinger)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, b.publishTimeout)
	defer cancel()
	return pinger.Ping(ctx)
}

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
	inspector, ok := b.provider.(provider.Inspector)
	if !ok {
		return Stats{}, b.unsupported("stream and lag figures")
	}
	stats := Stats{Channels: map[string]provider.ChannelStats{}}
	for _, c := range b.channels() {
		if c.Transient {
			continue
		}
		figures, err := inspector.ChannelStats(ctx, c)
		if err != nil {
			return Stats{}, fmt.Errorf("figures of channel %s: %w", c.Name, err)
		}
		stats.Channels[c.Name] = figures
	}
	for _, c := range b.running() {
		if c.sub.Group == "" || c.sub.Channel.Transient {
			continue
		}
		lag, err := inspector.Lag(ctx, c.sub)
		if err != nil {
			return Stats{}, fmt.Errorf("lag of group %s: %w", c.sub.Group, err)
		}
		stats.Groups = append(stats.Groups, GroupStats{c.sub.Group, c.sub.Channel.Name, c.sub.Address.String(), lag})
	}
	return stats, nil
}
