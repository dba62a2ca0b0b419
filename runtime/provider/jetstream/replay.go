package jetstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// replayPoll is how often a group looks for a consumer of replays that it has never had.
	replayPoll = 30 * time.Second
	// replayRecheck is how long a sender of replays trusts that the consumer is there. If it
	// has gone meanwhile, the replays stay in the stream, and the group creates it again.
	replayRecheck = time.Second
)

// Replay implements [provider.DeadLetterStore]. The letter is queued in the
// companion, on a subject that only its group reads.
func (p *Provider) Replay(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	return p.ReplayBatch(ctx, c, []*provider.DeadLetter{l})[0]
}

// ReplayBatch implements [provider.BatchReplayer]. Letters are sent without waiting, so
// some that follow a refused one may be queued.
func (p *Provider) ReplayBatch(ctx context.Context, c *provider.Channel, letters []*provider.DeadLetter) []error {
	errs := make([]error, len(letters))
	queued, err := p.queueReplays(ctx, c, letters)
	for i, l := range letters {
		if !queued[i] {
			errs[i] = fmt.Errorf("nats: replay dead letter %s: %w", l.ID, p.markUnsupported(c, err))
		}
	}
	return errs
}

func (p *Provider) queueReplays(ctx context.Context, c *provider.Channel, letters []*provider.DeadLetter) (queued []bool, err error) {
	queued = make([]bool, len(letters))
	home, err := p.companionOf(ctx, c)
	if err != nil {
		return queued, err
	}
	subjects := make([]string, len(letters))
	for i, l := range letters {
		subjects[i], err = home.prepareReplay(ctx, l)
		if err != nil {
			return queued, err
		}
	}
	// One pass of the pipeline stores nearly all. What it leaves goes one at a time, with retries.
	home.pipelineLetters(ctx, subjects, letters, queued)
	for i, l := range letters {
		if queued[i] {
			continue
		}
		if err := home.putLetter(ctx, subjects[i], l); err != nil {
			return queued, err
		}
		queued[i] = true
	}
	return queued, nil
}

// prepareReplay returns a new subject for the replay of l, and sees that its group has a consumer for it.
func (c *companion) prepareReplay(ctx context.Context, l *provider.DeadLetter) (subject string, err error) {
	if l.Group == "" {
		return "", fmt.Errorf("it has no group to replay to: %w", provider.ErrUnsupported)
	}
	id := consumerOf(l)
	c.mu.Lock()
	checked := c.replaysChecked[id]
	c.mu.Unlock()
	if time.Since(checked) > replayRecheck || !c.exists.Load() {
		_, err := ask(ctx, c.p, func(ctx context.Context) (*natsjs.ConsumerInfo, error) {
			return c.ensureReplays(ctx, id, defaultAckWait)
		})
		if err != nil {
			return "", err
		}
		c.p.sendWakeup(id)
		c.mu.Lock()
		c.replaysChecked[id] = time.Now()
		c.mu.Unlock()
	}
	return c.subject("replay", id, rand.Text()), nil
}

// ensureReplays creates the consumer through which a group reads its replays.
func (c *companion) ensureReplays(ctx context.Context, id string, ackWait time.Duration) (*natsjs.ConsumerInfo, error) {
	if err := c.ensure(ctx); err != nil {
		return nil, err
	}
	info, err := c.consumer(ctx, id)
	if missing(err) && !c.p.noCreate {
		info, err = c.writeConsumer(ctx, createConsumer, natsjs.ConsumerConfig{
			Name: id, Durable: id, FilterSubject: c.subject("replay", id, "*"), Metadata: ownMetadata(),
			AckPolicy: natsjs.AckExplicitPolicy, AckWait: ackWait, MaxDeliver: -1,
		})
		if missing(err) {
			c.exists.Store(false)
		}
		if missing(err) || hasCode(err, natsjs.JSErrCodeConsumerExists) {
			return nil, errors.Join(err, errAgain)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("consumer %s on stream %s, for replays: %w", id, c.name, err)
	}
	return info, nil
}

// replaySource is a group's consumer of replays.
type replaySource struct {
	home    *companion
	id      string
	ackWait time.Duration
	// existed is set once the consumer has been seen. A group on core NATS has
	// none until its first replay, and needs no JetStream before that.
	existed bool
}

func (r *replaySource) feed() *feed {
	return &feed{part: partReplays, replays: r, home: r.home, id: r.id, inspect: r.inspect}
}

// inspect returns the consumer's state. If it was deleted, it is created again.
func (r *replaySource) inspect(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	return r.home.ensureReplays(ctx, r.id, cmp.Or(r.ackWait, defaultAckWait))
}

// awaitFirst waits until the consumer has existed.
func (r *replaySource) awaitFirst(ctx context.Context) {
	if r.existed {
		return
	}
	p := r.home.p
	wakeups, stop := p.listenForWakeups(r.id)
	defer stop()
	for ctx.Err() == nil {
		link := p.link()
		err := p.try(ctx, func(ctx context.Context) error {
			_, err := r.home.consumer(ctx, r.id)
			return err
		})
		if err == nil {
			r.existed = true
			return
		}
		wait := replayPoll
		if temporary(err) {
			wait = failurePause
		}
		select {
		case <-wakeups:
		case <-link.Done():
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// openReplay puts the letter's message in d, and reports whether it is to be
// handed over. One that cannot be read is kept for a later try.
func (s *session) openReplay(d *delivery, head *nats.Msg) bool {
	if isTombstone(head.Header) {
		d.Ack()
		return false
	}
	l, parts, err := s.home.readLetter(s.lease, head)
	if err == nil {
		err = s.home.learnScope(s.lease, head.Subject)
	}
	if err != nil {
		delay := time.Duration(0)
		if !temporary(err) {
			s.p.log.Error("nats: cannot read a replay", "error", err)
			delay = replayPoll
		}
		d.redeliverAfter(delay)
		return false
	}
	d.in.Message = l.Message
	d.in.Replay = true
	d.records = append(parts, record{head.Subject, d.in.Position.Sequence})
	return true
}
