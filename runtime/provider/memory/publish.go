package memory

import (
	"context"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Publish implements [provider.Provider].
func (p *Provider) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	b := p.broker
	size := wireSize(&m.Message)
	if size > b.limits.Message {
		return provider.Position{}, fmt.Errorf("%w: %d bytes, and the limit is %d", provider.ErrTooLarge, size, b.limits.Message)
	}
	stored := !m.Reply && !m.Channel.Transient
	if !stored && m.Expect.Scope != provider.ExpectNothing {
		return provider.Position{}, fmt.Errorf("expected sequence on a channel that is not durable: %w", provider.ErrUnsupported)
	}
	r := &record{size: size + overhead}
	r.Message = m.Clone()
	r.Deliveries = 1
	r.Time = time.Now()

	if err := p.lock(ctx); err != nil {
		return provider.Position{}, err
	}
	defer b.mu.Unlock()
	s := b.stream(m.Channel, stored)
	id := identity{m.DedupID, m.Address}
	for {
		if sequence, ok := s.seen.find(id, r.Time); ok {
			return provider.Position{Sequence: sequence, Duplicate: true}, nil
		}
		if s.unread == 0 || s.unread+r.size <= b.limits.Unread {
			break
		}
		if err := p.awaitRoom(ctx, s); err != nil {
			return provider.Position{}, err
		}
	}
	if err := b.check(m, s); err != nil {
		return provider.Position{}, err
	}
	b.accept(r, s)
	if stored {
		s.seen.add(id, r.Position.Sequence, r.Time)
	}
	return r.Position, nil
}

func wireSize(m *provider.Message) int {
	size := len(m.Body) + len(m.ContentType) + len(m.Key) + len(m.CorrelationID)
	for _, h := range m.Headers {
		size += len(h.Name) + len(h.Value)
	}
	return size
}

func (p *Provider) awaitRoom(ctx context.Context, s *stream) error {
	b := p.broker
	if !b.busy(func(g *group) bool { return g.stream == s }) {
		return fmt.Errorf("%w: %s holds %d unread bytes that no running consumer can take", ErrFull, s.name, s.unread)
	}
	if err := b.wait(ctx); err != nil {
		return fmt.Errorf("%w: the consumers of %s made no room: %w", ErrFull, s.name, err)
	}
	if p.closed {
		return errClosed
	}
	return nil
}

// check refuses a message whose expectation does not hold.
func (b *Broker) check(m *provider.Outgoing, s *stream) error {
	var actual uint64
	switch m.Expect.Scope {
	case provider.ExpectNothing:
		return nil
	case provider.ExpectStream:
		actual = s.last
	case provider.ExpectSubject:
		if at := b.subjects[m.Address]; at != nil {
			actual = at.last
		}
	}
	if actual != m.Expect.Sequence {
		return &provider.ConflictError{Expect: m.Expect, Actual: actual}
	}
	return nil
}

// accept stores r and queues it for every group that listens to its address.
func (b *Broker) accept(r *record, s *stream) {
	b.serial++
	r.serial = b.serial
	r.stream = s
	r.subject = b.subject(r.Address)
	r.subject.records++
	s.unread += r.size
	if s.stored {
		s.last++
		r.Position.Sequence = s.last
		r.subject.last = s.last
		s.log = append(s.log, r)
	}
	for _, g := range r.subject.groups {
		g.enqueue(r)
		g.dispatch()
	}
	if r.owed == 0 {
		b.retire(r)
	}
}
