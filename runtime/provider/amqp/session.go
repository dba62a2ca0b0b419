package amqp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	mainTag  = "evgen"
	frontTag = "evgen.front"
	// queuePart is the name under which a session reports its queue's state to the monitor.
	queuePart = "queue"
)

var errCancelled = errors.New("the broker cancelled the consumer: its queue is deleted or unavailable, or an ack took longer than consumer_timeout")

// session is a consumer's time on one connection. The end of the connection gives back all that it holds.
type session struct {
	connection
	consumer *consumer
	// source names the queue that is consumed.
	source string
	// ch carries the deliveries and their acks.
	ch      *amqp091.Channel
	lease   *providerkit.Lease
	backlog *backlog
	// spares are channels for requests that the broker may refuse.
	spares chan *admin
	// keyless is set where the routing key need not be the address.
	keyless bool
	// returnLimit is the count of returns at which a message of the group's queue
	// is replaced with a copy. It is set before the queue is consumed.
	returnLimit int
	// cancelled is set once this side has cancelled its consumers.
	cancelled atomic.Bool
	// hasFront is set once the group is known to have a front queue.
	hasFront atomic.Bool
	// finishing counts the retries and the deletes of crash counts that are on their way to the broker.
	finishing sync.WaitGroup

	// call serializes the calls on ch that wait for an answer.
	call sync.Mutex
	// consuming holds the consumer tags that were started. It is guarded by call.
	consuming map[string]bool
}

func (k *consumer) openSession(ctx context.Context) (*session, error) {
	// RabbitMQ gives up on a peer after two to three silent heartbeats.
	ackWait, _ := providerkit.Limits(k.sub)
	heartbeat := min(max(ackWait/3, 2*time.Second), time.Minute)
	conn, err := k.client.connect(ctx, k.queue.name, heartbeat)
	if err != nil {
		return nil, err
	}
	s := &session{
		connection:  conn,
		consumer:    k,
		source:      k.queue.name,
		spares:      newSpares(k.client, conn),
		returnLimit: maxReturns,
		consuming:   map[string]bool{},
	}
	err = conn.Within(ctx, func() error { return k.client.administer(conn, s.setUp) })
	if err != nil {
		conn.close(ctx)
		if errors.Is(err, provider.ErrNoCreate) {
			return nil, providerkit.Permanent(err)
		}
		return nil, err
	}
	return s, nil
}

func (s *session) setUp(a *admin) error {
	k := s.consumer
	if err := s.declare(a); err != nil {
		return err
	}
	if err := s.startLease(); err != nil {
		return err
	}
	ch, err := s.amqp.Channel()
	if err != nil {
		return err
	}
	s.ch = ch
	closed := ch.NotifyClose(make(chan *amqp091.Error, 1))
	k.running.Go(func() {
		if cause := <-closed; cause != nil {
			s.Abort(explainTimeout(cause))
		}
	})
	s.backlog = newBacklog(s)
	k.running.Go(s.tendBacklog)

	if k.ordered() {
		s.inBackground(s.takeOver)
		return nil
	}
	// The group may have been ordered before, and have left messages in its front queue.
	if err := s.consumeFrontIfAny(a); err != nil {
		return err
	}
	return s.consumeMain()
}

func (s *session) declare(a *admin) error {
	k := s.consumer
	kind, err := a.declareExchange(k.sub.Channel)
	if err != nil {
		return err
	}
	s.keyless = !routesByKey(kind)
	if k.queue.private() {
		return s.declarePrivate(a)
	}
	if err := a.declareSource(k.sub, k.queue); err != nil || !k.queue.lasting() {
		return err
	}
	if slices.ContainsFunc(a.drift, func(d provider.Drift) bool { return d.Setting == singleActiveArg }) && !k.ordered() {
		k.log.Warn("the queue has a single active consumer, so only one instance of this unordered group gets events",
			"advice", "state order: none in the document, and delete the queue when it is empty")
	}
	return a.declareCompanions(k.sub, k.queue)
}

// inBackground runs f in a goroutine. An error ends the session.
func (s *session) inBackground(f func(*admin) error) {
	k := s.consumer
	k.running.Go(func() {
		err := k.client.administer(s.connection, f)
		if err != nil && s.lease.Err() == nil {
			// Reconnecting will succeed, so the connection's state does not show this failure.
			k.sub.Monitor.Failing(queuePart, err)
			s.Abort(err)
		}
	})
}

