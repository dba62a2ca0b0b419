package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// storedAtHeader holds Unix nanoseconds. It orders the letters of several groups,
// for which a record's timestamp is too coarse.
const storedAtHeader = "evgen-stored-at"

func letterRecord(topic, key string, l *provider.DeadLetter) (kgo.Record, error) {
	value, err := l.MarshalBinary()
	if err != nil {
		return kgo.Record{}, fmt.Errorf("kafka: %w", err)
	}
	storedAt := kgo.RecordHeader{Key: storedAtHeader, Value: strconv.AppendInt(nil, time.Now().UnixNano(), 10)}
	return kgo.Record{Topic: topic, Key: []byte(key), Value: value, Headers: []kgo.RecordHeader{storedAt}}, nil
}

func (c *conn) putLetter(ctx context.Context, channel *provider.Channel, topic, key string, l *provider.DeadLetter) error {
	record, err := letterRecord(topic, key, l)
	if err != nil {
		return err
	}
	return c.put(ctx, channel, record)
}

// put stores a record in a dead-letter or replay topic.
func (c *conn) put(ctx context.Context, channel *provider.Channel, r kgo.Record) error {
	w, err := c.startWrite(ctx, channel, r)
	if err != nil {
		return err
	}
	return c.finishWrite(ctx, w)
}

// letterWrite is a record that is on its way.
type letterWrite struct {
	record kgo.Record
	answer chan error
}

func (c *conn) startWrite(ctx context.Context, channel *provider.Channel, r kgo.Record) (*letterWrite, error) {
	if err := c.open(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	if err := c.ensureLetterTopic(ctx, channel, r.Topic); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	return produce(c.client, r), nil
}

func (c *conn) finishWrite(ctx context.Context, w *letterWrite) error {
	err := w.await(ctx)
	if errors.Is(err, kerr.MessageTooLarge) {
		err = c.produceCompressed(ctx, w.record)
	}
	if err != nil {
		failure := &produceError{topic: w.record.Topic, cause: err}
		c.noteFailure(failure)
		return failure
	}
	return nil
}

// produceCompressed stores a record that is over its topic's limit. The limit applies
// after compression, so the original of a letter may have been far larger than it.
func (c *conn) produceCompressed(ctx context.Context, r kgo.Record) error {
	client, err := c.newClient(c.life, kgo.ProducerBatchMaxBytes(maxLimit), kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	return produce(client, r).await(ctx)
}

// produce gives the client a copy of r, since the client changes a record.
func produce(client *kgo.Client, r kgo.Record) *letterWrite {
	w := &letterWrite{record: r, answer: make(chan error, 1)}
	client.Produce(context.Background(), &r, func(_ *kgo.Record, err error) { w.answer <- err })
	return w
}

// await prefers an answer to the end of ctx, which a write before it in a batch may have waited for.
func (w *letterWrite) await(ctx context.Context) error {
	if len(w.answer) > 0 {
		return <-w.answer
	}
	select {
	case err := <-w.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
