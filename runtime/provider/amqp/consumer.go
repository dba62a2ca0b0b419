package amqp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	consumerTag = "evgen"
	// pollEvery is how often a standby looks whether the lock that it wants is free.
	pollEvery = 200 * time.Millisecond
)

// consumer reads one queue over a connection of its own. The connection is its
// lease: its heartbeat follows AckWait, and its end gives everything back.
type consumer struct {
	client   *client
	sub      provider.Subscription
	queue    queue
	outlet   *providerkit.Outlet
	sessions *providerkit.Keeper[*session]
	stopped  atomic.Bool
	running  sync.WaitGroup
}

func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	q, err := queueFor(s)
	var k *consumer
	if err == nil {
		k, err = c.consume(ctx, s, q, deliver)
	}
	if err != nil {
		return nil, fmt.Errorf("amqp: subscribe to %s: %w", s.Address, err)
	}
	return k, nil
}

func (c *client) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	name := "evgen.inbox." + rand.Text()
	channel := &provider.Channel{Address: name, Flat: true, Bindings: provider.Bindings{amqpbinding.Channel{IsQueue: true, Queue: amqpbinding.Queue{Exclusive: true}}}}
	k, err := c.Subscribe(ctx, provider.Subscription{Channel: channel, Address: provider.Literal(name)}, deliver)
	return name, k, err
}

func queueFor(s provider.Subscription) (queue, error) {
	if err := providerkit.CheckStart(s.Start); err != nil {
		return queue{}, err
	}
	q := groupQueue(s.Channel, s.Address.String(), s.Group)
	switch {
	case s.Group == "" && exchangeOf(s.Channel) != "":
		return privateQueue("evgen.tap." + rand.Text()), nil
	case !isQueue(s.Channel):
	case s.Alongside:
		return q, fmt.Errorf("channel %s is a queue, so reading it would take its messages from their consumers: %w", s.Channel.Name, provider.ErrUnsupported)
	case len(s.Address.Params()) > 0:
		return q, fmt.Errorf("the address names a queue, so parameter %s needs a value: %w", s.Address.Params()[0].Name, provider.ErrUnsupported)
	case s.Group == "" && !q.exclusive && !s.Channel.Transient:
		return q, fmt.Errorf("the address names a queue, which cannot be read without taking messages from its group: %w", provider.ErrUnsupported)
	}
	return q, nil
}

func (c *client) consume(ctx context.Context, s provider.Subscription, q queue, deliver func(provider.Delivery)) (*consumer, error) {
	if _, err := c.publishers.Get(ctx); err != nil {
		return nil, err
	}
	k := &consumer{client: c, sub: s, queue: q, outlet: providerkit.NewOutlet(deliver)}
	c.mu.Lock()
	for other := range c.consumers {
		if other.queue.name == q.name && other.sub.Group != s.Group {
			c.mu.Unlock()
			return nil, fmt.Errorf("group %q reads the queue already, and a second would take its messages: %w", other.sub.Group, provider.ErrUnsupported)
		}
	}
	c.consumers[k] = struct{}{}
	c.mu.Unlock()
	sessions, err := providerkit.Keep(ctx, c.config.Logger.With("queue", q.name), k.open)
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.sessions = sessions; err != nil {
		delete(c.consumers, k)
	}
	return k, err
}

// session is a consumer's time on one connection.
type session struct {
	connection
	consumer *consumer
	ch       *amqp091.Channel
	lease    context.Context
	endLease context.CancelFunc
	// keyless is set where the routing key need not be the address.
	keyless bool
	// held counts the messages that are received and not settled.
	held atomic.Int64
	// deferring counts the retries on their way to the broker.
	deferring sync.WaitGroup
	// call serializes the calls on ch that wait for an answer.
	call sync.Mutex
}

