package amqp

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// ChannelStats counts a queue channel's ready messages. An exchange holds none.
func (c *client) ChannelStats(ctx context.Context, ch *provider.Channel) (provider.ChannelStats, error) {
	if !isQueue(ch) || len(ch.Template().Params()) > 0 {
		return provider.ChannelStats{Resource: exchangeOf(ch)}, nil
	}
	name := queueName(ch, ch.Address)
	n, err := c.depth(ctx, name)
	return provider.ChannelStats{Resource: name, Messages: n}, err
}

// Lag adds what this process holds to the queue's ready messages. AMQP does not
// tell what other instances hold.
func (c *client) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	name := groupQueue(s.Channel, s.Address.String(), s.Group).name
	n, err := c.depth(ctx, name)
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range c.consumers {
		if k.queue.name == name && k.sessions != nil {
			if s := k.sessions.Current(); s.lease.Err() == nil {
				n += uint64(s.held.Load())
			}
		}
	}
	return n, err
}

func (c *client) depth(ctx context.Context, name string) (uint64, error) {
	var n uint64
	err := c.ask(ctx, func(a *admin) error {
		q, err := a.inspect(name)
		n = uint64(q.Messages)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("amqp: queue %s: %w", name, err)
	}
	return n, nil
}
