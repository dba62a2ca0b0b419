package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Publish implements [provider.Provider].
func (p *Provider) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	r := p.PublishBatch(ctx, []provider.Outgoing{*m})[0]
	return r.Position, r.Err
}

// PublishBatch implements [provider.BatchPublisher]. What an outage leaves
// unanswered is sent again under the same id until ctx ends.
func (p *Provider) PublishBatch(ctx context.Context, messages []provider.Outgoing) []provider.Result {
	b := p.newBatch(messages)
	stuckSince := time.Now()
	silence := attemptTimeout
	var resend quickTimeout
	for first := true; ; first = false {
		if err := p.usable(ctx); err != nil {
			b.abandon(err)
			break
		}
		before := b.settled
		trouble := b.sendUnsettled(ctx, silence, !first)
		if b.settled == len(messages) {
			break
		}
		if b.settled > before {
			stuckSince = time.Now()
		} else if time.Since(stuckSince) > patienceWith(trouble) {
			b.abandon(trouble)
			break
		}
		if errors.Is(trouble, nats.ErrTimeout) && !first {
			resend.grow()
		}
		silence = resend.limit()
		b.prepareResend(ctx, trouble, silence)
	}
	return b.results
}

// patienceWith returns how long a batch may go without progress.
func patienceWith(trouble error) time.Duration {
	if errors.Is(trouble, errUnstoredID) {
		return attemptTimeout // replication would have ended by then
	}
	return patience
}

// losesOnlyTails reports whether the loss of one message of a pipeline means the
// loss of all after it. In a cluster a new leader may store what follows a lost
// message, and so may any server once a client's reconnect buffer is flushed.
func (p *Provider) losesOnlyTails(messages int) bool {
	return messages == 1 || p.dialer != nil && p.nc.ConnectedClusterName() == ""
}

// batch is the progress of one PublishBatch.
type batch struct {
	p        *Provider
	messages []provider.Outgoing
	results  []provider.Result
	states   []sendState
	settled  int
	encoder  encoder
}

func (p *Provider) newBatch(messages []provider.Outgoing) *batch {
	return &batch{p: p, messages: messages, results: make([]provider.Result, len(messages)), states: make([]sendState, len(messages))}
}

type sendState struct {
	settled, inFlight bool
	// outcomeUnknown is set once a try has gone unanswered.
	outcomeUnknown bool
	// idBlocked counts the times that the expectation held and the server still answered errUnstoredID.
	idBlocked uint8
}

func (b *batch) settle(i int, r provider.Result) {
	if r.Err != nil {
		if errors.Is(r.Err, nats.ErrMaxPayload) || errors.Is(r.Err, subject.ErrTooLong) ||
			hasCode(r.Err, natsjs.JSErrCodeStreamMessageExceedsMaximum, codeHeaderTooLarge) {
			r.Err = fmt.Errorf("%w: %w", provider.ErrTooLarge, r.Err)
		}
		// A conflict is reported only after a search for the message itself.
		if _, conflict := errors.AsType[*provider.ConflictError](r.Err); b.states[i].outcomeUnknown && !conflict {
			r.Err = providerkit.Unknown(r.Err)
		}
		r.Err = fmt.Errorf("nats: publish on channel %s: %w", channelName(&b.messages[i]), r.Err)
	}
	b.results[i] = r
	b.states[i].settled = true
	b.settled++
}

func channelName(m *provider.Outgoing) string {
	if m.Channel == nil {
		return "of replies"
	}
	return m.Channel.Name
}

func (b *batch) abandon(err error) {
	for i := range b.states {
		if !b.states[i].settled {
			b.settle(i, provider.Result{Err: err})
		}
	}
}

// prepareResend gives up on messages that would now be
// stored out of order, and restores a stream that is missing.
func (b *batch) prepareResend(ctx context.Context, trouble error, timeout time.Duration) {
	overtaken := map[string]bool{}
	faults := map[*provider.Channel]error{}
	streamSilent := errors.Is(trouble, natsjs.ErrNoStreamResponse) || errors.Is(trouble, nats.ErrTimeout)
	for i := range slices.Backward(b.messages) {
		m := &b.messages[i]
		switch {
		case b.states[i].settled:
			if r := b.results[i]; m.Key != "" && r.Err == nil && !r.Position.Duplicate {
				overtaken[m.Key] = true
			}
		case overtaken[m.Key]:
			b.settle(i, provider.Result{Err: fmt.Errorf("not sent again, since a later message of its key is stored: %w", trouble)})
		case streamSilent && !isCore(m):
			err, checked := faults[m.Channel]
			if !checked {
				err = b.p.restoreStream(ctx, m, timeout)
				faults[m.Channel] = nil
				if _, alone := errors.AsType[uncapturedError](err); !alone {
					faults[m.Channel] = err
				}
			}
			if err != nil {
				b.settle(i, provider.Result{Err: err})
			}
		}
	}
	if b.settled < len(b.messages) && !errors.Is(trouble, errAgain) {
		b.p.pause(ctx, retryPause)
	}
}

func isCore(m *provider.Outgoing) bool { return m.Reply || m.Channel.Transient }

// messageID scopes the id to the address, because a stream drops a repeated id
// whatever its subject, and one stream may hold several channels.
func messageID(m *provider.Outgoing) string { return m.DedupID + "@" + m.Address }

// spareID replaces the id of a conditional publish where a cluster of 2.10 remembers that
// from a refused one. The expectation then keeps the message from being stored twice.
func spareID(m *provider.Outgoing) string {
	return messageID(m) + " after " + strconv.FormatUint(m.Expect.Sequence, 10)
}

func (b *batch) encode(i int) *nats.Msg {
	m := &b.messages[i]
	e := &b.encoder
	msg := e.encode(&m.Message)
	e.addUnlessEmpty(headerReplyTo, m.ReplyTo)
	switch {
	case b.states[i].idBlocked > 1: // the first time, an earlier try may just have been stored
		e.add(natsjs.MsgIDHeader, spareID(m))
	case m.DedupID != "":
		e.add(natsjs.MsgIDHeader, messageID(m))
	}
	switch m.Expect.Scope {
	case provider.ExpectStream:
		e.add(natsjs.ExpectedLastSeqHeader, strconv.FormatUint(m.Expect.Sequence, 10))
	case provider.ExpectSubject:
		e.add(natsjs.ExpectedLastSubjSeqHeader, strconv.FormatUint(m.Expect.Sequence, 10))
	}
	return msg
}
