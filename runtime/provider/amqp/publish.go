package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

// ErrUnroutable is wrapped by a publish that reached no queue, and so was not stored.
var ErrUnroutable = errors.New("no queue is bound to the address")

func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	return provider.Position{}, c.PublishBatch(ctx, []provider.Outgoing{*m})[0].Err
}

func (c *client) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	results := make([]provider.Result, len(batch))
	p, err := c.publishers.Get(ctx)
	line := pipeline{publisher: p, stop: err, pending: make([]pending, 0, min(len(batch), window))}
	for i := range batch {
		m := &batch[i]
		result := &results[i].Err
		if line.stop != nil {
			*result = line.stop
			continue
		}
		out, err := c.prepare(ctx, p, m)
		if err != nil {
			*result = err
			continue
		}
		line.add(ctx, out, result)
	}
	line.flush(ctx)

	for i := range results {
		err := results[i].Err
		if err == nil {
			continue
		}
		if mayGoUnheard(&batch[i]) && (notFound(err) || errors.Is(err, errNacked)) {
			results[i].Err = nil // the listener has left, and is taking its queue and exchange with it
			continue
		}
		if errors.Is(err, ErrUnroutable) || notFound(err) {
			p.declared.Delete(batch[i].Channel) // it may have deleted itself
		}
		results[i].Err = fmt.Errorf("amqp: publish: %w", err)
	}
	return results
}

// mayGoUnheard reports whether m is for a requester or a peer, which need not be there any more.
func mayGoUnheard(m *provider.Outgoing) bool {
	if m.Reply {
		return strings.HasPrefix(m.Address, replyPrefix)
	}
	return isPeerChannel(m.Channel)
}

// prepare also declares the channel once on each connection, since a restart
// takes transient exchanges and queues with it.
func (c *client) prepare(ctx context.Context, p *publisher, m *provider.Outgoing) (publishing, error) {
	out, err := packOutgoing(m)
	if err != nil {
		return out, err
	}
	if err := out.check(p.amqp.Config.FrameSize); err != nil {
		return out, err
	}
	ch := m.Channel
	if m.Reply || ch.Address == "" || !isQueue(ch) && amqpbinding.Of(ch).Exchange.Name == "" {
		return out, nil
	}
	_, err = c.declareOnce(ctx, p, ch, func(a *admin) (string, error) { return "", a.declareChannel(ch) })
	return out, err
}

// pipeline sends messages in order, a window at a time.
type pipeline struct {
	publisher *publisher
	pending   []pending
	// stop is set once later messages must not be sent, lest they overtake one that failed.
	stop error
}

// add queues out. Its result is set by the next flush at the latest.
func (l *pipeline) add(ctx context.Context, out publishing, result *error) {
	// A body over the limit closes the channel, and so does a requester's exchange that is gone.
	// A message that may do so travels alone.
	alone := int64(len(out.Body)) > l.publisher.accepted.Load() || strings.HasPrefix(out.exchange, replyPrefix)
	if alone {
		l.flush(ctx)
	}
	if l.stop != nil {
		*result = l.stop
		return
	}
	l.pending = append(l.pending, pending{publishing: out, result: result})
	if alone || len(l.pending) == window {
		l.flush(ctx)
	}
}

func (l *pipeline) flush(ctx context.Context) {
	if len(l.pending) > 0 {
		l.stop = l.publisher.send(ctx, l.pending)
	}
	l.pending = l.pending[:0]
}

// route identifies, in [publisher.declared], the way to one queue.
type route struct {
	queue, exchange string
	create          bool
}

// findRoute returns the exchange that leads straight to q. With create, it first declares q.
func (c *client) findRoute(ctx context.Context, p *publisher, q queue, create bool) (string, error) {
	return c.declareOnce(ctx, p, route{q.name, q.exchange, create}, func(a *admin) (string, error) {
		if create {
			if err := a.declareQueue(q); err != nil {
				return "", err
			}
		}
		return a.routeTo(q)
	})
}

// enqueue publishes the messages in order straight to q, and returns the first failure.
// With create, it first declares q.
func (c *client) enqueue(ctx context.Context, q queue, create bool, messages ...amqp091.Publishing) error {
	return cmp.Or(c.enqueueEach(ctx, q, create, messages)...)
}

// enqueueEach is enqueue with a result for each message.
func (c *client) enqueueEach(ctx context.Context, q queue, create bool, messages []amqp091.Publishing) []error {
	results := c.tryEnqueue(ctx, q, create, messages)
	missing := func(err error) bool { return errors.Is(err, ErrUnroutable) || notFound(err) }
	if first := slices.IndexFunc(results, missing); first >= 0 {
		// The queue or its exchange has been deleted since it was declared.
		if c.config.NoCreate && q.lasting() {
			q.exchange = ""
		}
		again := c.tryEnqueue(ctx, q, create, messages[first:])
		if !forbidden(again[0]) {
			copy(results[first:], again)
		}
	}
	for i, err := range results {
		if errors.Is(err, ErrUnroutable) {
			results[i] = fmt.Errorf("queue %s does not exist: %w", q.name, err)
		}
	}
	return results
}

func (c *client) tryEnqueue(ctx context.Context, q queue, create bool, messages []amqp091.Publishing) []error {
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return slices.Repeat([]error{err}, len(messages))
	}
	exchange, err := c.findRoute(ctx, p, q, create)
	if err != nil {
		return slices.Repeat([]error{err}, len(messages))
	}
	results := make([]error, len(messages))
	line := pipeline{publisher: p}
	for i, m := range messages {
		out := publishing{exchange: exchange, key: q.name, Publishing: m}
		results[i] = out.check(p.amqp.Config.FrameSize)
		if results[i] == nil {
			line.add(ctx, out, &results[i])
		}
	}
	line.flush(ctx)
	if cmp.Or(results...) != nil {
		p.declared.Delete(route{q.name, q.exchange, create})
	}
	return results
}
