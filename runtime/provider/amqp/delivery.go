package amqp

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type delivery struct {
	session *session
	in      provider.Incoming
	tag     uint64
	id      string
	// trace names the queue that counts its trials, once it has one.
	trace string
}

// lastingDelivery comes from a durable queue, beside which more may be created.
type lastingDelivery struct{ delivery }

func (s *session) receive(raw *amqp091.Delivery) provider.Delivery {
	k := s.consumer
	d := &lastingDelivery{delivery{session: s, tag: raw.DeliveryTag, id: raw.MessageId}}
	if addressed := unpack(raw, &d.in); !addressed {
		d.in.Address = s.address(raw)
	}
	if k.queue.lasting() && !k.client.config.NoCreate {
		return d
	}
	return &d.delivery
}

// address returns where a message counts as having arrived. A routing key that
// played no part in its coming here must not get it passed over.
func (s *session) address(raw *amqp091.Delivery) string {
	sub := &s.consumer.sub
	fits := func(key string) bool {
		_, ok := sub.Address.Match(make([]string, 0, 8), key)
		return ok
	}
	if fits(raw.RoutingKey) || s.keyless && !isQueue(sub.Channel) && s.consumer.client.claimed(sub.Channel, raw.RoutingKey) {
		return raw.RoutingKey
	}
	copies, _ := raw.Headers["CC"].([]any)
	switch i := slices.IndexFunc(copies, func(key any) bool { return fits(text(key)) }); {
	case i >= 0:
		return text(copies[i])
	case len(sub.Address.Params()) == 0:
		return sub.Address.String()
	case s.keyless:
		return ""
	}
	return raw.RoutingKey
}

// claimed reports whether key is an address of own, or of another channel on its exchange.
func (c *client) claimed(own *provider.Channel, key string) bool {
	fits := func(ch *provider.Channel) bool {
		_, ok := ch.Template().Match(nil, key)
		return ok && exchangeOf(ch) == exchangeOf(own)
	}
	if fits(own) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.channels, fits)
}

func (d *delivery) Message() *provider.Incoming { return &d.in }

func (d *delivery) Lease() context.Context { return d.session.lease }

func (d *delivery) Ack() {
	s := d.session
	if s.lease.Err() != nil {
		return
	}
	// These fail only on a closed channel, whose messages come again.
	_ = s.ch.Ack(d.tag, false)
	if d.trace != "" {
		_, _ = s.ch.QueueDelete(d.trace, false, false, true)
	}
	s.held.Add(-1)
}

// Defer copies the message to a wait queue, and acks it once the copy is confirmed.
func (d *lastingDelivery) Defer(delay time.Duration) {
	s, k, due := d.session, d.session.consumer, time.Now().Add(delay)
	s.deferring.Go(func() {
		err := d.postpone(delay)
		if err == nil {
			d.trace = "" // the count goes on with the copy
			d.Ack()
		}
		if err == nil || s.lease.Err() != nil {
			return
		}
		k.client.config.Logger.Warn("a retry waits in this process, since the broker did not take it", "queue", k.queue.name, "cause", err)
		k.running.Go(func() {
			if providerkit.Sleep(s.lease, time.Until(due)) {
				_ = s.ch.Reject(d.tag, true) // a closed channel gives it back too
				s.held.Add(-1)
			}
		})
	})
}

func (d *lastingDelivery) postpone(delay time.Duration) error {
	k := d.session.consumer
	p, err := pack(&d.in.Message, d.id)
	if err != nil {
		return err
	}
	p.Timestamp = d.in.Time
	p.Headers[headerAddress], p.Headers[headerDeliveries] = d.in.Address, int64(d.in.Deliveries)
	p.Headers[headerNonce] = strconv.FormatUint(d.in.Nonce, 10)
	if d.in.Replay {
		p.Headers[headerReplay] = true
	}
	// A queue with no leader neither confirms nor refuses.
	ctx, cancel := context.WithTimeout(d.session.lease, providerkit.SetupTimeout)
	defer cancel()
	if delay <= 0 {
		return k.client.enqueue(ctx, k.queue, false, p)
	}
	p.Expiration = milliseconds(delay)
	return k.client.enqueue(ctx, waitQueue(k.queue.name, delay), true, p)
}

// RaiseCrashCount keeps the count as the length of a queue named after the message.
func (d *lastingDelivery) RaiseCrashCount(ctx context.Context) (int, error) {
	k := d.session.consumer
	q := queue{name: ownName("trial", "message", k.queue.name, d.id, d.in.Address, string(d.in.Body)), durable: true, args: expiring(24 * time.Hour)}
	var before amqp091.Queue
	// On the consuming channel, so that the broker has read the earlier acks when it answers.
	err := providerkit.Await(ctx, func() (err error) {
		d.session.call.Lock()
		defer d.session.call.Unlock()
		before, err = d.session.ch.QueueDeclare(q.name, q.durable, false, false, false, q.args)
		return err
	})
	if err == nil {
		d.trace = q.name
		err = k.client.enqueue(ctx, q, false, parcel{Publishing: amqp091.Publishing{DeliveryMode: amqp091.Persistent}})
	}
	if err != nil {
		return 0, fmt.Errorf("amqp: count trial: %w", err)
	}
	return before.Messages + 1, nil
}

// LowerCrashCount shortens the queue that counts the trials.
func (d *lastingDelivery) LowerCrashCount(ctx context.Context) error {
	trace := d.trace
	err := providerkit.Await(ctx, func() error {
		d.session.call.Lock()
		defer d.session.call.Unlock()
		_, _, err := d.session.ch.Get(trace, true)
		return err
	})
	if err != nil {
		return fmt.Errorf("amqp: take back a trial: %w", err)
	}
	return nil
}
