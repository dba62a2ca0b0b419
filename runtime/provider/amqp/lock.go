package amqp

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// A lock is an exclusive queue. RabbitMQ 4 keeps such a queue when its node dies, until the node returns
// or is removed from the cluster. So a lock has spare names, and an exchange through which to see if it is dead.

const (
	// pollEvery is how often a client looks whether the lock that it wants is free.
	pollEvery = 200 * time.Millisecond
	// lockNames is how many names a lock has. A cluster of five survives two dead nodes.
	lockNames = 3
	// probeTimeout bounds the wait for a probe's confirm.
	probeTimeout = 5 * time.Second
)

func lockName(base string, i int) string {
	if i == 0 {
		return base
	}
	return base + "." + strconv.Itoa(i)
}

// lockState is how far a try for a queue's locks has got.
type lockState int

const (
	// lockBusy says that another connection has the first lock.
	lockBusy lockState = iota
	// lockShared says that this connection has the first, and evgen's first release or another group has a further one.
	lockShared
	lockHeld
)

// tryLock takes q's locks until they are deleted, or the connection ends.
func (a *admin) tryLock(q queue) (lockState, error) {
	for i := range lockNames {
		name := lockName(q.locks[0], i)
		lock := queue{name: name, exchange: name, exclusive: true}
		err := a.declareLock(name)
		if refused(err, amqp091.ResourceLocked) {
			if a.onDeadNode(lock) {
				continue
			}
			return lockBusy, nil
		}
		if err != nil {
			return lockBusy, err
		}
		if err := a.declareOwnExchange(lock); err != nil && !channelRefusal(err) {
			return lockBusy, err
		}
		held, err := a.heldUnderAnotherName(q.locks[0], i)
		if err != nil {
			return lockBusy, err
		}
		if held {
			return lockBusy, a.deleteQueue(name)
		}
		if i > 0 {
			return lockHeld, nil // the further locks have died with the first
		}
		return a.tryOptionalLocks(q.locks[1:])
	}
	return lockBusy, nil
}

func (a *admin) tryOptionalLocks(names []string) (lockState, error) {
	for _, name := range names {
		err := a.declareLock(name)
		if refused(err, amqp091.ResourceLocked) {
			return lockShared, nil
		}
		if err != nil && !forbidden(err) {
			return lockBusy, err
		}
	}
	return lockHeld, nil
}

func (a *admin) declareLock(name string) error {
	return a.do(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(name, false, false, true, false, amqp091.Table{"x-max-length": int32(0)}) // it drops the probes
		if err == nil {
			a.noteExclusive(name)
		}
		return err
	})
}

// lock waits for q's locks.
func (a *admin) lock(ctx context.Context, q queue) error {
	for {
		state, err := a.tryLock(q)
		if state == lockHeld || err != nil {
			return err
		}
		if !providerkit.Sleep(ctx, rand.N(pollEvery)) {
			return ctx.Err()
		}
	}
}

// lockIsAlive reports whether a connection to a live node holds q's lock, under any of its names.
func (a *admin) lockIsAlive(q queue) bool {
	for i := range lockNames {
		if a.isAlive(lockName(q.locks[0], i)) {
			return true
		}
	}
	return false
}

func (a *admin) isAlive(lock string) bool {
	err := a.probe(lock)
	deadOrFree := errors.Is(err, errNacked) || errors.Is(err, ErrUnroutable) || channelRefusal(err)
	return !deadOrFree
}

// heldUnderAnotherName reports whether a connection to a live node has the lock under a name other than the own one.
// It keeps a spare name when the dead node returns, and the first name is free again. Everybody asks
// after taking a name, so of two that take different ones, at least one sees the other.
func (a *admin) heldUnderAnotherName(base string, own int) (bool, error) {
	for i := range lockNames {
		if i == own {
			continue
		}
		name := lockName(base, i)
		// Asking for the queue itself would take a minute if its node is dead.
		err := a.findExchange(name)
		if err == nil && a.isAlive(name) {
			return true, nil
		}
		if err != nil && !channelRefusal(err) {
			return false, err
		}
	}
	return false, nil
}

// onDeadNode reports whether the node of another connection's exclusive queue is down.
// A queue that is being deleted refuses a probe too, but not for long.
func (a *admin) onDeadNode(q queue) bool {
	if !a.looksDead(q.exchange) {
		return false
	}
	providerkit.Sleep(a.ctx, time.Second)
	return a.looksDead(q.exchange)
}

// looksDead probes an exclusive queue. One that is not bound to its exchange counts as dead, since its node may
// have died before the binding. If its owner lives, that has yet to ask whether the lock is held under another name.
// The exception is a shared lock, which the first release does not bind.
func (a *admin) looksDead(exchange string) bool {
	err := a.probe(exchange)
	unbound := errors.Is(err, ErrUnroutable) || notFound(err)
	return errors.Is(err, errNacked) || unbound && !strings.HasPrefix(exchange, sharedLockPrefix)
}

// probe publishes an empty message to a queue's own exchange. The broker nacks it if the queue's node is down.
func (a *admin) probe(exchange string) error {
	ctx, cancel := context.WithTimeout(a.ctx, probeTimeout)
	defer cancel()
	p, err := a.client.publishers.Get(ctx)
	if err != nil {
		return err
	}
	if p.blocked.Load() {
		return errBlocked
	}
	return p.sendOne(ctx, publishing{exchange: exchange})
}

// awaitConsumers waits until a quorum queue has at most that many consumers, or until limit has passed,
// and returns how many it has. Whoever holds a message counts, also after a basic.get or on a dead node.
func (a *admin) awaitConsumers(name string, atMost int, limit time.Duration) (int, error) {
	var backoff providerkit.Backoff
	for start := time.Now(); ; backoff.Wait(a.ctx) {
		q, err := a.inspect(name)
		if err != nil || q.Consumers <= atMost || time.Since(start) > limit {
			return q.Consumers, err
		}
	}
}
