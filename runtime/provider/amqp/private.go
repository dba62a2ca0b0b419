package amqp

import (
	"crypto/rand"

	"github.com/rabbitmq/amqp091-go"
)

// declarePrivate declares an observer's or a requester's queue. If the last one is left on a dead
// node, it takes a new name, and deletes the exchange: publishes that reached that queue would fail.
func (s *session) declarePrivate(a *admin) error {
	k := s.consumer
	q := k.queue
	q.name = k.privateName
	err := a.declareQueue(q)
	if refused(err, amqp091.ResourceLocked) && a.onDeadNode(q) {
		err = a.do(func(ch *amqp091.Channel) error { return ch.ExchangeDelete(q.exchange, false, false) })
		if err != nil {
			return err
		}
		k.privateName = k.queue.name + "." + rand.Text()
		q.name = k.privateName
		err = a.declareQueue(q)
	}
	if err != nil {
		return err
	}
	s.source = q.name
	if err := a.declareOwnExchange(q); err != nil {
		return err
	}
	err = s.bindPrivate(a, q)
	if notFound(err) {
		return s.bindPrivate(a, q) // the channel's exchange has just deleted itself with its last binding
	}
	return err
}

// bindPrivate binds q's own exchange to the subscription's address.
func (s *session) bindPrivate(a *admin, q queue) error {
	k := s.consumer
	keys, err := a.addressKeys(k.sub)
	if err != nil {
		return err
	}
	for _, key := range keys {
		err := a.do(func(ch *amqp091.Channel) error {
			return ch.ExchangeBind(q.exchange, key, exchangeOf(k.sub.Channel), false, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
