package core

import (
	"context"
	"fmt"
	"reflect"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Outcome is the result of one event of a batch.
type Outcome struct {
	Receipt
	Err error
}

const (
	// chunkSize bounds the encoded events held at once. The timeout applies to each chunk.
	chunkSize = 4096
	// partSize is the fewest events that are sent while the next are encoded.
	partSize = 256
)

// PublishBatch publishes events, a slice of bus.Outgoing, without waiting for each.
func (b *Bus) PublishBatch(ctx context.Context, channel model.AnyChannel, m model.Message, events any, opts []PublishOption) ([]Outcome, error) {
	c := model.CoderOfChannel(channel)
	all := reflect.ValueOf(events)
	// Each event is encoded from this copy, since encoding may fill in its correlation id and headers.
	current := reflect.New(all.Type().Elem()).Elem()
	field := func(name string) any { return current.FieldByName(name).Addr().Interface() }
	e := Outgoing{Params: field("Params"), Headers: field("Headers"), Payload: field("Payload")}
	options := field("Options").(*[]PublishOption)
	return b.publishBatch(ctx, c.Channel, m, all.Len(), opts, func(d *draft, i int) error {
		current.Set(all.Index(i))
		d.apply(*options)
		return d.encodeEvent(c, e)
	})
}

// PublishRawBatch is [Bus.PublishBatch] for payloads as [Bus.PublishRaw] takes them.
func (b *Bus) PublishRawBatch(ctx context.Context, c *model.Channel, m model.Message, params map[string]string, headers provider.Headers, payloads [][]byte, opts []PublishOption) ([]Outcome, error) {
	return b.publishBatch(ctx, c, m, len(payloads), opts, func(d *draft, i int) error { return d.encodeRaw(params, headers, payloads[i]) })
}

func (b *Bus) publishBatch(ctx context.Context, c *model.Channel, m model.Message, n int, opts []PublishOption, encode func(d *draft, i int) error) ([]Outcome, error) {
	outcomes := make([]Outcome, n)
	for start := 0; start < n; start += chunkSize {
		sending := chunk{bus: b, parent: ctx, outcomes: outcomes[start:min(start+chunkSize, n)]}
		for i := range sending.outcomes {
			d := b.newDraft(ctx, c, m, opts)
			if d.named || d.Out.DedupID != "" {
				return nil, fmt.Errorf("publish %s: one id would make every event of the batch a repeat; put bus.WithID in each event's Options", m.Name())
			}
			sink := d.Sink
			err := encode(d, start+i)
			if d.Sink != sink {
				err = errEventsSink
			}
			if sink != nil && d.interceptors.publish == nil {
				d.interceptors = passThrough
			}
			sending.add(d, err)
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
		c.ctx = d.bound(c.parent)
		c.drafts = make([]*draft, 0, len(c.outcomes))
	}
	intercepted := d.interceptors.publish != nil
	err := d.prepare(c.ctx, encodeErr)
	if err == nil && !intercepted {
		err = d.seal(c.ctx)
	}
	c.outcomes[len(c.drafts)].Err = err
	c.drafts = append(c.drafts, d)
	switch {
	case len(c.drafts)-c.sent < partSize:
	case intercepted:
		c.sendIntercepted()
	case c.answers == nil || len(c.answers) > 0:
		c.sendInBackground()
	}
}

// sendInBackground moves only the provider's call to another goroutine, so hooks run, and panic, in the caller's.
func (c *chunk) sendInBackground() {
	c.await()
	part := c.nextPart()
	answers := make(chan []provider.Result, 1)
	c.answers = answers
	go func(b *Bus, ctx context.Context) { answers <- b.sendAll(ctx, part) }(c.bus, c.ctx)
}

// sendIntercepted sends the next part within the interceptors of each of its events.
func (c *chunk) sendIntercepted() {
	var drafts []*draft
	for ; c.sent < len(c.drafts); c.sent++ {
		if c.outcomes[c.sent].Err == nil {
			drafts = append(drafts, c.drafts[c.sent])
		}
	}
	results := make([]provider.Result, len(drafts))
	positions := make([]provider.Position, len(drafts))
	around := func(i int, join func() error) {
		results[i] = drafts[i].intercept(c.ctx, func(ctx context.Context) provider.Result {
			err := drafts[i].seal(ctx)
			if err == nil {
				err = join()
			}
			return provider.Result{Position: positions[i], Err: err}
		})
	}
	together(len(drafts), around, func(members []int) []error {
		if drafts[0].Sink != nil {
			return storeMembers(c.ctx, drafts, members)
		}
		part := make([]provider.Outgoing, len(members))
		for i, member := range members {
			part[i] = drafts[member].Out
		}
		errs := make([]error, len(members))
		for i, result := range c.bus.sendAll(c.ctx, part) {
			positions[members[i]] = result.Position
			errs[i] = result.Err
		}
		return errs
	})
	c.record(results)
}

func (c *chunk) finish() {
	defer c.ctx.release()
	c.await()
	if c.sent < len(c.drafts) && c.drafts[c.sent].interceptors.publish != nil {
		c.sendIntercepted()
		return
	}
	c.record(c.bus.sendAll(c.ctx, c.nextPart()))
}

func (c *chunk) nextPart() []provider.Outgoing {
	part := make([]provider.Outgoing, 0, len(c.drafts)-c.sent)
	for ; c.sent < len(c.drafts); c.sent++ {
		if c.outcomes[c.sent].Err == nil {
			part = append(part, c.drafts[c.sent].Out)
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
		d := c.drafts[c.finished]
		outcome := &c.outcomes[c.finished]
		result := provider.Result{Err: outcome.Err}
		if result.Err == nil {
			result = results[0]
			results = results[1:]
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
	failed := 0
	first := 0
	for i := len(outcomes) - 1; i >= 0; i-- {
		if outcomes[i].Err != nil {
			failed++
			first = i
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d events failed, first at index %d: %w", failed, len(outcomes), first, outcomes[first].Err)
}
