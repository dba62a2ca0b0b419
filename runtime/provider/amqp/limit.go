package amqp

import (
	"errors"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// A quorum queue drops a message that consumers have given back more often than its delivery
// limit. Every restart gives back the whole prefetch, and a client can neither read the limit
// nor raise it above a policy's. So a consumer replaces such messages with copies, which start
// from zero. An unordered consumer puts them at the back of the queue. An ordered one puts
// them in the group's front queue, which is read first.

const (
	// maxReturns is the count at which a message is replaced. It keeps to any limit of at least this.
	maxReturns = 2
	// maxReturnsWhenShared replaces it beside a reader that does not know the front queue,
	// and would overtake what is there. It keeps to RabbitMQ's default limit of 20.
	maxReturnsWhenShared = 16
	// frontPrefetch is the largest prefetch. A front queue is read whole, and sorted by rank.
	frontPrefetch = 1<<16 - 1
	// gatherTime is how long to wait for more returned messages, before a handler gets the chance to crash.
	gatherTime = 100 * time.Millisecond
	// frontHeadStart is how long the front queue's messages are handled before the group's queue is read too.
	frontHeadStart = 5 * time.Second
)

var errFrontStalled = errors.New("the group's front queue has not delivered all its messages")

// tendBacklog runs for as long as the lease. It replaces the deliveries that
// are near the delivery limit, and hands over those that were waiting for room.
func (s *session) tendBacklog() {
	b := s.backlog
	defer b.close()
	stalled := time.NewTicker(providerkit.SetupTimeout)
	defer stalled.Stop()
	wasAwaited := 0
	for {
		select {
		case <-s.lease.Done():
			return
		case <-b.wake:
			s.resetCounts()
			b.resume()
		case <-stalled.C:
			awaited := b.awaited()
			if awaited > 0 && awaited == wasAwaited {
				s.lease.end(errFrontStalled)
			}
			wasAwaited = awaited
		}
	}
}

// resetCounts replaces the deliveries that are near the limit with copies, until no more arrive.
func (s *session) resetCounts() {
	b := s.backlog
	for batch := b.takeNearLimit(); len(batch) > 0; {
		if err := s.storeCopies(batch); err != nil {
			if s.lease.Err() == nil {
				s.consumer.log.Error("could not reset the delivery count of events, so the queue's delivery limit may drop them", "cause", err)
			}
			b.keepOriginals(batch)
			return
		}
		for _, d := range batch {
			b.discard(d)
		}
		batch = b.takeNearLimit()
		if len(batch) == 0 && providerkit.Sleep(s.lease, gatherTime) {
			batch = b.takeNearLimit()
		}
	}
}

func (s *session) storeCopies(batch []*delivery) error {
	k := s.consumer
	copies := make([]amqp091.Publishing, len(batch))
	for i, d := range batch {
		copies[i] = d.copy(d.in.Deliveries - 1) // no handler has seen this delivery
		if d.rank != 0 {
			copies[i].Headers[headerRank] = d.rank
		}
	}
	if !k.ordered() {
		return k.client.enqueueCopies(s.lease, k.queue, false, copies)
	}
	front := frontQueue(k.queue)
	if err := k.client.enqueueCopies(s.lease, front, true, copies); err != nil {
		return err
	}
	s.backlog.expect(len(batch))
	err := s.consume(front.name, frontTag, frontPrefetch)
	if err != nil {
		s.lease.end(err) // the channel is closed
	}
	return err
}

// inspectFront returns the counts of the group's front queue, and sets hasFront if this user can see one.
func (s *session) inspectFront(a *admin) (amqp091.Queue, error) {
	if !s.consumer.queue.lasting() {
		return amqp091.Queue{}, nil
	}
	front, err := a.inspect(frontQueue(s.consumer.queue).name)
	if notFound(err) || forbidden(err) {
		return amqp091.Queue{}, nil
	}
	s.hasFront.Store(err == nil)
	return front, err
}

func (s *session) consumeFrontIfAny(a *admin) error {
	_, err := s.inspectFront(a)
	if !s.hasFront.Load() {
		return err
	}
	_, prefetch := providerkit.Limits(s.consumer.sub)
	return s.consume(frontQueue(s.consumer.queue).name, frontTag, prefetch)
}

// drainFront hands over the messages that earlier owners have moved to the front queue.
// It returns when they are acked, or have had their head start. Reading the group's queue
// at once would give back a further prefetch each time that one of them kills the process.
func (s *session) drainFront(a *admin) error {
	if !s.hasFront.Load() {
		return nil
	}
	front := frontQueue(s.consumer.queue).name
	if _, err := a.awaitConsumers(front, 0, electionTime); err != nil {
		return err
	}
	// Only the answer to a get has a count that can be trusted.
	s.call.Lock()
	first, ok, err := s.ch.Get(front, false)
	s.call.Unlock()
	if err != nil || !ok {
		return err
	}
	s.backlog.expect(1 + int(first.MessageCount))
	s.backlog.add(s.newDelivery(&first, true))
	if err := s.consume(front, frontTag, frontPrefetch); err != nil {
		return err
	}
	s.consumer.sub.Monitor.Working(queuePart)

	const lookEvery = 20 * time.Millisecond
	handedOver := time.Now()
	for providerkit.Sleep(s.lease, lookEvery) {
		if s.backlog.awaited() > 0 || s.backlog.waiting.Load() > 0 {
			handedOver = time.Now()
		} else if s.backlog.held() == 0 || time.Since(handedOver) > frontHeadStart {
			return nil
		}
	}
	return s.lease.Err()
}
