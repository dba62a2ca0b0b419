package jetstream

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// What one batch keeps in flight. The server drops publishes beyond 10,000
// messages or 128 MB queued for a stream.
const (
	pipelineMessages = 512
	pipelineBytes    = 8 << 20
)

// round is one pass over the unsettled messages of a batch, on one connection.
type round struct {
	*batch
	link       context.Context
	reconnects uint64
	prefix     string
	answers    chan answer
	silence    *time.Timer

	inFlight, bytes int
	// busy holds the keys in flight, where a key may have only one message there.
	busy map[string]bool
	// unflushed lists the core messages that the server has yet to confirm.
	unflushed []int
	// trouble is why the round ended early.
	trouble error
}

func (b *batch) round(ctx context.Context, oneOfEachKey bool) (trouble error) {
	r := round{batch: b, link: b.p.link(), reconnects: b.p.nc.Stats().Reconnects, silence: time.NewTimer(attemptTimeout)}
	r.prefix, r.answers = b.p.replies.open(min(len(b.messages), pipelineMessages))
	defer b.p.replies.close(r.prefix)
	defer r.silence.Stop()
	if oneOfEachKey {
		r.busy = map[string]bool{}
	}
	for i := 0; i < len(b.messages) && r.trouble == nil; {
		switch {
		case b.states[i].settled:
			i++
		case r.inFlight >= pipelineMessages || r.bytes >= pipelineBytes || r.busy[b.messages[i].Key]:
			r.receive(ctx)
		default:
			r.send(ctx, i)
			i++
		}
	}
	for r.inFlight > 0 {
		r.receive(ctx)
	}
	r.flushCore(ctx)
	return r.trouble
}

func (r *round) send(ctx context.Context, i int) {
	m := &r.messages[i]
	if r.trouble = ctx.Err(); r.trouble != nil {
		return
	}
	if !r.p.connectedSince(r.reconnects) {
		r.trouble = nats.ErrDisconnected
		return
	}
	var err error
	if len(m.Address)+len(m.ReplyTo) > subject.MaxLength {
		err = subject.ErrTooLong
	} else if isCore(m) {
		err = r.p.publishCore(&r.encoder, m)
	} else if err = r.p.checkExpectation(m); err == nil {
		msg := r.encode(m)
		msg.Reply = r.prefix + strconv.Itoa(i)
		err = r.p.nc.PublishMsg(msg)
	}
	switch {
	case err == nil && isCore(m):
		r.unflushed = append(r.unflushed, i)
	case err == nil:
		r.states[i].inFlight = true
		r.inFlight, r.bytes = r.inFlight+1, r.bytes+len(m.Body)
		if r.busy != nil && m.Key != "" {
			r.busy[m.Key] = true
		}
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		r.trouble = nats.ErrDisconnected
	case isWriteError(err):
		r.trouble, r.states[i].doubtful = nats.ErrDisconnected, true
	default:
		r.settle(i, provider.Result{Err: err})
	}
}

// receive takes the answers that have come, or waits for one.
func (r *round) receive(ctx context.Context) {
	r.silence.Reset(attemptTimeout)
	select {
	case a := <-r.answers:
		for r.answered(ctx, a); len(r.answers) > 0; {
			r.answered(ctx, <-r.answers)
		}
		return
	case <-r.silence.C:
		r.trouble = nats.ErrTimeout
	case <-r.link.Done():
		r.trouble = nats.ErrDisconnected
	case <-ctx.Done():
		r.trouble = ctx.Err()
	}
	for i := range r.states {
		if s := &r.states[i]; s.inFlight {
			s.inFlight, s.doubtful = false, true
		}
	}
	r.inFlight = 0
}

func (r *round) answered(ctx context.Context, a answer) {
	if a.index >= len(r.states) || !r.states[a.index].inFlight {
		return
	}
	m, s := &r.messages[a.index], &r.states[a.index]
	s.inFlight = false
	r.inFlight, r.bytes = r.inFlight-1, r.bytes-len(m.Body)
	delete(r.busy, m.Key)
	if a.Err == nil {
		// Where the repeat was this call's own, the caller has published only once.
		a.Position.Duplicate = a.Position.Duplicate && !s.doubtful
		r.settle(a.index, a.Result)
		return
	}
	if isConflict(a.Err) {
		a.Position, a.Err = r.p.explainConflict(ctx, m)
	}
	if !temporary(a.Err) {
		r.settle(a.index, a.Result)
		return
	}
	s.doubtful = s.doubtful || hasCode(a.Err, codeDuplicateInFlight)
	r.trouble = a.Err
}

// flushCore confirms the core messages. They are never sent twice, since nothing would drop a repeat.
func (r *round) flushCore(ctx context.Context) {
	if len(r.unflushed) == 0 {
		return
	}
	err := r.p.try(ctx, r.p.nc.FlushWithContext)
	if err == nil && !r.p.connectedSince(r.reconnects) {
		err = nats.ErrDisconnected
	}
	for _, i := range r.unflushed {
		r.states[i].doubtful = true
		r.settle(i, provider.Result{Err: err})
	}
}
