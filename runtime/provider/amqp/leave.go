package amqp

import (
	"context"
	"errors"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// leaveTimeout is how long a session that has ended may take to clear up, before its connection is cut.
const leaveTimeout = 10 * time.Second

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

// shutdown ends the session once its retries are stored.
func (s *session) shutdown(ctx context.Context) error {
	defer s.lease.end(provider.ErrClosed)
	return providerkit.Await(ctx, func() error {
		s.finishing.Wait()
		return nil
	})
}

// leave runs when the session has ended. It takes from the connection what closing that would.
func (s *session) leave() {
	k := s.consumer
	defer k.running.Done()
	defer close(s.left)
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	err := s.conn.Within(ctx, func() error {
		s.administering.Wait()
		s.closeChannel()
		s.closeSpares()
		return k.client.administer(s.conn.connection, s.deleteExclusive)
	})
	if err != nil {
		s.conn.Abort(err)
	}
	k.client.pool.release(ctx, s.conn, k.queue.name)
}

// closeChannel gives back in order what is held.
func (s *session) closeChannel() {
	if s.ch == nil {
		return
	}
	s.sending.Lock()
	s.sending.Unlock() //nolint:staticcheck // Only the wait is wanted.
	s.call.Lock()
	defer s.call.Unlock()
	if errors.Is(context.Cause(s.lease), provider.ErrClosed) {
		s.awaitLastAcks()
		if q := s.consumer.queue; q.private() {
			// RabbitMQ 4 nacks the publishes that reach a queue while it is being deleted.
			_ = s.ch.ExchangeDelete(q.exchange, false, false)
		}
	}
	_ = s.ch.Close() // fails only with the connection, which repeats messages and loses none
}

func (s *session) closeSpares() {
	var idle []*admin
	for range spareChannels {
		idle = append(idle, <-s.spares)
	}
	for _, a := range idle {
		a.close()
		s.spares <- a // it refuses further requests
	}
}

// deleteExclusive deletes the session's locks and private queues.
func (s *session) deleteExclusive(a *admin) error {
	for name := range s.exclusive {
		err := a.deleteQueue(name)
		takenByAnother := refused(err, amqp091.ResourceLocked)
		if err != nil && !takenByAnother {
			return err
		}
	}
	return nil
}
