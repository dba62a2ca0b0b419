package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// replayPoll is how often a group looks for a consumer of replays that it lacks.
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
	id := consumerName(l.Group, l.Subscription)
	err = p.retry(ctx, func(ctx context.Context) error { return home.ensureReplays(ctx, id, defaultAckWait) })
	if err == nil {
		err = home.putLetter(ctx, home.subject("replay", id, rand.Text()), l)
	}
	if err != nil {
		return fmt.Errorf("nats: replay dead letter %s: %w", l.ID, p.homeless(c, err))
	}
	p.ringBell(id)
	return nil
}

// ensureReplays creates the consumer through which a group reads its replays.
func (c *companion) ensureReplays(ctx context.Context, id string, ackWait time.Duration) error {
	if err := c.ensure(ctx); err != nil {
		return err
	}
	_, err := c.consumer(ctx, id)
	if missing(err) && !c.p.noCreate {
		_, err = c.p.js.CreateConsumer(ctx, c.name, natsjs.ConsumerConfig{
			Durable: id, FilterSubject: c.subject("replay", id, "*"), Metadata: ownMetadata(),
			AckPolicy: natsjs.AckExplicitPolicy, AckWait: ackWait, MaxDeliver: -1,
		})
		if missing(err) {
			c.exists.Store(false)
		}
		if missing(err) || errors.Is(err, natsjs.ErrConsumerExists) {
			return errors.Join(err, errAgain)
		}
	}
	if err != nil {
		return fmt.Errorf("consumer %s on stream %s, for replays: %w", id, c.name, err)
	}
	return nil
}

func replayFeed(home *companion, id string) *feed {
	return &feed{replays: true, home: home, id: id, inspect: func(ctx context.Context) (*natsjs.ConsumerInfo, error) {
		return home.consumer(ctx, id)
	}}
}

// awaitReplays waits until the consumer of replays may exist. A group on core
// NATS has none until its first replay, and needs no JetStream before that.
func (f *feed) awaitReplays(ctx context.Context) {
	rung, stop := f.p.listenForBell(f.id)
	defer stop()
	for ctx.Err() == nil {
		link := f.p.link()
		if f.p.try(ctx, func(ctx context.Context) error { _, err := f.inspect(ctx); return err }) == nil {
			return
		}
		select {
		case <-rung:
		case <-link.Done():
		case <-time.After(replayPoll):
		case <-ctx.Done():
		}
	}
}

// openReplay puts the letter's message in d. One that cannot be read is kept for a later try.
func (s *session) openReplay(d *delivery, head *nats.Msg) bool {
	l, err := s.home.readLetter(s.lease.ctx, head)
	if err != nil {
		delay := time.Duration(0)
		if !temporary(err) {
			s.p.log.Error("nats: cannot read a replay", "error", err)
			delay = replayPoll
		}
		d.Defer(delay)
		return false
	}
	d.in.Message, d.in.Replay = l.Message, true
	d.records = append([]uint64{d.in.Position.Sequence}, partsOf(head.Header)...)
	return true
}
