package amqp

import (
	"context"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// browser reads a queue without emptying it: it takes each message, acks those
// to be removed, and gives the rest back. A lock keeps a second browser from
// seeing the queue with messages missing.
type browser struct {
	ch *amqp091.Channel

	mu sync.Mutex
	// tags holds the delivery of each message id seen, or zero once it is removed.
	tags map[string]uint64
	// kept counts the deliveries to give back.
	kept     int
	finished bool
}

// browse shows visit each message id once, until visit returns false.
func (c *client) browse(ctx context.Context, name string, visit func(*browser, *amqp091.Delivery) bool) error {
	return c.apart(ctx, "dead letters", func(a *admin) error {
		for {
			if locked, err := a.lock(name); err != nil {
				return err
			} else if locked {
				break
			}
			providerkit.Sleep(a.conn.Context(), pollEvery)
		}
		_, err := a.inspect(name)
		if refused(err, amqp091.NotFound) {
			return nil
		} else if err != nil {
			return err
		}
		b := &browser{tags: map[string]uint64{}}
		if b.ch, err = a.conn.amqp.Channel(); err != nil {
			return err
		}
		c.setBrowser(name, b)
		defer c.setBrowser(name, nil)
		if err := b.walk(name, visit); err != nil {
			return err
		}
		return b.finish(a, name)
	})
}

func (c *client) setBrowser(name string, b *browser) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.browsers[name] = b
}

// walk reads to the end even when visit has had enough: a quorum queue would
// otherwise put what comes back behind what came back last time.
//
// The first message says where the end is. The count in a declaration's answer
// will not do, as it can be zero for a queue that is busy or has just restarted.
func (b *browser) walk(name string, visit func(*browser, *amqp091.Delivery) bool) error {
	more := true
	for n, last := uint32(0), uint32(0); n <= last; n++ {
		d, ok, err := b.ch.Get(name, false)
		if err != nil || !ok {
			return err
		}
		if n == 0 {
			last = d.MessageCount
		}
		if fresh, err := b.hold(&d); err != nil {
			return err
		} else if fresh && more {
			more = visit(b, &d)
		}
	}
	return nil
}

// hold keeps d, or drops it if it is removed or a copy of one that is kept.
func (b *browser) hold(d *amqp091.Delivery) (fresh bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, seen := b.tags[d.MessageId]; seen && d.MessageId != "" {
		return false, d.Ack(false)
	}
	b.tags[d.MessageId] = d.DeliveryTag
	b.kept++
	return true, nil
}

// remove drops the message with the id, now or when it comes by. It reports
// false if there is no browse under way to do so.
func (b *browser) remove(id string) (done bool, err error) {
	if b == nil {
		return false, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.finished {
		return false, nil
	}
	tag := b.tags[id]
	if b.tags[id] = 0; tag == 0 {
		return true, nil
	}
	b.kept--
	return true, b.ch.Ack(tag, false)
}

// finish gives the kept messages back, and holds the lock until they can be seen again.
func (b *browser) finish(a *admin, name string) error {
	b.mu.Lock()
	b.finished = true
	b.mu.Unlock()
	// A get is answered only after the queue has stored the acks before it. What
	// it may bring is newer than all the rest, and goes back last.
	if _, ok, err := b.ch.Get(name, false); err != nil {
		return err
	} else if ok {
		b.kept++
	}
	if err := b.ch.Close(); err != nil {
		return err
	}
	var pause providerkit.Backoff
	for start := time.Now(); time.Since(start) < providerkit.SetupTimeout; pause.Wait(a.conn.Context()) {
		if q, err := a.inspect(name); err != nil || q.Messages >= b.kept {
			return err
		}
	}
	return nil
}
