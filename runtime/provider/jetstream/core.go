package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func (p *Provider) publishCore(e *encoder, m *provider.Outgoing) error {
	if m.Expect.Scope != provider.ExpectNothing {
		return fmt.Errorf("core NATS has no sequence to expect: %w", provider.ErrUnsupported)
	}
	reserved := strings.HasPrefix(m.Address, "$") || strings.HasPrefix(m.Address, peersPrefix)
	if m.Reply && reserved || strings.HasPrefix(m.Address, "_EVGEN.") {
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
	c := p.newConsumer(cmp.Or(s.MaxPending, defaultMaxPending), s.Monitor, deliver)
	live := &coreFeed{feed: c.addFeed(&feed{}), subject: subject.Filter(s.Address), queue: queueName(s.Group)}
	live.starved.Store(true)
	var replays *feed
	if s.Group != "" {
		source := &replaySource{home: p.sharedCompanion(s.Channel), id: consumerName(s.Group, s.Address.String())}
		replays = c.addFeed(source.feed())
	}
	err := live.subscribe(ctx)
	if err == nil {
		err = c.start(func() {
			var running sync.WaitGroup
			if replays != nil {
				running.Go(func() { replays.run(c.life) })
			}
			live.supervise()
			running.Wait()
			<-c.life.Done()
			_ = p.flush(c.cleanup)
		})
	}
	if err != nil {
		live.unsubscribe()
		c.endCleanup()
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
type coreFeed struct {
	*feed
	subject, queue string
	// sub is nil while the server forbids the subscription.
	sub *nats.Subscription
	// violation is the next permission error that has not been looked at.
	violation *violation
	// dropped is how many of sub's dropped messages have been reported.
	dropped int
}

// subscribe returns once the server has accepted the subscription.
func (f *coreFeed) subscribe(ctx context.Context) error {
	before := f.p.violations.checkpoint()
	f.violation = before.entry
	sub, err := f.p.nc.QueueSubscribe(f.subject, f.queue, f.receive)
	if err != nil {
		return err
	}
	f.sub = sub
	f.dropped = 0
	if err := f.p.retry(ctx, f.p.nc.FlushWithContext); err != nil {
		return err
	}
	for _, refusal := range before.refusals() {
		if refusal.forSubscribe(f.subject) {
			return refusal
		}
	}
	return nil
}

func (f *coreFeed) unsubscribe() {
	if f.sub != nil {
		_ = f.sub.Unsubscribe() // fails only on a closed connection
		f.sub = nil
	}
}

// supervise reports dropped messages and a permission that is taken away, until Stop.
// It then leaves the queue group, which sends later messages to the other members.
func (f *coreFeed) supervise() {
	defer f.unsubscribe()
	timer := time.NewTimer(providerkit.UntilBeat(time.Second))
	defer timer.Stop()
	for {
		select {
		case <-f.violation.filled:
			if err := f.violation.err; err.forSubscribe(f.subject) {
				f.unsubscribe()
				f.monitor.Failing(partSubscription, err)
			}
			f.violation = f.violation.next
		case <-timer.C:
			timer.Reset(providerkit.UntilBeat(time.Second))
			if f.sub == nil {
				f.resubscribe()
			} else {
				f.reportDropped()
			}
		case <-f.fetching.Done():
			return
		}
	}
}

func (f *coreFeed) resubscribe() {
	if err := f.subscribe(f.fetching); err != nil {
		f.unsubscribe()
		return
	}
	f.monitor.Working(partSubscription)
}

func (f *coreFeed) reportDropped() {
	dropped, err := f.sub.Dropped()
	if err != nil || dropped <= f.dropped {
		return
	}
	f.monitor.Missed(uint64(dropped-f.dropped), fmt.Errorf("nats: messages on %s came faster than they were handled, and the client's buffer is full", f.subject))
	f.dropped = dropped
}

// receive waits for a free slot. Meanwhile nats.go queues up to 64 MB, and drops the rest.
func (f *coreFeed) receive(msg *nats.Msg) {
	if status(msg) == statusNoResponders {
		return // the server's answer to a request that named this channel for its reply
	}
	for !f.takeSlot() {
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
	c.delivering.Lock()
	defer c.delivering.Unlock()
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
func (d *coreDelivery) Ack()                        { d.consumer.freeSlots(1) }
