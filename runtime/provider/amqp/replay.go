package amqp

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func (c *client) Replay(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.ReplayBatch(ctx, ch, []*provider.DeadLetter{l})[0]
}

// ReplayBatch implements [provider.BatchReplayer] with one pipeline for each group's queue.
func (c *client) ReplayBatch(ctx context.Context, ch *provider.Channel, letters []*provider.DeadLetter) []error {
	type target struct{ group, subscription string }
	type batch struct {
		indexes  []int
		messages []amqp091.Publishing
	}
	results := make([]error, len(letters))
	batches := map[target]batch{}
	for i, l := range letters {
		out, err := packReplay(ch, l)
		if err != nil {
			results[i] = err
			continue
		}
		to := target{l.Group, l.Subscription}
		b := batches[to]
		b.indexes = append(b.indexes, i)
		b.messages = append(b.messages, out)
		batches[to] = b
	}
	for to, b := range batches {
		q := groupQueue(ch, to.subscription, to.group)
		for i, err := range c.enqueueEach(ctx, q, q.lasting(), b.messages) {
			results[b.indexes[i]] = err
		}
	}
	for i, err := range results {
		if err != nil {
			results[i] = fmt.Errorf("amqp: replay %s: %w", letters[i].ID, err)
		}
	}
	return results
}

func packReplay(ch *provider.Channel, l *provider.DeadLetter) (amqp091.Publishing, error) {
	if l.Group == "" && !isQueue(ch) {
		return amqp091.Publishing{}, fmt.Errorf("its consumer had no group: %w", provider.ErrUnsupported)
	}
	out, err := pack(&l.Message, rand.Text())
	if err != nil {
		return amqp091.Publishing{}, err
	}
	if err := restoreProperties(&out.Publishing, l.Message.Native); err != nil {
		return amqp091.Publishing{}, err
	}
	out.Headers[headerAddress] = l.Message.Address
	out.Headers[headerReplay] = true
	out.Headers[headerNonce] = strconv.FormatUint(mathrand.Uint64(), 10)
	return out.Publishing, nil
}
