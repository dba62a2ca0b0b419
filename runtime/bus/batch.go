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

const (
	// batchChunk bounds the encoded events held at once. The timeout applies to each chunk.
	batchChunk = 4096
	// batchPart is the fewest events that are sent while the next are encoded.
	batchPart = 256
)

// PublishBatch publishes events without waiting for each, and returns their
// outcomes at the same indexes. It is not atomic: one that is invalid or refused
// does not hold back the others. The error is nil if all were stored, and
// otherwise wraps the first failure.
//
//go:noinline
func PublishBatch[P, H, A any](ctx context.Context, b *Bus, c *ChannelOf[A], m *MessageOf[P, H], events []Outgoing[P, H, A], opts ...PublishOption) ([]Outcome, error) {
	var e Outgoing[P, H, A] // a copy, since encoding may fill in the correlation id
	return b.publishBatch(ctx, &c.Channel, m, len(events), opts, func(d *draft, i int) error {
		e = events[i]
		d.apply(e.Options)
		return encodeEvent(d, c, m, &e)
	})
}

// PublishRawBatch is [PublishBatch] for payloads as [Bus.PublishRaw] takes them, which share parameters and headers.
func (b *Bus) PublishRawBatch(ctx context.Context, c *Channel, m Message, params map[string]string, headers provider.Headers, payloads [][]byte, opts ...PublishOption) ([]Outcome, error) {
	return b.publishBatch(ctx, c, m, len(payloads), opts, func(d *draft, i int) error { return d.fill(params, headers, payloads[i]) })
}

func (b *Bus) publishBatch(ctx context.Context, c *Channel, m Message, n int, opts []PublishOption, encode func(d *draft, i int) error) ([]Outcome, error) {
	outcomes := make([]Outcome, n)
	for start := 0; start < n; start += batchChunk {
		sending := chunk{bus: b, parent: ctx, outcomes: outcomes[start:min(start+batchChunk, n)]}
		for i := range sending.outcomes {
			d := b.newDraft(ctx, c, m, opts)
			if d.named || d.out.DedupID != "" {
				return nil, fmt.Errorf("publish %s: one id would make every event of the batch a repeat; put bus.WithID in each event's Options", m.Name())
			}
			sending.add(d, encode(d, start+i))
		}
		sending.finish()
	}
	return outcomes, summarize(outcomes)
}

// chunk sends its events while later ones are encoded. One part travels at a
// time, which keeps their order, and the slower the broker the larger the next.
type chunk struct {
	bus      *Bus
	parent   context.Context
	ctx      *lazyDeadline
	outcomes []Outcome
	// drafts holds the events so far, of which finished have their outcome and sent have left.
	drafts         []*draft
	finished, sent int
	// answers is nil while no part travels.
	answers chan []provider.Result
}

func (c *chunk) add(d *draft, encodeErr error) {
	if c.ctx == nil {
		c.ctx, c.drafts = d.bound(c.parent), make([]*draft, 0, len(c.outcomes))
	}
	c.outcomes[len(c.drafts)].Err = d.seal(c.ctx, encodeErr)
	c.drafts = append(c.drafts, d)
	if len(c.drafts)-c.sent < batchPart || c.answers != nil && len(c.answers) == 0 {
		return
	}
	c.await()
	// Only the provider's call leaves this goroutine, so hooks run, and panic, in the caller's.
	b, ctx, part, answers := c.bus, c.ctx, c.nextPart(), make(chan []provider.Result, 1)
	go func() { answers <- b.sendAll(ctx, part) }()
	c.answers = answers
}

func (c *chunk) finish() {
	defer c.ctx.release()
	c.await()
	c.record(c.bus.sendAll(c.ctx, c.nextPart()))
}

func (c *chunk) nextPart() []provider.Outgoing {
	part := make([]provider.Outgoing, 0, len(c.drafts)-c.sent)
	for ; c.sent < len(c.drafts); c.sent++ {
		if c.outcomes[c.sent].Err == nil {
			part = append(part, c.drafts[c.sent].out)
		}
	}
	return part
}

func (c *chunk) await() {
	if c.answers != nil {
		c.record(<-c.answers)
	}
}

// record gives the events of the last part their outcomes.
func (c *chunk) record(results []provider.Result) {
	for ; c.finished < c.sent; c.finished++ {
		d, outcome := c.drafts[c.finished], &c.outcomes[c.finished]
		result := provider.Result{Err: outcome.Err}
		if result.Err == nil {
			result, results = results[0], results[1:]
		}
		outcome.Receipt, outcome.Err = d.finish(c.parent, result)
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
