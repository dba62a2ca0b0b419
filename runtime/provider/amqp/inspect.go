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
	q := groupQueue(s.Channel, s.Address.String(), s.Group)
	lag, err := c.depth(ctx, q.name)
	if notFound(err) && c.config.NoCreate {
		return 0, fmt.Errorf("%w: %w", err, provider.ErrNoCreate)
	}
	if err != nil {
		return 0, err
	}
	if s.Ordered && q.lasting() {
		front, err := c.depth(ctx, frontQueue(q).name)
		if err != nil && !channelRefusal(err) {
			return 0, err
		}
		lag += front
	}
	return lag + c.heldFrom(q.name), nil
}

// CountLetters implements [provider.LetterCounter]. It misses what a listing holds at that moment.
func (c *client) CountLetters(ctx context.Context, ch *provider.Channel, group string) (uint64, error) {
	n, err := c.depth(ctx, letterQueue(ch, group).name)
	if notFound(err) {
		return 0, nil
	}
	return n, err
}

// heldFrom counts the messages of a queue that this client's consumers hold.
func (c *client) heldFrom(name string) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var held uint64
	for k := range c.consumers {
		if k.queue.name != name || k.sessions == nil {
			continue
		}
		if s := k.sessions.Current(); s.lease.Err() == nil {
			held += uint64(s.backlog.held())
		}
	}
	return held
}

func (c *client) depth(ctx context.Context, name string) (uint64, error) {
	var n uint64
	err := c.onPublisher(ctx, func(a *admin) error {
		q, err := a.inspect(name)
		n = uint64(q.Messages)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("amqp: queue %s: %w", name, err)
	}
	return n, nil
}
