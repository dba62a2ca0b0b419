package amqp

import (
	"errors"
	"fmt"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// electionTime is how long a quorum queue may take to replace a leader that
// has died, and to take back the messages of that node's consumers.
const electionTime = 5 * time.Second

// sharedLockMemory is how long a group allows for a reader that was seen to hold the shared lock.
const sharedLockMemory = time.Hour

var errOtherConsumer = errors.New("waiting for the queue's other consumer to go, since order allows one: " +
	"if its node is down, start that node or remove it with rabbitmqctl forget_cluster_node")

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
	if err := s.consumeMain(); err != nil {
		return err
	}
	return s.checkAlone(a)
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
	// A request about a classic queue takes a minute if its node is dead.
	args["x-queue-type"] = "quorum"
	err := a.declareDurable(sharedLockSign(s.consumer.queue), args)
	if channelRefusal(err) {
		return nil
	}
	return err
}

// chooseReturnLimit keeps messages out of the front queue for as long as it can, if such a reader may take over next.
func (s *session) chooseReturnLimit(a *admin) error {
	// A get puts off the sign's expiry, which a passive declaration would not.
	err := a.do(func(ch *amqp091.Channel) error {
		_, _, err := ch.Get(sharedLockSign(s.consumer.queue), true)
		return err
	})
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

// awaitVacancy returns once the last owner's messages are back in their places, and the queue has no consumer.
//
// That includes the consumers of a dead node. When the node returns, a quorum queue serves them for a
// moment, and nothing tells another consumer which of its messages have overtaken theirs.
// A queue with a single active consumer neither counts nor serves them.
func (s *session) awaitVacancy(a *admin) error {
	k := s.consumer
	start := time.Now()
	lastOccupied := start
	for {
		q, err := a.inspect(k.queue.name)
		if err != nil {
			return err
		}
		// A queue that is electing a leader also answers that it has no consumer and no message.
		certain := q.Messages > 0 || !k.queue.lasting() || time.Since(lastOccupied) > electionTime
		if q.Consumers == 0 && certain {
			return nil
		}
		// The first event waits for this pause, which grows while none comes.
		pause := min(25*time.Millisecond+time.Since(lastOccupied)/4, 3*pollEvery)
		if q.Consumers > 0 {
			lastOccupied = time.Now()
			pause = pollEvery
		}
		if q.Consumers > 0 && time.Since(start) > electionTime {
			k.sub.Monitor.Failing(queuePart, fmt.Errorf("%s: %w", k.queue.name, errOtherConsumer))
		}
		if !providerkit.Sleep(s.lease, pause) {
			return s.lease.Err()
		}
	}
}

// checkAlone fails if the queue, which s now consumes, hid another consumer during a long election.
func (s *session) checkAlone(a *admin) error {
	queue := s.consumer.queue
	for {
		q, err := a.inspect(queue.name)
		if q.Consumers > 1 {
			return fmt.Errorf("%s: %w", queue.name, errOtherConsumer)
		}
		if err != nil || q.Consumers == 1 {
			return err
		}
		if !providerkit.Sleep(s.lease, pollEvery) {
			return s.lease.Err()
		}
	}
}
