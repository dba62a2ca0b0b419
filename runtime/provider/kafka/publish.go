package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	bufferBytes = 64 << 20
	// recordOverhead is about what the client spends on a record beside its bytes.
	recordOverhead = 512
	// flightBytes splits a batch, so that its first part travels while the next is copied.
	flightBytes = 256 << 10
	// deliveryTimeout is how long the client tries a record, as in the Java client.
	deliveryTimeout = 2 * time.Minute
)

func (c *conn) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	if m.Reply && isOwn(m.Address) {
		return c.answer(ctx, m)
	}
	return c.publish(ctx, m)
}

func (c *conn) publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	var result [1]provider.Result
	c.await(ctx, c.send(ctx, []provider.Outgoing{*m}), result[:])
	return result[0].Position, result[0].Err
}

func (c *conn) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	var flights []*flight
	for rest := batch; len(rest) > 0; {
		n := 0
		for size := 0; n < len(rest) && size < flightBytes; n++ {
			size += valueBytes(&rest[n].Message) + recordOverhead
		}
		flights, rest = append(flights, c.send(ctx, rest[:n])), rest[n:]
	}
	results := make([]provider.Result, len(batch))
	rest := results
	for _, f := range flights {
		c.await(ctx, f, rest)
		rest = rest[len(f.slots):]
	}
	return results
}

// flight is records that were handed to the client together.
type flight struct {
	conn   *conn
	weight int64
	done   chan struct{}
	memory *recordWriter

	mu    sync.Mutex
	slots []slot
	open  int
}

// slot is a record and its outcome. It is also the record's context, by which
// the one callback of a flight finds it.
type slot struct {
	context.Context
	record   kgo.Record
	flight   *flight
	err      error
	answered bool
}

// send starts to publish batch. The records do not get ctx: the client fails a
// partition's whole queue when its first record is cancelled, other callers' included.
func (c *conn) send(ctx context.Context, batch []provider.Outgoing) *flight {
	f := &flight{conn: c, slots: make([]slot, len(batch)), open: len(batch), done: make(chan struct{})}
	size, headers := 0, 0
	for i := range batch {
		size += valueBytes(&batch[i].Message)
		headers += len(batch[i].Headers) + 1
	}
	weight := int64(min(size+len(batch)*recordOverhead, bufferBytes))
	refused := c.open()
	if refused == nil {
		if refused = c.buffer.Acquire(ctx, weight); refused == nil {
			f.weight = weight
		}
	}
	f.memory = newRecordWriter(size, headers)
	for i := range batch {
		m, s := &batch[i], &f.slots[i]
		s.Context, s.flight = context.Background(), f
		topic, withAddress := destination(m)
		err := refused
		if err == nil {
			err = c.admit(ctx, m, topic)
		}
		if err != nil {
			s.answer(err)
			continue
		}
		s.record.Topic, s.record.Context = topic, s
		f.memory.write(&s.record, &m.Message, withAddress)
		c.client.Produce(context.Background(), &s.record, produced)
	}
	return f
}

// admit checks what can be known before m is sent, and makes its topic if need be.
func (c *conn) admit(ctx context.Context, m *provider.Outgoing, topic string) error {
	if m.Expect.Scope != provider.ExpectNothing {
		return fmt.Errorf("kafka: an expected sequence: %w", provider.ErrUnsupported)
	}
	if _, known := c.limits.Load(topic); known {
		return nil
	}
	spec := topicSpec{name: topic, foreign: true}
	if !m.Reply && m.Channel != nil {
		spec = channelTopic(m.Channel, topic)
	}
	if err := c.ensure(ctx, spec); err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}

func produced(r *kgo.Record, err error) {
	if err != nil {
		err = &produceError{topic: r.Topic, cause: err}
	}
	r.Context.(*slot).answer(err)
}

func (s *slot) answer(err error) {
	f := s.flight
	f.mu.Lock()
	s.err, s.answered = err, true
	f.open--
	last := f.open == 0
	f.mu.Unlock()
	if last {
		f.conn.buffer.Release(f.weight)
		close(f.done)
	}
}

// await writes the outcomes of f to the front of results.
func (c *conn) await(ctx context.Context, f *flight, results []provider.Result) {
	select {
	case <-f.done:
	case <-ctx.Done():
	}
	var failed *produceError
	f.mu.Lock()
	for i := range f.slots {
		switch s := &f.slots[i]; {
		case !s.answered:
			results[i].Err = &produceError{topic: s.record.Topic, cause: ctx.Err()}
		case s.err != nil:
			results[i].Err = s.err
			if e, ok := errors.AsType[*produceError](s.err); ok && isMissing(e.cause) {
				failed = e
			}
		default:
			results[i].Position = position(&s.record)
		}
	}
	f.mu.Unlock()
	if failed != nil {
		c.forget(failed.topic)
	}
	// The client may still be reading a record that has not succeeded.
	if !slices.ContainsFunc(results[:len(f.slots)], func(r provider.Result) bool { return r.Err != nil }) {
		f.memory.release()
	}
}

// produceError is the failure of a record that reached the client.
type produceError struct {
	topic string
	cause error
}

func (e *produceError) Error() string {
	if kind := e.kind(); kind != nil {
		return fmt.Sprintf("kafka: publish to %s: %v: %v", e.topic, kind, e.cause)
	}
	return fmt.Sprintf("kafka: publish to %s: %v", e.topic, e.cause)
}

func (e *produceError) Unwrap() []error {
	if kind := e.kind(); kind != nil {
		return []error{kind, e.cause}
	}
	return []error{e.cause}
}

// kind is nil for a plain refusal. Whatever is not known to be one may have been stored.
func (e *produceError) kind() error {
	switch {
	case isAny(e.cause, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return provider.ErrTooLarge
	case isMissing(e.cause), isAny(e.cause, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.InvalidRecord, kerr.InvalidTopicException, kerr.InvalidTimestamp):
		return nil
	}
	return provider.ErrOutcomeUnknown
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isMissing(err error) bool { return isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID) }
