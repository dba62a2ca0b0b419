package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// A letter that is too large for one message has these headers once for each
// further part, in order. Letters of the first release have only the sequences.
const (
	headerPartSequence = "Evgen-Part"
	headerPartSubject  = "Evgen-Part-Subject"
)

// errPartGone says that a letter was deleted while it was being read.
var errPartGone = errors.New("a part of the letter is gone")

func consumerOf(l *provider.DeadLetter) string { return consumerName(l.Group, l.Subscription) }

// ownerOf returns the consumer in a subject <kind>.<consumer>.<id>. It is empty
// for <kind>.<id>, where the first release stored letters and parts.
func (c *companion) ownerOf(subject string) string {
	levels := strings.Split(strings.TrimPrefix(subject, c.prefix), ".")
	if len(levels) < 3 {
		return ""
	}
	return levels[1]
}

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
	pieces := slices.Collect(slices.Chunk(data, pieceSize(limit)))
	head := nats.Msg{Subject: subject, Data: pieces[0], Header: nats.Header{}}
	var parts []record
	// The head comes last, so a letter is listed only once it is whole.
	for _, piece := range pieces[1:] {
		part := &nats.Msg{Subject: c.subject("part", consumerOf(l), rand.Text()), Data: piece}
		sequence, err := ask(ctx, c.p, func(ctx context.Context) (uint64, error) { return c.put(ctx, part) })
		if err != nil {
			c.discard(parts...)
			return err
		}
		parts = append(parts, record{part.Subject, sequence})
		head.Header.Add(headerPartSequence, strconv.FormatUint(sequence, 10))
		head.Header.Add(headerPartSubject, part.Subject)
	}
	return c.p.retry(ctx, func(ctx context.Context) error { return c.putHead(ctx, head, parts) })
}

// pieceSize is the most of a letter that one message holds.
func pieceSize(maxPayload int64) int { return max(int(maxPayload)/2, 1) }

// pipelineLetters sends letters to their subjects once, and marks those that are stored. It
// stops before a letter that needs several messages.
func (c *companion) pipelineLetters(ctx context.Context, subjects []string, letters []*provider.DeadLetter, stored []bool) {
	if c.p.status() != nats.CONNECTED {
		return
	}
	channel := &provider.Channel{Name: c.name}
	var messages []provider.Outgoing
	for i, l := range letters {
		data, err := l.MarshalBinary()
		if err != nil || len(data) > pieceSize(c.p.nc.MaxPayload()) {
			break
		}
		messages = append(messages, provider.Outgoing{Channel: channel, Message: provider.Message{Address: subjects[i], Body: data}})
	}
	b := c.p.newBatch(messages)
	_ = b.sendUnsettled(ctx, attemptTimeout, false)
	for i := range messages {
		stored[i] = b.states[i].settled && b.results[i].Err == nil
	}
}

func (c *companion) putHead(ctx context.Context, head nats.Msg, parts []record) error {
	if _, err := c.replace(ctx, 0, head); !isConflict(err) {
		return err
	}
	stored, err := c.read(ctx, head.Subject)
	switch {
	case err != nil:
		return err
	case stored.Sequence == 0:
		return errAgain
	case isTombstone(stored.Header):
		_, err := c.replace(ctx, stored.Sequence, head)
		if isConflict(err) {
			return errAgain
		}
		return err
	case !slices.Equal(stored.Header.Values(headerPartSubject), head.Header.Values(headerPartSubject)):
		c.discard(parts...)
	}
	return nil
}

// readParts returns the further parts of a letter. With errPartGone it returns those that are left.
func (c *companion) readParts(ctx context.Context, head *nats.Msg) (parts []*natsjs.RawStreamMsg, err error) {
	subjects := head.Header.Values(headerPartSubject)
	for i, sequence := range head.Header.Values(headerPartSequence) {
		part, readErr := ask(ctx, c.p, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
			if i < len(subjects) {
				return c.read(ctx, subjects[i])
			}
			return c.readOldPart(ctx, sequence)
		})
		switch {
		case readErr != nil:
			return nil, readErr
		case part.Sequence == 0 || isTombstone(part.Header) || !c.mayBePartOf(head.Subject, part.Subject):
			err = errPartGone
		default:
			parts = append(parts, part)
		}
	}
	return parts, err
}

func (c *companion) readOldPart(ctx context.Context, sequence string) (*natsjs.RawStreamMsg, error) {
	// A damaged number is read as zero, and reported as a part that is gone.
	from, _ := strconv.ParseUint(sequence, 10, 64)
	if from == 0 {
		return &natsjs.RawStreamMsg{}, nil
	}
	part, err := c.get(ctx, query{From: from})
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return &natsjs.RawStreamMsg{}, nil
	}
	return part, err
}

// mayBePartOf keeps one service's letter from naming another's messages as its parts.
func (c *companion) mayBePartOf(head, part string) bool {
	if !strings.HasPrefix(part, c.subject("part", "")) {
		return false
	}
	owner := c.ownerOf(part)
	oldReplay := owner == "" && strings.HasPrefix(head, c.subject("replay", ""))
	return owner == c.ownerOf(head) || oldReplay
}

// readLetter joins a letter's head with its further parts, and also returns where those are.
func (c *companion) readLetter(ctx context.Context, head *nats.Msg) (*provider.DeadLetter, []record, error) {
	parts, err := c.readParts(ctx, head)
	if err != nil {
		return nil, nil, fmt.Errorf("nats: %s: %w", head.Subject, err)
	}
	data := slices.Clip(head.Data)
	var records []record
	for _, part := range parts {
		data = append(data, part.Data...)
		records = append(records, record{part.Subject, part.Sequence})
	}
	l := &provider.DeadLetter{}
	if err := l.UnmarshalBinary(data); err != nil {
		return nil, nil, fmt.Errorf("nats: %s: %w", head.Subject, err)
	}
	// A replay goes to the group that the letter names, so that must be the one that could write it.
	if owner := c.ownerOf(head.Subject); owner != "" && owner != consumerOf(l) {
		return nil, nil, fmt.Errorf("nats: %s: the letter names the group %q, and is stored under another", head.Subject, l.Group)
	}
	return l, records, nil
}

// deleteLetter removes the letter at subject with its parts, and reports whether the subject held anything.
func (c *companion) deleteLetter(ctx context.Context, subject string) (found bool, err error) {
	head, err := c.read(ctx, subject)
	if err != nil || head.Sequence == 0 {
		return false, err
	}
	parts, err := c.readParts(ctx, &nats.Msg{Subject: subject, Header: head.Header})
	if err != nil && !errors.Is(err, errPartGone) {
		return false, err
	}
	records := []record{{subject, head.Sequence}}
	for _, part := range parts {
		records = append(records, record{part.Subject, part.Sequence})
	}
	return true, c.removeAll(ctx, records)
}

func (c *companion) removeAll(ctx context.Context, records []record) error {
	for _, r := range records {
		if err := c.remove(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
