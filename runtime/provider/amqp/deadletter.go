package amqp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// headerLetter holds the start of a letter whose original left no room for it in the body.
const headerLetter = ownPrefix + "letter"

func (c *client) PutDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	record, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	p := parcel{Publishing: amqp091.Publishing{MessageId: l.ID, DeliveryMode: amqp091.Persistent, Body: record}}
	if err = c.enqueue(ctx, deadQueue(ch), true, p); errors.Is(err, provider.ErrTooLarge) {
		// The broker's limit counts only the body.
		cut := len(record) - len(l.Message.Body)
		p.Headers, p.Body = amqp091.Table{headerLetter: record[:cut]}, record[cut:]
		err = c.enqueue(ctx, deadQueue(ch), true, p)
	}
	if err != nil {
		return fmt.Errorf("amqp: store dead letter: %w", err)
	}
	return nil
}

func readLetter(d *amqp091.Delivery) (*provider.DeadLetter, error) {
	record := d.Body
	if start, ok := d.Headers[headerLetter]; ok {
		record = append([]byte(text(start)), d.Body...)
	}
	l := new(provider.DeadLetter)
	return l, l.UnmarshalBinary(record)
}

func (c *client) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		listed, more := map[string]bool{}, true
		for _, ch := range q.Channels {
			name := deadQueue(ch).name
			if listed[name] {
				continue
			}
			listed[name] = true
			err := c.browse(ctx, name, func(_ *browser, d *amqp091.Delivery) bool {
				if l, err := readLetter(d); err != nil {
					more = yield(nil, fmt.Errorf("amqp: queue %s: %w", name, err))
				} else if q.Matches(l) {
					more = yield(l, nil)
				}
				return more
			})
			if !more || err != nil && !yield(nil, fmt.Errorf("amqp: list dead letters: %w", err)) {
				return
			}
		}
	}
}

func (c *client) Replay(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	// A new id, so that an earlier replay's count of trials is not this one's.
	p, err := pack(&l.Message, rand.Text())
	if err == nil && l.Group == "" && !isQueue(ch) {
		err = fmt.Errorf("its consumer had no group: %w", provider.ErrUnsupported)
	}
	if err == nil {
		p.Headers[headerAddress], p.Headers[headerReplay] = l.Message.Address, true
		q := groupQueue(ch, l.Subscription, l.Group)
		err = c.enqueue(ctx, q, q.lasting(), p)
	}
	if err != nil {
		return fmt.Errorf("amqp: replay %s: %w", l.ID, err)
	}
	return nil
}

func (c *client) DeleteDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	name := deadQueue(ch).name
	c.mu.Lock()
	b := c.browsers[name]
	c.mu.Unlock()
	done, err := b.remove(l.ID)
	if !done {
		err = c.browse(ctx, name, func(b *browser, _ *amqp091.Delivery) bool {
			_, _ = b.remove(l.ID) // a failure ends the browse with its own error
			return false
		})
	}
	if err != nil {
		return fmt.Errorf("amqp: delete dead letter %s: %w", l.ID, err)
	}
	return nil
}
