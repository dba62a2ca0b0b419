package amqp

import (
	"context"
	"errors"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

var errBlocked = errors.New("a memory or disk alarm of the broker blocks publishing")

// watchAlarms keeps p.blocked up to date until the connection ends.
func (p *publisher) watchAlarms() {
	changes := p.amqp.NotifyBlocked(make(chan amqp091.Blocking, 1))
	go func() {
		for change := range changes {
			p.blocked.Store(change.Active)
		}
	}()
}

// enqueueCopies publishes copies of held messages to q, unless an alarm blocks publishing.
// They would arrive when the alarm ends, and bring back what was handled or deleted meanwhile.
func (c *client) enqueueCopies(ctx context.Context, q queue, create bool, copies []amqp091.Publishing) error {
	// A queue with no leader neither confirms nor refuses.
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return err
	}
	if err := p.checkAlarm(ctx); err != nil {
		return err
	}
	return c.enqueue(ctx, q, create, copies...)
}

// checkAlarm publishes to an exchange that does not exist. The broker tells of an alarm only to a
// connection that publishes, and refuses this publish only if there is none.
func (p *publisher) checkAlarm(ctx context.Context) error {
	if p.blocked.Load() {
		return errBlocked
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for !p.blocked.Load() && providerkit.Sleep(ctx, pollEvery) {
		}
		cancel()
	}()
	result := p.sendOne(ctx, publishing{exchange: "evgen.alarm-probe", optional: true, Publishing: amqp091.Publishing{Body: []byte{0}}})
	switch {
	case p.blocked.Load():
		return errBlocked
	case channelRefusal(result):
		return nil
	}
	return result
}
