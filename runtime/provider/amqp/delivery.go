package amqp

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type delivery struct {
	session    *session
	in         provider.Incoming
	properties properties
	tag        uint64
	// failures is what a copy carries as its [provider.Incoming.Failures].
	failures int
	// size is the memory that the body takes, when it is not in the spool.
	size int
	// crashes is its crash count, as far as it has been read. crashStem starts the names of the queues that hold it.
	crashes   int
	crashStem string

	// These are the backlog's.
	inBacklog bool
	spooled   *spooled
	nearLimit bool
	// rank is its place in an ordered group's front queue, or zero.
	rank int64
}

// lastingDelivery comes from a durable queue, beside which more may be created.
type lastingDelivery struct{ *delivery }

func (s *session) newDelivery(raw *amqp091.Delivery, fromFront bool) *delivery {
	d := &delivery{session: s, properties: propertiesOf(raw), tag: raw.DeliveryTag, size: cap(raw.Body)}
	addressed := unpack(raw, &d.in)
	if !addressed {
		d.in.Address = s.address(raw)
	}
	d.failures = d.in.Failures
	d.in.Native = &d.properties
	limit := maxReturns
	if !fromFront {
		limit = s.returnLimit
	}
	d.nearLimit = returnCount(raw) >= limit
	if fromFront && s.consumer.ordered() {
		d.rank, _ = raw.Headers[headerRank].(int64)
		if d.rank == 0 {
			d.rank = time.Now().UnixNano() // somebody else has put it there
		}
	}
	return d
}

// forBus returns d with the optional interfaces that its queue allows.
func (d *delivery) forBus() provider.Delivery {
	k := d.session.consumer
	if k.queue.lasting() && !k.client.config.NoCreate {
		return lastingDelivery{d}
	}
	return d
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
	i := slices.IndexFunc(copies, func(key any) bool { return fits(text(key)) })
	switch {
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
	s.backlog.settle(d)
	if s.ack(d.tag) {
		d.clearCrashCount()
	}
}

// copy returns the message as it came, marked as having had that many deliveries.
func (d *delivery) copy(deliveries int) amqp091.Publishing {
	out := d.properties.copyWith(d.in.Body)
	out.Headers[headerAddress] = d.in.Address
	out.Headers[headerDeliveries] = int64(deliveries)
	out.Headers[headerFailures] = int64(d.failures)
	out.Headers[headerNonce] = strconv.FormatUint(d.in.Nonce, 10)
	if d.in.Replay {
		out.Headers[headerReplay] = true
	}
	return out
}

// Retry copies the message to a wait queue, and acks it once the copy is confirmed.
func (d lastingDelivery) Retry(delay time.Duration, failures int) {
	d.failures = failures
	s := d.session
	due := time.Now().Add(delay)
	if d.properties.Expiration != "" && delay > 0 {
		// A wait queue uses up the expiration, and the retry would have none.
		s.consumer.running.Go(func() { d.retryAt(due) })
		return
	}
	s.finishing.Go(func() {
		err := d.replaceWithRetry(delay)
		if err != nil && s.lease.Err() == nil {
			s.consumer.log.Warn("a retry waits in this process, since the broker did not take it", "cause", err)
			s.consumer.running.Go(func() { d.retryAt(due) })
		}
	})
}

// retryAt holds the delivery until it is due, and then gives it back to its queue.
func (d lastingDelivery) retryAt(due time.Time) {
	s := d.session
	if !providerkit.Sleep(s.lease, time.Until(due)) {
		return
	}
	if err := d.replaceWithRetry(0); err != nil {
		s.backlog.settle(d.delivery)
		s.whileOpen(func() error { return s.ch.Reject(d.tag, true) })
	}
}

// replaceWithRetry stores a copy that arrives after delay, and acks the delivery.
func (d lastingDelivery) replaceWithRetry(delay time.Duration) error {
	k := d.session.consumer
	// A queue with no leader neither confirms nor refuses.
	ctx, cancel := context.WithTimeout(d.session.lease, providerkit.SetupTimeout)
	defer cancel()
	retry := d.copy(d.in.Deliveries)
	target := k.queue
	if delay > 0 {
		p, err := k.client.publishers.Get(ctx)
		if err != nil {
			return err
		}
		back, err := k.client.findRoute(ctx, p, k.queue, false)
		if err != nil {
			return err
		}
		target = waitQueue(k.queue, back, delay)
		retry.Expiration = milliseconds(delay)
	}
	if err := k.client.enqueue(ctx, target, delay > 0, retry); err != nil {
		return err
	}
	d.crashes = 0 // the count goes on with the copy
	d.Ack()
	return nil
}
