package bus

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Outcome is the result of one event of a batch.
type Outcome struct {
	Receipt
	Err error
}

// batchChunk bounds the encoded events held at once. The timeout applies to each chunk.
const batchChunk = 4096

// PublishBatch publishes events without waiting for each, and returns their
// outcomes at the same indexes. It is not atomic: one that is invalid or refused
// does not hold back the others. The error is nil if all were stored, and
// otherwise wraps the first failure.
func PublishBatch[P, H, A any](ctx context.Context, b *Bus, c *ChannelOf[A], m *MessageOf[P, H], events []Outgoing[P, H, A], opts ...PublishOption) ([]Outcome, error) {
	outcomes := make([]Outcome, len(events))
	drafts := make([]*draft, 0, min(len(events), batchChunk))
	var e Outgoing[P, H, A] // a copy, since encoding may fill in the correlation id
	for start := 0; start < len(events); start += batchChunk {
		drafts = drafts[:0]
		for i := start; i < min(start+batchChunk, len(events)); i++ {
			e = events[i]
			d := b.newDraft(ctx, &c.Channel, m, opts)
			if d.dedup {
				return nil, fmt.Errorf("publish %s: one id would make every event of the batch a repeat; put bus.WithID in each event's Options", m.Name())
			}
			d.apply(e.Options)
			outcomes[i].Err = encodeEvent(d, c, m, &e)
			drafts = append(drafts, d)
		}
		b.sendChunk(ctx, drafts, outcomes[start:])
	}
	return outcomes, summarize(outcomes)
}

func (b *Bus) sendChunk(parent context.Context, drafts []*draft, outcomes []Outcome) {
	ctx := drafts[0].bound(parent)
	defer ctx.release()
	batch := make([]provider.Outgoing, 0, len(drafts))
	for i, d := range drafts {
		if outcomes[i].Err = d.seal(ctx, outcomes[i].Err); outcomes[i].Err == nil {
			batch = append(batch, d.out)
		}
	}
	results := b.sendAll(ctx, batch)
	for i, d := range drafts {
		result := provider.Result{Err: outcomes[i].Err}
		if result.Err == nil {
			result, results = results[0], results[1:]
		}
		outcomes[i].Receipt, outcomes[i].Err = d.finish(parent, result)
		d.release()
	}
}

func (b *Bus) sendAll(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	if p, ok := b.provider.(provider.BatchPublisher); ok && len(batch) > 0 {
		return p.PublishBatch(ctx, batch)
	}
	results := make([]provider.Result, len(batch))
	for i := range batch {
		results[i].Position, results[i].Err = b.provider.Publish(ctx, &batch[i])
	}
	return results
}

func summarize(outcomes []Outcome) error {
	failed, first := 0, 0
	for i := len(outcomes) - 1; i >= 0; i-- {
		if outcomes[i].Err != nil {
			failed, first = failed+1, i
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d events failed, first at index %d: %w", failed, len(outcomes), first, outcomes[first].Err)
}
