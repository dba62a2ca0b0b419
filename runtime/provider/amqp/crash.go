package amqp

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// A message's crash count is the number of empty queues that are named after it. Creating or
// deleting one is a single request, which is durable when it is answered, and they expire by themselves.

// spareChannels bounds the requests about crash counts that run at once.
const spareChannels = 32

// crashQueue returns the name of the queue that stands for the message's nth crash.
func (d *delivery) crashQueue(n int) string {
	if d.crashStem == "" {
		identity := []string{d.properties.MessageId, d.in.Address, string(d.in.Body)}
		if d.in.Replay {
			identity = append(identity, text(d.properties.Headers[headerNonce])) // each replay starts from zero
		}
		d.crashStem = "evgen.crash." + d.session.consumer.queue.stem + "." + providerkit.Digest(identity...)
	}
	return d.crashStem + "." + strconv.Itoa(n)
}

// onSpareChannel runs a request beside the consuming channel, which a refusal would close.
func (s *session) onSpareChannel(ctx context.Context, request func(*admin) error) error {
	return providerkit.Await(ctx, func() error {
		a := <-s.spares
		defer func() { s.spares <- a }()
		return request(a)
	})
}

// RaiseCrashCount creates the first of the message's queues that does not exist.
func (d lastingDelivery) RaiseCrashCount(ctx context.Context) (int, error) {
	s := d.session
	if err := providerkit.Await(ctx, s.flushAcks); err != nil {
		return 0, fmt.Errorf("amqp: raise the crash count: %w", err)
	}
	for {
		name := d.crashQueue(d.crashes + 1)
		// With a random expiry, the broker refuses the declaration if the queue exists.
		args := expiring(24*time.Hour + rand.N(6*time.Hour))
		args["x-queue-type"] = "classic"
		err := s.onSpareChannel(ctx, func(a *admin) error { return a.declareDurable(name, args) })
		reason, _ := refusal(err, amqp091.PreconditionFailed)
		if err != nil && !inequivalent.MatchString(reason) {
			return 0, fmt.Errorf("amqp: raise the crash count: %w", err)
		}
		d.crashes++
		if err == nil {
			return d.crashes, nil
		}
	}
}

// LowerCrashCount deletes the last of the message's queues.
func (d lastingDelivery) LowerCrashCount(ctx context.Context) error {
	if d.crashes == 0 {
		return nil
	}
	if err := d.session.deleteQueue(ctx, d.crashQueue(d.crashes)); err != nil {
		return fmt.Errorf("amqp: lower the crash count: %w", err)
	}
	d.crashes--
	return nil
}

// clearCrashCount deletes the message's queues in the background.
func (d *delivery) clearCrashCount() {
	s := d.session
	for ; d.crashes > 0; d.crashes-- {
		name := d.crashQueue(d.crashes)
		s.finishing.Go(func() { _ = s.deleteQueue(s.lease, name) }) // else it expires
	}
}

func (s *session) deleteQueue(ctx context.Context, name string) error {
	return s.onSpareChannel(ctx, func(a *admin) error { return a.deleteQueue(name) })
}
