package jetstream

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func (c *companion) letterSubject(id string) string {
	if id == "" || id != token(id) {
		id = token(id) + "_" + digest(id)
	}
	return c.subject("dead", id)
}

// PutDeadLetter implements [provider.DeadLetterStore].
func (p *Provider) PutDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	home, err := p.companionOf(ctx, c)
	if err == nil {
		err = home.putLetter(ctx, home.letterSubject(l.ID), l)
	}
	if err != nil {
		return fmt.Errorf("nats: store dead letter %s: %w", l.ID, p.homeless(c, err))
	}
	return nil
}

// homeless marks err as [provider.ErrUnsupported] where it says that a core
// channel has no stream for its letters, and cannot get one.
func (p *Provider) homeless(c *provider.Channel, err error) error {
	noJetStream := errors.Is(err, nats.ErrNoResponders) || hasCode(err, natsjs.JSErrCodeJetStreamNotEnabled, natsjs.JSErrCodeJetStreamNotEnabledForAccount)
	if c.Transient && (noJetStream || p.noCreate && missing(err)) {
		return fmt.Errorf("%w: %w", provider.ErrUnsupported, err)
	}
	return err
}

// DeleteDeadLetter implements [provider.DeadLetterStore].
func (p *Provider) DeleteDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	home, err := p.companionOf(ctx, c)
	if err != nil {
		return err
	}
	err = p.retry(ctx, func(ctx context.Context) error {
		head, err := home.read(ctx, home.letterSubject(l.ID))
		if err != nil || head.Sequence == 0 {
			return err
		}
		return home.remove(ctx, append([]uint64{head.Sequence}, partsOf(head.Header)...)...)
	})
	if err != nil {
		return fmt.Errorf("nats: delete dead letter %s: %w", l.ID, err)
	}
	return nil
}

// DeadLetters implements [provider.DeadLetterStore]. A letter that cannot be read
// is yielded as an error, and the others follow it.
func (p *Provider) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		scans, err := p.letterScans(ctx, q)
		if err != nil {
			yield(nil, fmt.Errorf("nats: list dead letters: %w", err))
			return
		}
		for home, s := range scans {
			for m, err := range s.messages(ctx) {
				if err != nil {
					yield(nil, err)
					return
				}
				l, err := home.readLetter(ctx, m.Msg)
				if errors.Is(err, errLetterGone) && home.deleted(ctx, m.Msg) {
					continue
				}
				if (err != nil || q.Matches(l)) && !yield(l, err) {
					return
				}
			}
		}
	}
}

func (c *companion) deleted(ctx context.Context, head *nats.Msg) bool {
	sequence, err := c.lastOn(ctx, head.Subject)
	return err == nil && sequence == 0
}

// letterScans fixes the end of every scan first, so that a replay that fails again is not listed.
func (p *Provider) letterScans(ctx context.Context, q provider.DeadLetterQuery) (iter.Seq2[*companion, *scan], error) {
	var homes []*companion
	scans := map[*companion]*scan{}
	for _, c := range q.Channels {
		home, err := p.companionOf(ctx, c)
		if err != nil {
			return nil, err
		}
		if scans[home] != nil {
			continue
		}
		filter := home.subject("dead", "*")
		if q.ID != "" {
			filter = home.letterSubject(q.ID)
		}
		switch scans[home], err = newScan(ctx, home.stream, filter, provider.Start{}); {
		case err == nil:
			homes = append(homes, home)
		case !missing(err) && !errors.Is(p.homeless(c, err), provider.ErrUnsupported):
			return nil, err
		}
	}
	return func(yield func(*companion, *scan) bool) {
		for _, home := range homes {
			if !yield(home, scans[home]) {
				return
			}
		}
	}, nil
}
