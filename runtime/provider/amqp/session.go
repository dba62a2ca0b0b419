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

// session is a consumer's time on one connection, which it may share. Its end gives back all that it holds.
type session struct {
	conn     *pooledConn
	consumer *consumer
	// source names the queue that is consumed.
	source string
	// ch carries the deliveries and their acks.
	ch *amqp091.Channel
	// chClosed gives the cause if the broker closes ch.
	chClosed chan *amqp091.Error
	lease    *sessionLease
	backlog  *backlog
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

	// administering counts the goroutines that have an admin of the session.
	administering sync.WaitGroup
	// exclusive names the exclusive queues that they have declared.
	exclusive map[string]bool
	opened    time.Time
	// left is closed when nothing of the session is left on its connection.
	left chan struct{}

	// sending is read-locked while an ack or a cancel is sent on ch. See whileOpen.
	sending sync.RWMutex
	// call serializes the calls on ch that wait for an answer.
	call sync.Mutex
	// consuming holds the consumer tags that were started. It is guarded by call.
	consuming map[string]bool
}

// sessionLease ends with its session, or with the lease of the connection.
type sessionLease struct {
	context.Context
	end  context.CancelCauseFunc
	conn *providerkit.Lease
}

// Err is right by the clock, as the connection's is.
func (l *sessionLease) Err() error {
	if l.conn.Err() != nil {
		l.end(context.Cause(l.conn))
	}
	return l.Context.Err()
}

// Context implements [providerkit.Session].
func (s *session) Context() context.Context { return s.lease }

func (k *consumer) openSession(ctx context.Context) (*session, error) {
	// RabbitMQ gives up on a peer after two to three silent heartbeats.
	ackWait, _ := providerkit.Limits(k.sub)
	request := connRequest{queue: k.queue.name, heartbeat: min(max(ackWait/3, 2*time.Second), time.Minute)}
	if last := k.lastSession; last != nil {
		// RabbitMQ answers some requests about an unavailable queue by closing the connection.
		// A consumer that may be doing that must not end the sessions of others again and again.
		request.alone = last.conn.lost() && time.Since(last.opened) < time.Minute
		select {
		case <-last.left:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	conn, err := k.client.pool.acquire(ctx, request)
	if err != nil {
		return nil, err
	}
	s := k.newSession(conn)
	k.lastSession = s

	s.administering.Add(1)
	k.running.Add(1)
	context.AfterFunc(s.lease, s.leave)
	err = providerkit.Await(ctx, func() error {
		defer s.administering.Done()
		return s.newAdmin().run(s.setUp)
	})
	if err != nil {
		s.lease.end(err)
		if errors.Is(err, provider.ErrNoCreate) {
			return nil, providerkit.Permanent(err)
		}
		return nil, err
	}
	return s, nil
}

func (k *consumer) newSession(conn *pooledConn) *session {
	s := &session{
		conn:        conn,
		consumer:    k,
		source:      k.queue.name,
		lease:       &sessionLease{conn: conn.lease},
		spares:      make(chan *admin, spareChannels),
		returnLimit: maxReturns,
		exclusive:   map[string]bool{},
		opened:      time.Now(),
		left:        make(chan struct{}),
		consuming:   map[string]bool{},
	}
	s.lease.Context, s.lease.end = context.WithCancelCause(conn.lease)
	for range spareChannels {
		s.spares <- s.newAdmin()
	}
	return s
}

// newAdmin returns an admin that works for as long as the session.
func (s *session) newAdmin() *admin {
	return &admin{ctx: s.lease, client: s.consumer.client, conn: s.conn.connection, exclusive: s.exclusive}
}

func (s *session) setUp(a *admin) error {
	k := s.consumer
	if err := s.declare(a); err != nil {
		return err
	}
	ch, err := s.conn.amqp.Channel()
	if err != nil {
		return err
	}
	s.ch = ch
	s.chClosed = ch.NotifyClose(make(chan *amqp091.Error, 1))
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
	s.administering.Go(func() {
		err := s.newAdmin().run(f)
		if err != nil && s.lease.Err() == nil {
			// Reconnecting will succeed, so the connection's state does not show this failure.
			s.consumer.sub.Monitor.Failing(queuePart, err)
			s.lease.end(err)
		}
	})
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
	if err := s.lease.Err(); err != nil {
		return err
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
			s.lease.end(errCancelled)
		}
		// What is held stays so until the channel closes.
		if cause := <-s.chClosed; cause != nil {
			s.lease.end(explainTimeout(cause))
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
	// The broker ignores a tag that it does not know.
	s.whileOpen(func() error { return errors.Join(s.ch.Cancel(mainTag, true), s.ch.Cancel(frontTag, true)) })
}

// whileOpen calls send, which writes to ch and awaits no answer, and reports whether the session was still open.
// The broker closes the whole connection if a frame follows the closing of its channel.
func (s *session) whileOpen(send func() error) bool {
	s.sending.RLock()
	defer s.sending.RUnlock()
	if s.lease.Err() != nil {
		return false
	}
	_ = send() // fails only on a closed channel, whose messages come again
	return true
}

func (s *session) ack(tag uint64) bool {
	return s.whileOpen(func() error { return s.ch.Ack(tag, false) })
}
