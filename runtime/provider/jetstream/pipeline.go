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

// pipeline is one pass over the unsettled messages of a batch, on one connection.
type pipeline struct {
	*batch
	link       context.Context
	reconnects uint64
	prefix     string
	answers    chan answer
	// timer ends the pass when no answer has come for the time in silence.
	timer   *time.Timer
	silence time.Duration
	// violation is the next permission error that has not been looked at.
	violation *violation

	inFlight, bytes int
	// busy holds the keys in flight, where a key may have only one message there.
	busy map[string]bool
	// unflushed lists the core messages that the server has yet to confirm, sent since beforeCore.
	unflushed  []int
	beforeCore *checkpoint
	// trouble is why the pass ended early.
	trouble error
}

// sendUnsettled sends each unsettled message once, and returns why some are still unsettled.
func (b *batch) sendUnsettled(ctx context.Context, silence time.Duration, resend bool) (trouble error) {
	if b.p.status() != nats.CONNECTED {
		return b.p.disconnected()
	}
	r := pipeline{
		batch: b, link: b.p.link(), reconnects: b.p.nc.Stats().Reconnects,
		timer: time.NewTimer(silence), silence: silence, violation: b.p.violations.upcoming(),
	}
	r.prefix, r.answers = b.p.replies.open(min(len(b.messages), pipelineMessages))
	defer b.p.replies.close(r.prefix)
	defer r.timer.Stop()
	if resend || !b.p.losesOnlyTails(len(b.messages)) {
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

func (r *pipeline) send(ctx context.Context, i int) {
	m := &r.messages[i]
	r.trouble = ctx.Err()
	if r.trouble != nil {
		return
	}
	if !r.p.connectedSince(r.reconnects) {
		r.trouble = nats.ErrDisconnected
		return
	}
	err := r.write(i)
	switch {
	case err == nil && isCore(m):
		r.unflushed = append(r.unflushed, i)
	case err == nil:
		r.states[i].inFlight = true
		r.inFlight++
		r.bytes += len(m.Body)
		if r.busy != nil && m.Key != "" {
			r.busy[m.Key] = true
		}
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		r.trouble = nats.ErrDisconnected
	case isWriteError(err):
		r.trouble = nats.ErrDisconnected
		r.states[i].outcomeUnknown = true
	default:
		r.settle(i, provider.Result{Err: err})
	}
}

func (r *pipeline) write(i int) error {
	m := &r.messages[i]
	if len(m.Address)+len(m.ReplyTo) > subject.MaxLength {
		return subject.ErrTooLong
	}
	if isCore(m) {
		if r.beforeCore == nil {
			r.beforeCore = r.p.violations.checkpoint()
		}
		return r.p.publishCore(&r.encoder, m)
	}
	if err := r.p.checkExpectation(m); err != nil {
		return err
	}
	if err := r.p.violations.inboxError(); err != nil {
		return err
	}
	msg := r.encode(i)
	msg.Reply = r.prefix + strconv.Itoa(i)
	return r.p.nc.PublishMsg(msg)
}

// receive takes the answers that have come, or waits for one.
func (r *pipeline) receive(ctx context.Context) {
	if len(r.answers) == 0 {
		r.awaitAnswer(ctx)
	}
	for len(r.answers) > 0 {
		r.answered(ctx, <-r.answers)
	}
}

// awaitAnswer returns once it has taken an answer, or nothing is in flight.
func (r *pipeline) awaitAnswer(ctx context.Context) {
	r.timer.Reset(r.silence)
	for r.inFlight > 0 {
		select {
		case a := <-r.answers:
			r.answered(ctx, a)
			return
		case <-r.violation.filled:
			r.refuse(ctx, r.violation.err)
			r.violation = r.violation.next
		case <-r.timer.C:
			r.stopWaiting(nats.ErrTimeout)
		case <-r.link.Done():
			r.stopWaiting(nats.ErrDisconnected)
		case <-ctx.Done():
			r.stopWaiting(ctx.Err())
		}
	}
}

// stopWaiting ends the pass, and leaves the outcome of what is in flight unknown.
func (r *pipeline) stopWaiting(trouble error) {
	r.trouble = trouble
	for i := range r.states {
		if s := &r.states[i]; s.inFlight {
			s.inFlight = false
			s.outcomeUnknown = true
		}
	}
	r.inFlight = 0
}

// refuse fails the messages in flight that a permission error concerns.
func (r *pipeline) refuse(ctx context.Context, err *permissionError) {
	if r.p.violations.refusesInbox(err) {
		r.stopWaiting(err)
		return
	}
	for i := range r.states {
		if r.states[i].inFlight && err.forPublish(r.messages[i].Address) {
			r.answered(ctx, answer{i, provider.Result{Err: err}})
		}
	}
}

func (r *pipeline) answered(ctx context.Context, a answer) {
	if a.index >= len(r.states) || !r.states[a.index].inFlight {
		return
	}
	m := &r.messages[a.index]
	s := &r.states[a.index]
	s.inFlight = false
	r.inFlight--
	r.bytes -= len(m.Body)
	delete(r.busy, m.Key)
	if a.Err == nil {
		// Where the repeat was this call's own, the caller has published only once.
		a.Position.Duplicate = a.Position.Duplicate && !s.outcomeUnknown
		r.settle(a.index, a.Result)
		return
	}
	unstored := errors.Is(a.Err, errUnstoredID)
	if isConflict(a.Err) || unstored && m.Expect.Scope != provider.ExpectNothing {
		a.Position, a.Err = r.p.explainConflict(ctx, m)
	}
	if !temporary(a.Err) {
		r.settle(a.index, a.Result)
		return
	}
	if unstored && errors.Is(a.Err, errAgain) {
		s.idBlocked++
	}
	if unstored {
		a.Err = errUnstoredID
	}
	if unstored || hasCode(a.Err, codeDuplicateInFlight) {
		s.outcomeUnknown = true
	}
	r.trouble = a.Err
}

// flushCore confirms the core messages. They are never sent twice, since nothing would drop a repeat.
func (r *pipeline) flushCore(ctx context.Context) {
	if len(r.unflushed) == 0 {
		return
	}
	err := r.p.flush(ctx)
	if err == nil && !r.p.connectedSince(r.reconnects) {
		err = nats.ErrDisconnected
	}
	if err != nil {
		for _, i := range r.unflushed {
			r.states[i].outcomeUnknown = true
			r.settle(i, provider.Result{Err: err})
		}
		return
	}
	refused := map[string]error{}
	for _, refusal := range r.beforeCore.refusals() {
		if !refusal.subscribe {
			refused[refusal.subject] = refusal
		}
	}
	for _, i := range r.unflushed {
		r.settle(i, provider.Result{Err: refused[r.messages[i].Address]})
	}
}
