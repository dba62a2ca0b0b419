package redis

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	beforeAll = "0-0"
	// scanPage is how many entries a scan holds at a time.
	scanPage = 64
)

// scan yields the entries from one bound to the other, by XRANGE or XREVRANGE.
func (p *connection) scan(ctx context.Context, command, stream, from, to string, page int) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for {
			reply, err := p.client.Do(ctx, command, stream, from, to, "count", page).Result()
			if err != nil {
				yield(entry{}, fmt.Errorf("reading stream %s: %w", stream, err))
				return
			}
			entries := parseEntries(reply)
			for _, e := range entries {
				if !yield(e, nil) {
					return
				}
				from = "(" + e.id
			}
			if len(entries) < page {
				return
			}
		}
	}
}

func (p *connection) lastID(ctx context.Context, stream string) (string, error) {
	for e, err := range p.scan(ctx, "xrevrange", stream, "+", "-", 1) {
		return e.id, err
	}
	return beforeAll, nil
}

// startID returns the ID after which a reader begins.
func (p *connection) startID(ctx context.Context, stream string, address provider.Template, start provider.Start) (string, error) {
	switch start.Policy {
	case provider.StartDefault, provider.StartAll:
		return beforeAll, nil
	case provider.StartNew:
		return p.lastID(ctx, stream)
	case provider.StartSequence:
		return idBefore(start.Sequence), nil
	case provider.StartTime:
		return idBefore(uint64(max(start.Time.UnixMilli(), 0)) << counterBits), nil
	case provider.StartLast:
		for e, err := range p.scan(ctx, "xrevrange", stream, "+", "-", scanPage) {
			if err != nil {
				return "", err
			}
			in := e.incoming(stream)
			if _, ok := address.Match(nil, in.Address); ok {
				return idBefore(in.Position.Sequence), nil
			}
		}
		return beforeAll, nil
	}
	return "", fmt.Errorf("deliver policy %q: %w", start.Policy, provider.ErrUnsupported)
}

// storedStream returns the stream of a channel that must be durable.
func (p *connection) storedStream(ctx context.Context, c *provider.Channel, address string) (string, error) {
	if c.Transient {
		return "", fmt.Errorf("channel %s is not durable, so Redis keeps nothing for it: %w", c.Name, provider.ErrUnsupported)
	}
	return p.existingStream(ctx, c, address)
}

// History implements [provider.Historian].
func (p *connection) History(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) iter.Seq2[*provider.Incoming, error] {
	return func(yield func(*provider.Incoming, error) bool) {
		var after, last string
		stream, err := p.storedStream(ctx, c, address.String())
		if err == nil {
			last, err = p.lastID(ctx, stream)
		}
		if err == nil {
			after, err = p.startID(ctx, stream, address, start)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for e, err := range p.scan(ctx, "xrange", stream, "("+after, last, scanPage) {
			if err != nil {
				yield(nil, err)
				return
			}
			if in := e.incoming(stream); !yield(&in, nil) {
				return
			}
		}
	}
}

// observe reads a stream with no group, and so leaves nothing in the server.
func (p *connection) observe(ctx context.Context, c *consumer) error {
	stream, err := p.streamFor(ctx, c.Channel, c.Address.String())
	if err != nil {
		return err
	}
	after, err := p.startID(ctx, stream, c.Address, c.Start)
	if err != nil {
		return err
	}
	held := newWindow(c.MaxPending)
	c.keepRunning(func() error {
		room, err := held.room(c.fetching)
		if err != nil {
			return err
		}
		reply, err := c.client.Do(c.fetching, "xread", "count", room, "block", longestBlock.Milliseconds(), "streams", stream, after).Result()
		if errors.Is(err, goredis.Nil) {
			return nil
		} else if err != nil {
			return err
		}
		for _, e := range parseRead(reply) {
			d := held.hold(c.life, e.incoming(stream))
			c.outlet.Deliver(&d)
			after = e.id
		}
		return nil
	})
	return nil
}

// ChannelStats implements [provider.Inspector]. Channels that share a stream share its figures.
func (p *connection) ChannelStats(ctx context.Context, c *provider.Channel) (provider.ChannelStats, error) {
	stream, err := p.storedStream(ctx, c, "")
	if err != nil {
		return provider.ChannelStats{}, err
	}
	info, err := p.client.XInfoStream(ctx, stream).Result()
	if err != nil {
		return provider.ChannelStats{}, fmt.Errorf("redis: stream %s: %w", stream, err)
	}
	last, _ := parseID(info.LastGeneratedID)
	return provider.ChannelStats{Resource: stream, Messages: uint64(info.Length), LastSequence: last.Sequence}, nil
}

// Lag implements [provider.Inspector]. For a group that has no place yet, it counts what the group would start with.
func (p *connection) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	stream, err := p.storedStream(ctx, s.Channel, s.Address.String())
	if err != nil {
		return 0, err
	}
	pipe := p.client.Pipeline()
	groups := pipe.XInfoGroups(ctx, stream)
	length := pipe.XLen(ctx, stream)
	replays := pipe.XLen(ctx, groupOf(s).replaysKey())
	if _, err := pipe.Exec(ctx); err != nil {
		return 0, fmt.Errorf("redis: stream %s: %w", stream, err)
	}
	g := goredis.XInfoGroup{Lag: -1}
	if i := slices.IndexFunc(groups.Val(), func(g goredis.XInfoGroup) bool { return g.Name == string(groupOf(s)) }); i >= 0 {
		g = groups.Val()[i]
	} else if g.LastDeliveredID, err = p.startID(ctx, stream, s.Address, s.Start); err != nil {
		return 0, err
	}
	lag := uint64(g.Pending + replays.Val())
	if g.Lag >= 0 {
		return lag + uint64(min(g.Lag, length.Val())), nil
	}
	// Redis does not know the lag of a group that began in the middle, until that has caught up.
	for _, err := range p.scan(ctx, "xrange", stream, "("+g.LastDeliveredID, "+", scanPage) {
		if err != nil {
			return 0, err
		}
		lag++
	}
	return lag, nil
}
