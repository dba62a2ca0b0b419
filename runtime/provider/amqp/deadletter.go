package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// headerLetter holds the start of a letter that is too large for a body.
	headerLetter = ownPrefix + "letter"
	// headerStored holds the time at which a letter was stored, in Unix nanoseconds. Listings sort by it.
	headerStored = ownPrefix + "stored"
)

// letterOwner returns whose queue holds the letters of a consumer with the group.
func (c *client) letterOwner(group string) string { return cmp.Or(group, c.application()) }

// addLetterOwner notes an owner, whose letters this client then lists even if the index lacks it.
func (c *client) addLetterOwner(ch *provider.Channel, owner string) {
	index := indexQueue(ch).name
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.letterOwners[index], owner) {
		c.letterOwners[index] = append(c.letterOwners[index], owner)
	}
}

func (c *client) PutDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	record, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	owner := c.letterOwner(l.Group)
	c.addLetterOwner(ch, owner)
	if err := c.addToIndex(ctx, ch, owner); err != nil {
		return fmt.Errorf("amqp: store dead letter: %w", err)
	}
	err = c.storeLetter(ctx, letterQueue(ch, owner), l, record)
	if errors.Is(err, provider.ErrNoCreate) {
		// The queues may have been created for an earlier release.
		if shared := c.storeLetter(ctx, sharedLetterQueue(ch), l, record); !errors.Is(shared, provider.ErrNoCreate) {
			err = shared
		}
	}
	if err != nil {
		return fmt.Errorf("amqp: store dead letter: %w", err)
	}
	return nil
}

// indexEntry identifies, in [publisher.declared], an owner that has been added to an index.
type indexEntry struct{ index, owner string }

// addToIndex adds owner to the channel's index, once on each connection. Listings drop the repeats.
func (c *client) addToIndex(ctx context.Context, ch *provider.Channel, owner string) error {
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return err
	}
	index := indexQueue(ch)
	entry := indexEntry{index.name, owner}
	if _, done := p.declared.Load(entry); done {
		return nil
	}
	err = c.enqueue(ctx, index, true, amqp091.Publishing{MessageId: providerkit.Digest(owner), DeliveryMode: amqp091.Persistent, Body: []byte(owner)})
	switch {
	case errors.Is(err, provider.ErrNoCreate):
		return nil // the letter goes to the shared queue, or reports what is missing
	case channelRefusal(err):
		c.config.Logger.Warn("other programs will list this group's dead letters only if they name the group", "group", owner, "cause", err)
	case err != nil:
		return err
	}
	p.declared.Store(entry, "")
	return nil
}

func (c *client) storeLetter(ctx context.Context, q queue, l *provider.DeadLetter, record []byte) error {
	out := amqp091.Publishing{
		MessageId: l.ID, DeliveryMode: amqp091.Persistent, Headers: amqp091.Table{headerStored: time.Now().UnixNano()}, Body: record,
	}
	err := c.enqueue(ctx, q, true, out)
	if !errors.Is(err, provider.ErrTooLarge) {
		return err
	}
	// The broker's limit counts only the body, and the headers have a frame to themselves.
	const headerRoom = frameSize * 3 / 4
	cut := max(len(record)-len(l.Message.Body), min(len(record), headerRoom))
	out.Headers[headerLetter] = record[:cut]
	out.Body = record[cut:]
	return c.enqueue(ctx, q, true, out)
}

func readLetter(d *amqp091.Delivery) (*provider.DeadLetter, error) {
	record := d.Body
	if start, ok := d.Headers[headerLetter]; ok {
		record = append([]byte(text(start)), d.Body...)
	}
	l := new(provider.DeadLetter)
	return l, l.UnmarshalBinary(record)
}

// storedAt returns the time by which a message of a letter queue is sorted.
func storedAt(d *amqp091.Delivery) time.Time {
	if nanos, ok := d.Headers[headerStored].(int64); ok {
		return time.Unix(0, nanos)
	}
	l, _ := readLetter(d) // what is no letter sorts first
	return l.DeadAt
}

// letterSources returns the queues that may hold the channel's letters of group, or of all groups.
// The user must be allowed to read the queues of a group that it names or has itself.
func (c *client) letterSources(ctx context.Context, ch *provider.Channel, group string) ([]source, error) {
	sources := []source{{queue: sharedLetterQueue(ch), optional: true}}
	if group != "" {
		return append(sources, source{queue: letterQueue(ch, group)}), nil
	}
	index := indexQueue(ch)
	c.mu.Lock()
	owners := slices.Clone(c.letterOwners[index.name])
	c.mu.Unlock()
	for _, owner := range owners {
		sources = append(sources, source{queue: letterQueue(ch, owner)})
	}
	err := c.list(ctx, newListing(source{queue: index, optional: len(owners) > 0}), func(_ string, d *amqp091.Delivery) bool {
		if owner := string(d.Body); !slices.Contains(owners, owner) {
			owners = append(owners, owner)
			sources = append(sources, source{queue: letterQueue(ch, owner), optional: true})
		}
		return true
	})
	return sources, err
}

func (c *client) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		more := true
		visit := func(queue string, d *amqp091.Delivery) bool {
			l, err := readLetter(d)
			if err != nil {
				more = yield(nil, fmt.Errorf("amqp: queue %s: %w", queue, err))
			} else if q.Matches(l) {
				more = yield(l, nil)
			}
			return more
		}
		listed := map[string]bool{}
		for _, ch := range q.Channels {
			if listed[channelStem(ch)] {
				continue
			}
			listed[channelStem(ch)] = true
			sources, err := c.letterSources(ctx, ch, q.Group)
			if err == nil {
				err = c.list(ctx, newListing(sources...), visit)
			}
			if err != nil && more {
				more = yield(nil, fmt.Errorf("amqp: list dead letters: %w", err))
			}
			if !more {
				return
			}
		}
	}
}

func (c *client) DeleteDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	if err := c.deleteLetter(ctx, ch, l); err != nil {
		return fmt.Errorf("amqp: delete dead letter %s: %w", l.ID, err)
	}
	return nil
}

// deleteLetter leaves the letter to a listing of its queue that is in progress, or else starts one.
// Deletes that run at the same time thus share a listing, which reads the whole queue.
func (c *client) deleteLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	home := letterQueue(ch, c.letterOwner(l.Group)).name
	for {
		if taken, err := c.removeInListing(home, l.ID); taken {
			return err
		}
		select {
		case c.deleting <- struct{}{}:
			defer func() { <-c.deleting }()
			sources, err := c.letterSources(ctx, ch, l.Group)
			if err != nil {
				return err
			}
			deletion := newListing(sources...)
			deletion.removed[l.ID] = true
			return c.list(ctx, deletion, nil)
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
