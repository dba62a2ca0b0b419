package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// consumer is one group's subscription to one address, in this process.
type consumer struct {
	*reader
	bus   *Bus
	plans []plan
	sub   provider.Subscription
	// values lends the subscriber's context values to handlers.
	values context.Context
	jobs   *scheduler
	// seen is nil where the broker drops repeats itself.
	seen *window

	// life ends when the consumer has stopped.
	life context.Context
	end  context.CancelFunc
	// started closes once source is set, or could not be. abort hastens that.
	started chan struct{}
	abort   context.CancelFunc
	source  provider.Consumer
	stopped sync.Once
	stopErr error
}

func (b *Bus) newConsumer(ctx context.Context, p plan) (*consumer, error) {
	if p.Group == "" && !p.observe && p.err == nil {
		return nil, errors.New("it has no group: pass bus.Group, or bus.Observe to take part in none")
	}
	sub, err := b.resolve(ctx, &p)
	if err != nil {
		return nil, err
	}
	return &consumer{bus: b, plans: []plan{p}, sub: sub, values: context.WithoutCancel(ctx), started: make(chan struct{})}, nil
}

// identity is the same for consumers that share a place in the broker.
func (c *consumer) identity() string {
	if p := &c.plans[0]; p.sharing {
		return fmt.Sprintf("%q %q %q", c.sub.Group, c.bus.topic(p.channel), c.bus.routeOf(p.channel).Sharers)
	}
	return fmt.Sprintf("%q %q", c.sub.Group, c.sub.Address.Literals())
}

func (c *consumer) start(ctx context.Context) (err error) {
	c.reader, c.jobs = c.bus.newReader(c.sub.Address, c.sub.Group, c.plans), newScheduler()
	c.life, c.end = context.WithCancel(context.Background())
	if !c.bus.caps.Dedup || c.sub.Channel.Transient {
		c.seen = newWindow()
	}
	ctx, c.abort = context.WithCancel(ctx)
	defer c.abort()
	if err := c.register(); err != nil {
		return err
	}
	defer close(c.started)
	if c.source, err = c.bus.provider.Subscribe(ctx, c.sub, c.deliver); err != nil {
		c.unregister()
		c.source = nil
		return err
	}
	workers := 1
	if c.sub.Ordered || slices.ContainsFunc(c.plans[0].handlers, func(h Handler) bool { return h.answers }) {
		workers = defaultConcurrency
	}
	for range cmp.Or(c.plans[0].Concurrency, workers) {
		go func() { c.jobs.work(c.jobs.next(nil, false), c.run) }()
	}
	c.stray.Add(metrics.Subscribes, 1)
	return nil
}

// register refuses a consumer that would ack events which another of its group
// is waiting for.
func (c *consumer) register() error {
	b := c.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosing() {
		return errClosed
	}
	identity := c.identity()
	for _, other := range b.consumers[identity] {
		if c.sub.Group != "" && !slices.Equal(other.takenNames(), c.takenNames()) {
			return fmt.Errorf("%s already runs with the group %q at %s, and each would skip the other's events: start them in one call, or give each a group",
				other.plans[0].name, c.sub.Group, c.sub.Address)
		}
	}
	b.consumers[identity] = append(b.consumers[identity], c)
	return nil
}

func (c *consumer) takenNames() []string {
	var names []string
	for _, p := range c.plans {
		for _, m := range p.taken() {
			names = append(names, fmt.Sprint(p.name, " ", m.Name(), " ", m.Info().Version))
		}
	}
	slices.Sort(names)
	return names
}

func (c *consumer) unregister() {
	c.bus.mu.Lock()
	defer c.bus.mu.Unlock()
	identity, all := c.identity(), c.bus.consumers
	if all[identity] = slices.DeleteFunc(all[identity], func(other *consumer) bool { return other == c }); len(all[identity]) == 0 {
		delete(all, identity)
	}
}

func (c *consumer) deliver(d provider.Delivery) {
	in := d.Message()
	j := &job{delivery: d, consumer: c, alone: in.Deliveries > c.plans[0].maxDeliver()}
	if c.sub.Ordered {
		j.key = c.keyOf(in)
	}
	c.jobs.add(j)
}

// keyOf finds a message's key before it is queued. That takes opening it where
// the sender put the key nowhere else.
func (c *consumer) keyOf(in *provider.Incoming) string {
	if key, _ := in.Headers.Get(c.bus.headerNames[event.AttrPartitionKey]); key != "" || in.Key != "" {
		return cmp.Or(c.bus.unescape(key), in.Key)
	}
	var e RawEvent
	if err := guard(func() error { return c.open(in, &e) }); (errors.Is(err, ErrUnknownKey) || errors.Is(err, confluent.ErrUnavailable)) && e.EntityID == "" {
		return "\x00" // until their key comes, such events at least keep their order among themselves
	}
	return e.EntityID
}

// stop drains the consumer within ctx's deadline. Queued events are handled in
// the first half of the time, running handlers may go on until four fifths, and
// the rest is for giving back what is left.
func (c *consumer) stop(ctx context.Context) error {
	c.stopped.Do(func() {
		c.abort()
		if <-c.started; c.source == nil {
			return
		}
		deadline, _ := ctx.Deadline()
		left := time.Until(deadline)
		drained := func(share time.Duration) bool {
			timer := time.NewTimer(time.Until(deadline) - (left - share))
			defer timer.Stop()
			select {
			case <-c.jobs.idle():
				return true
			case <-timer.C:
			case <-ctx.Done():
			}
			return false
		}
		c.source.Stop()
		drained(left / 2)
		c.jobs.halt()
		finished := drained(left / 5 * 4)
		c.stopErr = c.source.Close(ctx)
		c.end()
		if !finished && left > 0 {
			drained(left / 10 * 9)
			c.stopErr = errors.Join(c.stopErr, fmt.Errorf("stop %s: handlers were cancelled, and their events will be delivered again: %w", c.plans[0].name, context.DeadlineExceeded))
		}
		c.unregister()
		c.stray.Add(metrics.Unsubscribes, 1)
	})
	return c.stopErr
}
