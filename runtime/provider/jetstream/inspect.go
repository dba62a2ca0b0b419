package jetstream

import (
	"context"
	"fmt"
	"iter"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// History implements [provider.Historian].
func (p *Provider) History(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) iter.Seq2[*provider.Incoming, error] {
	s, err := p.historyScan(ctx, c, address, start)
	return providerkit.Sequence(func(yield func(*provider.Incoming) bool) error {
		if err != nil {
			return fmt.Errorf("nats: history of channel %s: %w", c.Name, err)
		}
		pass := *s
		for m, err := range pass.messages(ctx) {
			if err != nil {
				return err
			}
			if _, fits := address.Match(nil, m.Subject); fits {
				in := &provider.Incoming{}
				fill(in, m.Msg, m.receipt)
				if !yield(in) {
					break
				}
			}
		}
		return nil
	})
}

func (p *Provider) historyScan(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) (*scan, error) {
	r, err := p.route(ctx, c, address)
	if err != nil {
		return nil, err
	}
	if r.config.Retention != natsjs.LimitsPolicy {
		return nil, fmt.Errorf("stream %s drops messages once they are consumed: %w", r.name, provider.ErrUnsupported)
	}
	return newScan(ctx, r.stream, subject.Filter(address), start)
}

// ChannelStats implements [provider.Inspector].
func (p *Provider) ChannelStats(ctx context.Context, c *provider.Channel) (provider.ChannelStats, error) {
	r, err := p.route(ctx, c, c.Template())
	if err != nil {
		return provider.ChannelStats{}, err
	}
	stats, err := ask(ctx, p, func(ctx context.Context) (provider.ChannelStats, error) { return r.stats(ctx, c.Template()) })
	if err != nil {
		return stats, fmt.Errorf("nats: stream %s: %w", r.name, err)
	}
	return stats, nil
}

func (r *route) stats(ctx context.Context, address provider.Template) (stats provider.ChannelStats, err error) {
	info, err := r.info(ctx)
	if err != nil {
		return stats, err
	}
	filter := subject.Filter(address)
	stats = provider.ChannelStats{Resource: r.name, Messages: info.State.Msgs, Bytes: info.State.Bytes, LastSequence: info.State.LastSeq}
	if len(info.Config.Subjects) == 1 && subject.Covers(filter, info.Config.Subjects[0]) {
		return stats, nil
	}
	counts, err := r.subjects(ctx, filter)
	if err != nil {
		return stats, err
	}
	stats.Messages = 0
	for s, n := range counts {
		if _, fits := address.Match(nil, s); fits {
			stats.Messages += n
		}
	}
	return stats, nil
}

// Lag implements [provider.Inspector]. It includes queued replays.
func (p *Provider) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	if s.Group == "" {
		return 0, fmt.Errorf("nats: only a group has a lag: %w", provider.ErrUnsupported)
	}
	g, err := p.newGroup(ctx, s)
	if err != nil {
		return 0, groupError(s, err)
	}
	lag, err := ask(ctx, p, func(ctx context.Context) (uint64, error) {
		events, err := g.find(ctx)
		if missing(err) {
			stats, err := g.route.stats(ctx, s.Address)
			return stats.Messages, err
		}
		if err != nil {
			return 0, err
		}
		replays, err := g.home.consumer(ctx, g.id)
		if missing(err) {
			err = nil
		}
		return unacked(events) + unacked(replays), err
	})
	if err != nil {
		return 0, groupError(s, err)
	}
	return lag, nil
}

func unacked(info *natsjs.ConsumerInfo) uint64 {
	if info == nil {
		return 0
	}
	return info.NumPending + uint64(info.NumAckPending)
}
