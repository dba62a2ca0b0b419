package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

func (p *Provider) publishCore(e *encoder, m *provider.Outgoing) error {
	if m.Expect.Scope != provider.ExpectNothing {
		return fmt.Errorf("core NATS has no sequence to expect: %w", provider.ErrUnsupported)
	}
	if m.Reply && strings.HasPrefix(m.Address, "$") || strings.HasPrefix(m.Address, "_EVGEN.") {
		// The requester chose the address, and must not borrow this client's rights over the server.
		return errors.New("the address is reserved for the server or evgen")
	}
	if m.ReplyTo != "" && m.Channel != nil {
		if name, captured := p.captured.Load(m.Channel.Address); captured {
			return fmt.Errorf("stream %s captures the address, and would store and answer the request", name)
		}
	}
	msg := e.encode(&m.Message)
	msg.Reply = m.ReplyTo
	return p.nc.PublishMsg(msg)
}

func isWriteError(err error) bool {
	_, ok := errors.AsType[net.Error](err)
	return ok
}

// checkTransient reports transient channels that an existing stream captures. A
// client of core NATS may have no access to JetStream, so errors are not its concern.
func (p *Provider) checkTransient(ctx context.Context, channels []*provider.Channel) (drift []provider.Drift) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, c := range channels {
		if !c.Transient || c.Address == "" {
			continue
		}
		names, err := p.streamsOn(ctx, subject.Enumerate(c))
		if err != nil {
			break
		}
		p.captured.Delete(c.Address)
		for _, name := range names {
			if info, err := (stream{p, name}).info(ctx); err == nil && !info.Config.NoAck {
				p.captured.Store(c.Address, name)
				drift = append(drift, provider.Drift{Resource: "stream " + name, Setting: "captures " + c.Address, Want: "false", Have: "true"})
			}
		}
	}
	return drift
}

func (p *Provider) subscribeCore(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*consumer, error) {
	if policy := s.Start.Policy; policy != provider.StartDefault && policy != provider.StartNew {
		return nil, fmt.Errorf("core NATS keeps nothing to deliver from %q: %w", policy, provider.ErrUnsupported)
	}
	if err := subject.Valid(s.Address); err != nil {
		return nil, err
	}
	c := p.newConsumer(cmp.Or(s.MaxPending, defaultMaxPending), deliver)
	live := &coreFeed{c.addFeed(&feed{})}
	live.starved.Store(true)
	var replays *feed
	if s.Group != "" {
		replays = c.addFeed(replayFeed(p.companionFor(sharedCompanion, 0), consumerName(s.Group, s.Address.String())))
	}
	sub, err := p.nc.QueueSubscribe(subject.Filter(s.Address), queueName(s.Group), live.receive)
	if err == nil {
		err = p.retry(ctx, p.nc.FlushWithContext)
	}
	if err == nil {
		err = c.start(func() {
			// Leaving the queue group at Stop sends later messages to its other members.
			stop := context.AfterFunc(c.fetching, func() { _ = sub.Unsubscribe() })
			if replays != nil {
				replays.run(newTerm(c.life))
			}
			<-c.life.Done()
			stop()
			_ = sub.Unsubscribe()
			_ = p.try(c.farewell, p.nc.FlushWithContext)
		})
	}
	if err != nil {
		_ = sub.Unsubscribe()
		c.cutFarewell()
		return nil, err
	}
	return c, nil
}

// queueName is the group itself where NATS allows that, so that other programs can join it.
func queueName(group string) string {
	const longest = 512
	if len(group) > longest || strings.ContainsFunc(group, func(r rune) bool { return r <= ' ' }) {
		return token(group) + "_" + digest(group)
	}
	return group
}

// coreFeed hands over the messages of a core subscription.
type coreFeed struct{ *feed }

// receive waits for a free place. Meanwhile nats.go queues up to 64 MB, and drops the rest.
func (f coreFeed) receive(msg *nats.Msg) {
	if status(msg) == statusNoResponders {
		return // the server's answer to a request that named this channel for its reply
	}
	for !f.take() {
		select {
		case <-f.wake:
		case <-f.fetching.Done():
			return
		}
	}
	f.handOverCore(msg)
}

func (c *consumer) handOverCore(msg *nats.Msg) {
	d := &coreDelivery{consumer: c, in: provider.Incoming{Deliveries: 1}}
	decode(&d.in.Message, msg)
	d.in.ReplyTo = msg.Reply
	c.handing.Lock()
	defer c.handing.Unlock()
	if c.fetching.Err() == nil {
		c.deliver(d)
	}
}

type coreDelivery struct {
	consumer *consumer
	in       provider.Incoming
}

func (d *coreDelivery) Message() *provider.Incoming { return &d.in }
func (d *coreDelivery) Lease() context.Context      { return d.consumer.life }
func (d *coreDelivery) Ack()                        { d.consumer.vacate(1) }
