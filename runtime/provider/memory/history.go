package memory

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// backlog returns the stored records at address from start on, oldest first.
func (b *Broker) backlog(c *provider.Channel, address provider.Template, start provider.Start) ([]*record, error) {
	switch {
	case start.Policy == provider.StartNew, c.Transient && start.Policy == provider.StartDefault:
		return nil, nil
	case c.Transient:
		return nil, fmt.Errorf("deliver policy %q on channel %s, which is not durable: %w", start.Policy, c.Name, provider.ErrUnsupported)
	}
	var found []*record
	// Channels of different streams may overlap, as a.{x} and a.b do.
	searched := map[*stream]bool{}
	for _, s := range b.streams {
		if searched[s] {
			continue
		}
		searched[s] = true
		for _, r := range s.log {
			if !r.dropped && reaches(r, start) && matches(address, r.Address) &&
				(start.Policy != provider.StartLastPerSubject || r.Position.Sequence == r.subject.last) {
				found = append(found, r)
			}
		}
	}
	slices.SortFunc(found, func(x, y *record) int { return cmp.Compare(x.serial, y.serial) })
	if start.Policy == provider.StartLast && len(found) > 0 {
		found = found[len(found)-1:]
	}
	return found, nil
}

func reaches(r *record, start provider.Start) bool {
	switch start.Policy {
	case provider.StartSequence:
		return r.Position.Sequence >= start.Sequence
	case provider.StartTime:
		return !r.Time.Before(start.Time)
	}
	return true
}

func (p *Provider) read(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) ([]*record, error) {
	if c.Transient {
		return nil, fmt.Errorf("channel %s is not durable and has no history: %w", c.Name, provider.ErrUnsupported)
	}
	if err := p.lock(ctx); err != nil {
		return nil, err
	}
	defer p.broker.mu.Unlock()
	return p.broker.backlog(c, address, start)
}

// History implements [provider.Historian]. See [Limits.History] for how far back it goes.
func (p *Provider) History(ctx context.Context, c *provider.Channel, address provider.Template, start provider.Start) iter.Seq2[*provider.Incoming, error] {
	records, err := p.read(ctx, c, address, start)
	return each(ctx, records, err, func(r *record) *provider.Incoming {
		m := r.Incoming
		m.Message = r.Clone()
		return &m
	})
}

// each yields a copy of every item, or the error that ends the listing.
func each[S, T any](ctx context.Context, items []S, err error, clone func(S) *T) iter.Seq2[*T, error] {
	return providerkit.Sequence(func(yield func(*T) bool) error {
		if err != nil {
			return err
		}
		for _, item := range items {
			if ctx.Err() != nil || !yield(clone(item)) {
				return ctx.Err()
			}
		}
		return nil
	})
}

// ChannelStats implements [provider.Inspector].
func (p *Provider) ChannelStats(ctx context.Context, c *provider.Channel) (provider.ChannelStats, error) {
	records, err := p.read(ctx, c, c.Template(), provider.Start{})
	if err != nil {
		return provider.ChannelStats{}, err
	}
	b := p.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.stream(c, true)
	return provider.ChannelStats{
		Resource: s.name, Messages: uint64(len(records)), LastSequence: s.last,
		Bytes: uint64(s.unread + s.read - overhead*(len(s.log)-s.dropped)),
	}, nil
}

// Lag implements [provider.Inspector]. For a group that has no place yet, it
// counts what the group would start with.
func (p *Provider) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	if err := p.lock(ctx); err != nil {
		return 0, err
	}
	b := p.broker
	defer b.mu.Unlock()
	if g := b.groups[keyOf(s)]; g != nil {
		return uint64(g.lag()), nil
	}
	backlog, err := b.backlog(s.Channel, s.Address, s.Start)
	return uint64(len(backlog)), err
}
