package jetstream

import (
	"context"
	"errors"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// explainConflict finds out why the server refused m's expectation. An earlier
// try of m itself is one cause, and that is a success.
func (p *Provider) explainConflict(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	r, err := p.route(ctx, m.Channel, provider.Literal(m.Address))
	if err != nil {
		return provider.Position{}, err
	}
	position, err := ask(ctx, p, func(ctx context.Context) (provider.Position, error) {
		// The last sequence is read first, so that a try that is stored meanwhile is not taken for a rival.
		actual, err := r.lastSequence(ctx, m)
		if err != nil {
			return provider.Position{}, err
		}
		next, err := r.get(ctx, query{From: m.Expect.Sequence + 1, Next: m.Address})
		switch {
		case err == nil && isStored(m, next):
			return provider.Position{Sequence: next.Sequence, Duplicate: true}, nil
		case err != nil && !errors.Is(err, natsjs.ErrMsgNotFound):
			return provider.Position{}, err
		}
		return provider.Position{}, &provider.ConflictError{Expect: m.Expect, Actual: actual}
	})
	if c, ok := errors.AsType[*provider.ConflictError](err); ok && c.Actual == m.Expect.Sequence {
		// A cluster also refuses while a rival is on its way, and that one may yet fail.
		p.pause(ctx, retryPause)
		return position, errAgain
	}
	return position, err
}

func isStored(m *provider.Outgoing, stored *natsjs.RawStreamMsg) bool {
	id := stored.Header.Get(natsjs.MsgIDHeader)
	return id == encodeValue(messageID(m)) || id == encodeValue(spareID(m))
}

func (r *route) lastSequence(ctx context.Context, m *provider.Outgoing) (uint64, error) {
	if m.Expect.Scope == provider.ExpectSubject {
		return r.lastOn(ctx, m.Address)
	}
	info, err := r.info(ctx)
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}
