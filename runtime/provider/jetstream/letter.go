package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// headerPart is repeated on a letter that is too large for one message. Each
// gives the sequence of a further piece, in order.
const headerPart = "Evgen-Part"

// putLetter stores l at subject, unless one is there already.
func (c *companion) putLetter(ctx context.Context, subject string, l *provider.DeadLetter) error {
	data, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	limit, err := ask(ctx, c.p, func(context.Context) (int64, error) { return c.p.nc.MaxPayload(), nil })
	if err != nil {
		return err
	}
	pieces := slices.Collect(slices.Chunk(data, max(int(limit)/2, 1)))
	head := &nats.Msg{Subject: subject, Data: pieces[0], Header: nats.Header{}}
	var parts []uint64
	// The head comes last, so a letter is listed only once it is whole.
	for _, piece := range pieces[1:] {
		part := &nats.Msg{Subject: c.subject("part", rand.Text()), Data: piece}
		sequence, err := ask(ctx, c.p, func(ctx context.Context) (uint64, error) { return c.put(ctx, part) })
		if err != nil {
			c.discard(parts...)
			return err
		}
		parts = append(parts, sequence)
		head.Header.Add(headerPart, strconv.FormatUint(sequence, 10))
	}
	return c.p.retry(ctx, func(ctx context.Context) error {
		_, err := c.put(ctx, head, natsjs.WithExpectLastSequencePerSubject(0))
		if !isConflict(err) {
			return err
		}
		stored, err := c.last(ctx, subject)
		switch {
		case err != nil:
			return err
		case stored.Sequence == 0:
			return errAgain
		case !slices.Equal(partsOf(stored.Header), parts):
			c.discard(parts...)
		}
		return nil
	})
}

func partsOf(head nats.Header) (sequences []uint64) {
	for _, text := range head.Values(headerPart) {
		// A damaged number leaves the letter short, which reading it then reports.
		if sequence, err := strconv.ParseUint(text, 10, 64); err == nil {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

// errLetterGone says that a letter was deleted while it was being read.
var errLetterGone = errors.New("a piece of the letter is gone")

// readLetter joins a letter's head with its further pieces.
func (c *companion) readLetter(ctx context.Context, head *nats.Msg) (*provider.DeadLetter, error) {
	data := slices.Clip(head.Data)
	for _, sequence := range partsOf(head.Header) {
		part, err := ask(ctx, c.p, func(ctx context.Context) (*natsjs.RawStreamMsg, error) { return c.get(ctx, query{From: sequence}) })
		if errors.Is(err, natsjs.ErrMsgNotFound) {
			err = errLetterGone
		}
		if err != nil {
			return nil, fmt.Errorf("nats: %s: %w", head.Subject, err)
		}
		data = append(data, part.Data...)
	}
	l := &provider.DeadLetter{}
	if err := l.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("nats: %s: %w", head.Subject, err)
	}
	return l, nil
}