func (k *consumer) open(ctx context.Context) (*session, error) {
	// RabbitMQ gives up on a peer after two to three silent heartbeats.
	ackWait, maxPending := providerkit.Limits(k.sub)
	conn, err := k.client.connect(ctx, k.queue.name, min(max(ackWait/3, 2*time.Second), time.Minute))
	if err != nil {
		return nil, err
	}
	s := &session{connection: conn, consumer: k}
	s.lease, s.endLease = context.WithCancel(conn.Context())
	err = conn.Within(ctx, func() error {
		return k.client.administer(conn, func(a *admin) error {
			kind, err := a.exchange(k.sub.Channel)
			if s.keyless = !routesByKey(kind); err == nil {
				err = a.source(k.sub, k.queue)
			}
			if err == nil && k.queue.lasting() && !a.noCreate {
				// A crash can cost RabbitMQ a queue that is a moment old, so this one
				// is made long before its first letter. That letter reports a failure.
				_ = a.queue(deadQueue(k.sub.Channel))
			}
			if err == nil {
				s.ch, err = conn.amqp.Channel()
			}
			if err == nil {
				err = s.ch.Qos(maxPending, 0, false)
			}
			if err == nil {
				err = s.start()
			}
			return err
		})
	})
	if err != nil {
		conn.close(ctx)
		return nil, err
	}
	return s, nil
}

// sole reports whether only one instance of the group may consume.
func (k *consumer) sole() bool { return k.sub.Ordered && !k.queue.exclusive }

func (s *session) start() error {
	if !s.consumer.sole() {
		return s.fetch()
	}
	s.consumer.running.Go(func() {
		err := s.consumer.client.administer(s.connection, s.awaitTurn)
		if err == nil {
			err = s.fetch()
		}
		if err != nil && s.lease.Err() == nil {
			s.Abort(err)
		}
	})
	return nil
}

// awaitTurn returns once this instance has the queue's lock and nobody consumes
// it, so that the last owner's messages are back in their places. RabbitMQ's
// single active consumer would do the same, but is fixed when a queue is
// declared, and order can be asked of a queue that exists.
func (s *session) awaitTurn(a *admin) error {
	name := s.consumer.queue.name
	for locked, polls := false, 0; ; polls++ {
		q, err := a.inspect(name)
		if err != nil || q.Consumers == 0 && locked {
			return err
		}
		if q.Consumers == 0 && !s.consumer.stopped.Load() {
			if locked, err = a.lock(name); err != nil {
				return err
			} else if locked {
				continue
			}
		}
		if polls == 1 {
			s.consumer.client.config.Logger.Info("standing by: the queue has another consumer, and order allows one", "queue", name)
		}
		if !providerkit.Sleep(s.lease, pollEvery) {
			return s.lease.Err()
		}
	}
}

func (s *session) fetch() error {
	k := s.consumer
	s.call.Lock()
	defer s.call.Unlock()
	if k.stopped.Load() {
		return nil
	}
	closed := s.ch.NotifyClose(make(chan *amqp091.Error, 1))
	deliveries, err := s.ch.Consume(k.queue.name, consumerTag, false, false, false, false, nil)
	if err != nil {
		return err
	}
	k.running.Go(func() {
		for d := range deliveries {
			s.held.Add(1)
			k.outlet.Deliver(s.receive(&d))
		}
		if k.stopped.Load() || s.ch.IsClosed() {
			// What is held stays so until the channel closes.
			if cause := <-closed; cause != nil {
				s.Abort(cause)
			}
			return
		}
		s.Abort(errors.New("the broker cancelled the consumer: its queue is deleted or unavailable"))
	})
	return nil
}

func (k *consumer) Stop() {
	k.outlet.Stop()
	// An owner keeps its place, or a standby would overtake what it still holds.
	if !k.stopped.Swap(true) && !k.sole() {
		_ = k.sessions.Current().ch.Cancel(consumerTag, true) // fails only on a closed channel
	}
}

func (k *consumer) Close(ctx context.Context) error {
	k.Stop()
	s := k.sessions.Stop()
	err := s.Within(ctx, func() error {
		s.deferring.Wait()
		s.endLease()
		s.call.Lock()
		defer s.call.Unlock()
		// These fail only with the connection, which repeats messages and loses none.
		_ = s.ch.Cancel(consumerTag, false)
		_ = s.ch.Close()
		return nil
	})
	s.close(ctx)
	k.running.Wait()
	k.client.mu.Lock()
	defer k.client.mu.Unlock()
	delete(k.client.consumers, k)
	return err
}
