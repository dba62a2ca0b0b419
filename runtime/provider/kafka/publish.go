package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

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
		flights = append(flights, c.send(ctx, rest[:n]))
		rest = rest[n:]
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
	var size, headers int
	for i := range batch {
		size += valueBytes(&batch[i].Message)
		headers += len(batch[i].Headers) + 1
	}
	weight := int64(min(size+len(batch)*recordOverhead, bufferBytes))
	refused := c.open()
	if refused == nil {
		refused = c.buffer.Acquire(ctx, weight)
	}
	if refused == nil {
		f.weight = weight
	}
	f.memory = newRecordWriter(size, headers)
	for i := range batch {
		m := &batch[i]
		s := &f.slots[i]
		s.Context = context.Background()
		s.flight = f
		topic, withAddress := destination(m)
		err := refused
		if err == nil {
			err = c.admit(ctx, m, topic)
		}
		if err != nil {
			s.answer(err)
			continue
		}
		s.record.Topic = topic
		s.record.Context = s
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
	if m.Tombstone && m.Key == "" {
		return errors.New("kafka: a tombstone needs a key, which says what it deletes")
	}
	if c.knows(topic) {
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
	s.err = err
	s.answered = true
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
			late := &produceError{topic: s.record.Topic, cause: ctx.Err()}
			results[i].Err = late
			failed = cmp.Or(failed, late)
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
		c.noteFailure(failed)
	}
	// The client may still be reading a record that has not succeeded.
	if !slices.ContainsFunc(results[:len(f.slots)], func(r provider.Result) bool { return r.Err != nil }) {
		f.memory.release()
	}
}