// startLease ties the lease to round trips. An answer proves that the broker has heard from this
// process since the request was sent, and so will keep the connection for two more heartbeats.
// They have a channel of their own, so that they do not wait behind deliveries.
func (s *session) startLease() error {
	heartbeat := s.amqp.Config.Heartbeat
	sent := time.Now()
	ch, err := s.amqp.Channel()
	if err != nil {
		return err
	}
	s.lease = providerkit.NewLease(s.Context(), sent.Add(2*heartbeat))
	context.AfterFunc(s.lease, func() {
		if cause := context.Cause(s.lease); errors.Is(cause, providerkit.ErrLeaseExpired) {
			s.Abort(cause)
		}
	})
	s.consumer.running.Go(func() {
		// This fails only once the connection has ended.
		_ = s.lease.KeepRenewed(heartbeat/4, 2*heartbeat, func(context.Context) error { return ch.Qos(0, 0, false) })
	})
	return nil
}

func (s *session) consumeMain() error {
	k := s.consumer
	_, prefetch := providerkit.Limits(k.sub)
	if k.ordered() {
		prefetch = min(prefetch, frontPrefetch/2) // a front queue can hold two prefetches
	}
	if err := s.consume(s.source, mainTag, prefetch); err != nil {
		return err
	}
	k.sub.Monitor.Working(queuePart)
	if k.queue.lasting() {
		s.inBackground(s.watchQueue)
	}
	return nil
}

// consume starts to read a queue into the backlog, unless that has been started under the tag.
func (s *session) consume(queue, tag string, prefetch int) error {
	k := s.consumer
	s.call.Lock()
	defer s.call.Unlock()
	if k.stopped.Load() || s.consuming[tag] {
		return nil
	}
	if err := s.ch.Qos(prefetch, 0, false); err != nil {
		return err
	}
	// RabbitMQ reads this from 4.3 on, also for a queue that was declared without it.
	args := amqp091.Table{"x-consumer-timeout": consumerTimeout.Milliseconds()}
	deliveries, err := s.ch.Consume(queue, tag, false, false, false, false, args)
	if err != nil {
		return err
	}
	s.consuming[tag] = true
	k.running.Go(func() {
		for raw := range deliveries {
			s.backlog.add(s.newDelivery(&raw, tag == frontTag))
		}
		if !s.cancelled.Load() && !s.ch.IsClosed() {
			s.Abort(errCancelled)
		}
	})
	return nil
}

// explainTimeout adds the remedy to the closing of a channel on which an ack was overdue.
func explainTimeout(closed *amqp091.Error) error {
	if closed.Code == amqp091.PreconditionFailed && strings.Contains(closed.Reason, "timed out") {
		return fmt.Errorf("an event was held for longer than the broker's consumer_timeout, so raise that or lower maxAckPending: %w", closed)
	}
	return closed
}

// cancel stops the deliveries. What is held stays so until the channel closes.
func (s *session) cancel() {
	s.cancelled.Store(true)
	// These fail only on a closed channel. The broker ignores a tag that it does not know.
	_ = s.ch.Cancel(mainTag, true)
	_ = s.ch.Cancel(frontTag, true)
}

// flushAcks returns once the broker's channel has read the acks that were sent.
func (s *session) flushAcks() error {
	s.call.Lock()
	defer s.call.Unlock()
	return s.ch.Qos(0, 0, false) // each consumer keeps the prefetch with which it started
}

// awaitLastAcks gives the broker's channel time to pass on its acks. After a burst it keeps them back
// until the queue has stored the first ones, and drops them if it closes. A get from the front queue,
// which is empty, waits for a write to the same log. Errors only repeat messages. The caller holds call.
func (s *session) awaitLastAcks() {
	q := s.consumer.queue
	if s.hasFront.Load() && s.consumer.ordered() && len(s.consuming) > 0 {
		for range 2 {
			_, _, _ = s.ch.Get(frontQueue(q).name, false)
		}
	}
	_, _ = s.ch.QueueDeclarePassive(s.source, false, false, false, false, nil)
}

// shutdown closes the channel, which gives back in order what is held, and then the connection.
func (s *session) shutdown(ctx context.Context) error {
	err := s.Within(ctx, func() error {
		s.finishing.Wait()
		s.lease.End(provider.ErrClosed)
		s.call.Lock()
		defer s.call.Unlock()
		s.awaitLastAcks()
		if q := s.consumer.queue; q.private() {
			// RabbitMQ 4 nacks the publishes that reach a queue while it is being deleted.
			_ = s.ch.ExchangeDelete(q.exchange, false, false)
		}
		_ = s.ch.Close() // fails only with the connection, which repeats messages and loses none
		return nil
	})
	s.close(ctx)
	return err
}
