package memory

import (
	"context"
	"fmt"
	"iter"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func cloneLetter(l *provider.DeadLetter) *provider.DeadLetter {
	c := *l
	c.Message = l.Message.Clone()
	return &c
}

func letterSize(l *provider.DeadLetter) int { return wireSize(&l.Message) + len(l.Error) + overhead }

// PutDeadLetter implements [provider.DeadLetterStore]. Past [Limits.Unread] it
// refuses the letter, which leaves the original with its group.
func (p *Provider) PutDeadLetter(ctx context.Context, _ *provider.Channel, l *provider.DeadLetter) error {
	if err := p.lock(ctx); err != nil {
		return err
	}
	b := p.broker
	defer b.mu.Unlock()
	if b.letterIndex[l.ID] != nil {
		return nil
	}
	if b.letterBytes > 0 && b.letterBytes+letterSize(l) > b.limits.Unread {
		return fmt.Errorf("%w: replay or purge some of its %d dead letters", ErrFull, b.letters.Len())
	}
	b.letterBytes += letterSize(l)
	b.letterIndex[l.ID] = b.letters.PushBack(cloneLetter(l))
	return nil
}

// DeadLetters implements [provider.DeadLetterStore].
func (p *Provider) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	var found []*provider.DeadLetter
	err := p.lock(ctx)
	if err == nil {
		for e := p.broker.letters.Front(); e != nil; e = e.Next() {
			if l := e.Value.(*provider.DeadLetter); q.Matches(l) {
				found = append(found, l)
			}
		}
		p.broker.mu.Unlock()
	}
	return each(ctx, found, err, cloneLetter)
}

// Replay implements [provider.DeadLetterStore].
func (p *Provider) Replay(ctx context.Context, _ *provider.Channel, l *provider.DeadLetter) error {
	if l.Group == "" {
		return fmt.Errorf("dead letter %s has no group to replay it to: %w", l.ID, provider.ErrUnsupported)
	}
	if err := p.lock(ctx); err != nil {
		return err
	}
	b := p.broker
	defer b.mu.Unlock()
	b.serial++
	g := b.group(groupKey{name: l.Group, address: l.Subscription})
	g.enqueue(&record{
		Incoming: provider.Incoming{Message: l.Message.Clone(), Time: l.PublishedAt, Deliveries: 1, Replay: true},
		serial:   b.serial,
	})
	g.dispatch()
	return nil
}

// DeleteDeadLetter implements [provider.DeadLetterStore].
func (p *Provider) DeleteDeadLetter(ctx context.Context, _ *provider.Channel, l *provider.DeadLetter) error {
	if err := p.lock(ctx); err != nil {
		return err
	}
	b := p.broker
	defer b.mu.Unlock()
	if e := b.letterIndex[l.ID]; e != nil {
		b.letterBytes -= letterSize(b.letters.Remove(e).(*provider.DeadLetter))
		delete(b.letterIndex, l.ID)
	}
	return nil
}
