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

// replayPoll is how often a group looks for a consumer of replays that it has never had.
const replayPoll = 30 * time.Second

// Replay implements [provider.DeadLetterStore]. The letter is queued in the
// companion, on a subject that only its group reads.
func (p *Provider) Replay(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	if l.Group == "" {
		return fmt.Errorf("nats: dead letter %s has no group to replay to: %w", l.ID, provider.ErrUnsupported)
	}
	home, err := p.companionOf(ctx, c)
	if err != nil {
		return err
	}
	id := consumerOf(l)
	_, err = ask(ctx, p, func(ctx context.Context) (*natsjs.ConsumerInfo, error) {
		return home.ensureReplays(ctx, id, defaultAckWait)
	})
	if err == nil {
		err = home.putLetter(ctx, home.subject("replay", id, rand.Text()), l)
	}
	if err != nil {
		return fmt.Errorf("nats: replay dead letter %s: %w", l.ID, p.markUnsupported(c, err))
	}
	p.sendWakeup(id)
	return nil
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
