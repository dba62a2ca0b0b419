package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// This file reads, writes and deletes the messages of a companion.
//
// The rights to get and to delete a message cover a whole stream. A user who
// lacks them is "scoped" to its own subjects: it reads with a direct get, whose
// request names the subject, and deletes by storing a tombstone in the message's place.

// headerTombstone marks the empty message that stands for a deleted one.
const headerTombstone = "Evgen-Deleted"

func isTombstone(h nats.Header) bool { return h.Get(headerTombstone) != "" }

// record locates a message of the companion.
type record struct {
	subject  string
	sequence uint64
}

// put stores msg in place of what its subject held.
func (c *companion) put(ctx context.Context, msg *nats.Msg) (uint64, error) {
	if err := c.ensure(ctx); err != nil {
		return 0, err
	}
	sequence, err := c.publish(ctx, msg)
	if errors.Is(err, natsjs.ErrNoStreamResponse) {
		c.exists.Store(false)
	}
	if err != nil {
		return 0, fmt.Errorf("write to stream %s: %w", c.name, err)
	}
	return sequence, nil
}

func (c *companion) publish(ctx context.Context, msg *nats.Msg) (uint64, error) {
	answer, err := c.p.request(ctx, msg)
	if errors.Is(err, nats.ErrNoResponders) {
		return 0, natsjs.ErrNoStreamResponse
	}
	if errors.Is(err, context.DeadlineExceeded) {
		c.exists.Store(false) // a subscriber to the subject would hide that the stream is gone
	}
	if err != nil {
		return 0, err
	}
	result, ok := readAck(answer)
	if !ok {
		return 0, natsjs.ErrInvalidJSAck
	}
	return result.Position.Sequence, result.Err
}

// replace is put, if the subject's message is still the one at sequence, or there is none and sequence is zero.
func (c *companion) replace(ctx context.Context, sequence uint64, msg nats.Msg) (uint64, error) {
	header := nats.Header{natsjs.ExpectedLastSubjSeqHeader: {strconv.FormatUint(sequence, 10)}}
	maps.Copy(header, msg.Header)
	return c.put(ctx, &nats.Msg{Subject: msg.Subject, Header: header, Data: msg.Data})
}

// read returns the message on a subject. Where there is none, or no stream, it is empty and at sequence zero.
func (c *companion) read(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	m, err := c.readAsPermitted(ctx, subject)
	if missing(err) {
		c.exists.Store(false)
		return &natsjs.RawStreamMsg{}, nil
	}
	return m, err
}

// readRetrying is read for a subject that should hold a message. Only the leader is believed that it holds none.
func (c *companion) readRetrying(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	return ask(ctx, c.p, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		m, err := c.read(ctx, subject)
		if err != nil || m.Sequence > 0 || !c.scoped.Load() {
			return m, err
		}
		stored, err := c.subjects(ctx, subject)
		if err != nil && !missing(err) {
			return nil, err
		}
		if len(stored) > 0 {
			return nil, fmt.Errorf("a replica of stream %s is behind: %w", c.name, errAgain)
		}
		return m, nil
	})
}

func (c *companion) readAsPermitted(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	if c.scoped.Load() {
		return c.readDirect(ctx, subject)
	}
	m, err := c.last(ctx, subject)
	if err == nil {
		c.unscoped.Store(true)
	}
	if !forbidden(err) {
		return m, err
	}
	m, directErr := c.readDirect(ctx, subject)
	if forbidden(directErr) {
		return nil, fmt.Errorf("%w, and %w", err, directErr)
	}
	c.scoped.Store(true)
	return m, directErr
}

// learnScope reads a subject, unless an earlier read has shown whether the user is scoped.
// [companion.discard] must know that, since it waits for no answer.
func (c *companion) learnScope(ctx context.Context, subject string) error {
	if c.scoped.Load() || c.unscoped.Load() {
		return nil
	}
	_, err := c.readRetrying(ctx, subject)
	return err
}

// readDirect may be answered by a replica that lags. Writes that depend on it are therefore conditional.
func (c *companion) readDirect(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	answer, err := c.p.request(ctx, &nats.Msg{Subject: c.p.api + "DIRECT.GET." + c.name + "." + subject})
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, c.explainNoDirectGet(ctx)
	}
	if err != nil {
		return nil, err
	}
	if status(answer) == statusNotFound {
		return &natsjs.RawStreamMsg{}, nil
	}
	sequence, err := strconv.ParseUint(answer.Header.Get(natsjs.SequenceHeader), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("read %s: the server answered %s %s", subject, status(answer), answer.Header.Get("Description"))
	}
	return &natsjs.RawStreamMsg{Subject: subject, Sequence: sequence, Header: answer.Header, Data: answer.Data}, nil
}

func (c *companion) explainNoDirectGet(ctx context.Context) error {
	info, err := c.info(ctx)
	if err != nil {
		return err
	}
	if !info.Config.AllowDirect {
		return fmt.Errorf("stream %s needs allow_direct for a user who may read only some of its subjects", c.name)
	}
	return natsjs.ErrNoStreamResponse
}

// deleteRequest is the body of STREAM.MSG.DELETE.
func deleteRequest(r record) json.RawMessage {
	return fmt.Appendf(nil, `{"no_erase":true,"seq":%d}`, r.sequence)
}

func tombstone(r record) *nats.Msg {
	return &nats.Msg{Subject: r.subject, Header: nats.Header{headerTombstone: {"true"}}}
}

// discard deletes messages without waiting: one that stays only takes up room.
func (c *companion) discard(records ...record) {
	for _, r := range records {
		msg := &nats.Msg{Subject: c.p.api + "STREAM.MSG.DELETE." + c.name, Data: deleteRequest(r)}
		if c.scoped.Load() {
			msg = tombstone(r)
		}
		msg.Reply = c.p.replies.ignored()
		_ = c.p.nc.PublishMsg(msg)
	}
}

// remove deletes a message. One that is gone already is no error.
func (c *companion) remove(ctx context.Context, r record) error {
	if c.scoped.Load() {
		_, err := c.put(ctx, tombstone(r))
		return err
	}
	_, err := call[struct{}](ctx, c.p, "STREAM.MSG.DELETE."+c.name, deleteRequest(r))
	if err == nil || missing(err) {
		return nil
	}
	if forbidden(err) {
		return err
	}
	if _, lookup := c.get(ctx, query{From: r.sequence}); errors.Is(lookup, natsjs.ErrMsgNotFound) {
		return nil
	}
	return err
}
