package amqp

import (
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// electionTime is how long a quorum queue may take to replace a leader that
// has died, and to take back the messages of that node's consumers.
const electionTime = 5 * time.Second

// sharedLockMemory is how long a group allows for a reader that was seen to hold the shared lock.
const sharedLockMemory = time.Hour

// takeOver makes an ordered consumer the group's only one, and starts it at the oldest message.
// RabbitMQ's single active consumer is not enough: it is fixed when a queue is
// declared, order can be asked of a queue that exists, and the front queue comes first.
func (s *session) takeOver(a *admin) error {
	if _, err := s.inspectFront(a); err != nil {
		return err
	}
	if err := s.awaitLock(a); err != nil {
		return err
	}
	if err := s.chooseReturnLimit(a); err != nil {
		return err
	}
	front, err := s.inspectFront(a)
	if err != nil {
		return err
	}
	// A front queue that looks empty may be electing a leader. The wait covers that too.
	steps := []func(*admin) error{s.awaitVacancy, s.drainFront}
	if front.Messages > 0 {
		steps = []func(*admin) error{s.drainFront, s.awaitVacancy}
	}
	for _, step := range steps {
		if err := step(a); err != nil {
			return err
		}
	}
	return s.consumeMain()
}

// awaitLock returns once this instance has the queue's locks.
func (s *session) awaitLock(a *admin) error {
	const probeEvery = 5 // polls
	k := s.consumer
	shared := false
	for polls := 0; ; polls++ {
		worthTrying, err := s.looksAbandoned(a, polls%probeEvery == 0)
		if err != nil {
			return err
		}
		if !worthTrying && polls == 0 {
			worthTrying = !a.lockIsAlive(k.queue) // to find out whether the owner has the shared lock alone
		}
		if worthTrying && !k.stopped.Load() {
			state, err := a.tryLock(k.queue)
			shared = shared || state == lockShared
			if err == nil && shared {
				err = s.noteSharedLock(a)
			}
			if state == lockHeld || err != nil {
				return err
			}
		}
		if polls == 1 {
			k.log.Info("standing by: the queue has another consumer, and order allows one")
			k.sub.Monitor.Working(queuePart)
		}
		if !providerkit.Sleep(s.lease, pollEvery) {
			return s.lease.Err()
		}
	}
}

// noteSharedLock tells the group's next owners that a reader which does not know the front queue is about.
func (s *session) noteSharedLock(a *admin) error {
	args := expiring(sharedLockMemory)
	args["x-queue-type"] = "classic"
	err := a.do(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(sharedLockSign(s.consumer.queue), true, false, false, false, args)
		return err
	})
	if channelRefusal(err) {
		return nil
	}
	return err
}

// chooseReturnLimit keeps messages out of the front queue for as long as it can, if such a reader may take over next.
func (s *session) chooseReturnLimit(a *admin) error {
	_, err := a.inspect(sharedLockSign(s.consumer.queue))
	if channelRefusal(err) {
		return nil
	}
	if err == nil {
		s.returnLimit = maxReturnsWhenShared
	}
	return err
}

// looksAbandoned reports whether the queue seems to have no owner. The broker logs each failed try for a lock.
// A quorum queue goes on counting the consumers of a dead node, so while messages wait, it can probe the lock.
func (s *session) looksAbandoned(a *admin, probe bool) (bool, error) {
	queue := s.consumer.queue
	q, err := a.inspect(queue.name)
	if err != nil || q.Consumers == 0 {
		return true, err
	}
	if !probe {
		return false, nil
	}
	if q.Messages == 0 && s.hasFront.Load() {
		q, err = s.inspectFront(a)
		if err != nil {
			return false, err
		}
	}
	return q.Messages > 0 && !a.lockIsAlive(queue), nil
}

// awaitVacancy returns once the last owner's messages are back in their places, and nobody else consumes.
// That is certain when the queue has messages and no consumer. Two states must last for a while instead:
//   - It has neither. So answers a queue that is electing a leader.
//   - It has both, and nobody takes a message. The consumers are then those of a dead node.
func (s *session) awaitVacancy(a *admin) error {
	queue := s.consumer.queue
	last, err := a.inspect(queue.name)
	since := time.Now()
	for q := last; err == nil; q, err = a.inspect(queue.name) {
		if q.Consumers == 0 && (q.Messages > 0 || !queue.lasting()) {
			return nil
		}
		keepsUp := q.Consumers > 0 && q.Messages == 0
		if keepsUp || q.Messages < last.Messages || q.Consumers != last.Consumers {
			since = time.Now()
		}
		if time.Since(since) > electionTime {
			if q.Consumers > 0 {
				// The queue has no single active consumer, so they compete for a moment when their node returns.
				// Below this consumer's priority they get nothing, unless its prefetch is full.
				s.priority = time.Now().Unix()
				s.consumer.log.Warn("taking over a queue whose other consumers take nothing: their node seems to be down",
					"advice", "start that node again while the lag is below maxAckPending, or a few events can overtake others")
			}
			return nil
		}
		last = q
		pause := pollEvery
		if q.Consumers == 0 {
			pause = 25 * time.Millisecond // the first event waits for this
		}
		if !providerkit.Sleep(s.lease, pause) {
			return s.lease.Err()
		}
	}
	return err
}
