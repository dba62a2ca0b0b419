package simulation

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

var errFault = errors.New("the broker has failed on purpose")

// connection is one instance's connection, on which calls take time, fail, and fail after they took effect.
type connection struct {
	*memory.Provider
	world *world
	// losesAcks is set shortly before a crash.
	losesAcks atomic.Bool
}

// unreliably makes a call. It can fail before or after the call has taken effect.
func (c *connection) unreliably(call func() error) error {
	w := c.world
	time.Sleep(w.upTo(3 * time.Millisecond))
	if w.chance(w.faultRate()) {
		return errFault
	}
	err := call()
	time.Sleep(w.upTo(3 * time.Millisecond))
	if err == nil && w.chance(w.faultRate()) {
		return errFault
	}
	return err
}

// change makes an unreliable call about a stored record.
func (c *connection) change(verb string, l *provider.DeadLetter, call func() error) error {
	return c.unreliably(func() error {
		err := call()
		c.world.trace("%p %s %s (%s) at %+v: %v: %v %.60q", c, verb, l.ID, l.Reason, l.Place, err, l.Message.Headers, l.Message.Body)
		return err
	})
}

func (c *connection) PutDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.change("stores", l, func() error { return c.Provider.PutDeadLetter(ctx, ch, l) })
}

func (c *connection) DeleteDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.change("deletes", l, func() error { return c.Provider.DeleteDeadLetter(ctx, ch, l) })
}

func (c *connection) Replay(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.change("replays", l, func() error { return c.Provider.Replay(ctx, ch, l) })
}

func (c *connection) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		var letters iter.Seq2[*provider.DeadLetter, error]
		err := c.unreliably(func() error {
			letters = c.Provider.DeadLetters(ctx, q)
			return nil
		})
		if err != nil {
			yield(nil, err)
			return
		}
		letters(yield)
	}
}

// Publish loses some of the messages between instances.
func (c *connection) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	w := c.world
	if strings.HasPrefix(m.Address, "_PEERS.") && w.chance(w.faultRate()/4) {
		return provider.Position{}, nil
	}
	if bytes.Contains(m.Body, []byte(`"loans"`)) {
		w.mu.Lock()
		w.reached.lent = 1
		w.mu.Unlock()
	}
	return c.Provider.Publish(ctx, m)
}

func (c *connection) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	return c.Provider.Subscribe(ctx, s, func(d provider.Delivery) { deliver(&delivery{d, c}) })
}

type delivery struct {
	provider.Delivery
	connection *connection
}

func (d *delivery) Ack() {
	if !d.connection.losesAcks.Load() {
		d.Delivery.Ack()
	}
}
