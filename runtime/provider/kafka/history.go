package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func (c *conn) History(ctx context.Context, channel *provider.Channel, address provider.Template, start provider.Start) iter.Seq2[*provider.Incoming, error] {
	return providerkit.Sequence(func(yield func(*provider.Incoming) bool) error {
		if err := c.history(ctx, channel, address, start, yield); err != nil {
			return fmt.Errorf("kafka: history of %s: %w", address, err)
		}
		return nil
	})
}

func (c *conn) history(ctx context.Context, channel *provider.Channel, address provider.Template, start provider.Start, yield func(*provider.Incoming) bool) error {
	r, err := newRoute(channel, address)
	if err := errors.Join(err, c.open()); err != nil {
		return err
	}
	e, err := c.channelExtent(ctx, &r, start)
	if err != nil {
		return err
	}
	for record, err := range c.scan(ctx, e) {
		if err != nil {
			return err
		}
		m := new(provider.Incoming)
		r.read(m, record, nil)
		if r.includes(m) && !yield(m) {
			break
		}
	}
	return nil
}

// channelExtent returns what a route's topics hold from start on.
func (c *conn) channelExtent(ctx context.Context, r *route, start provider.Start) (extent, error) {
	e, _, err := c.survey(ctx, r, "", "", start)
	if err == nil && len(e.end) == 0 && r.isWildcard() {
		err = c.checkVisible(ctx, r)
	}
	return e, err
}

// scan yields the records of e, in order within each partition.
func (c *conn) scan(ctx context.Context, e extent) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		unread := offsets{}
		for id, first := range e.first {
			if first < e.end[id] {
				unread[id] = first
			}
		}
		if len(unread) == 0 {
			return
		}
		client, err := c.newClient(c.life, append(fetchOptions(), kgo.ConsumePartitions(unread.toClient()))...)
		if err != nil {
			yield(nil, err)
			return
		}
		defer client.Close()
		for len(unread) > 0 {
			records, err := c.poll(ctx, client, e, unread)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// quietTime is how long a scan waits for a record before it asks whether any is left.
const quietTime = 2 * time.Second

// poll returns the next records of a scan, and takes finished partitions out of unread.
func (c *conn) poll(ctx context.Context, client *kgo.Client, e extent, unread offsets) ([]*kgo.Record, error) {
	quiet, cancel := context.WithTimeout(ctx, quietTime)
	defer cancel()
	fetches := client.PollFetches(quiet)
	if err := errors.Join(ctx.Err(), c.open()); err != nil {
		return nil, err
	}
	if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) {
		return nil, c.dropExhausted(ctx, e, unread)
	} else if err != nil {
		return nil, err
	}
	var records []*kgo.Record
	for r := range fetches.RecordsAll() {
		id := partitionID{r.Topic, r.Partition}
		if _, ok := unread[id]; !ok {
			continue
		}
		if r.Offset < e.end[id] && !r.Attrs.IsControl() {
			records = append(records, r)
		}
		unread[id] = r.Offset + 1
		if unread[id] >= e.end[id] {
			delete(unread, id)
			client.PauseFetchPartitions(map[string][]int32{id.topic: {id.index}})
		}
	}
	return records, nil
}
