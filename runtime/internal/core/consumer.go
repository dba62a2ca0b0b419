package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/dedup"
	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/share"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// consumer is one group's subscription to one address, in this process.
type consumer struct {
	*reader
	bus   *Bus
	plans []Plan
	sub   provider.Subscription
	// position is the same for consumers that share a position in the broker.
	position string
	// values lends the subscriber's context values to handlers.
	values context.Context
	engine *engine.Engine
	// sharer is nil unless the group's instances hand work to each other.
	sharer *share.Sharer
	health *health
	// seen is nil where the broker drops repeats itself.
	seen *dedup.Window

	// life ends when the consumer has stopped.
	life context.Context
	end  context.CancelFunc
	// started closes once source is set, or could not be. abortStart hastens that.
	started    chan struct{}
	abortStart context.CancelFunc
	source     provider.Consumer
	stopped    sync.Once
	stopErr    error
}

func (b *Bus) newConsumer(ctx context.Context, p Plan) (*consumer, error) {
	if p.Group == "" && !p.Observe && p.Err == nil {
		return nil, errors.New("it has no group: pass bus.Group, or bus.Observe to take part in none")
	}
	sub, err := b.resolve(ctx, &p)
	if err != nil {
		return nil, err
	}
	c := &consumer{bus: b, plans: []Plan{p}, sub: sub, values: context.WithoutCancel(ctx), started: make(chan struct{})}
	// Lines are stored under this text, so it must not change.
	c.position = fmt.Sprintf("%q %q", sub.Group, sub.Address.Literals())
	if p.sharing {
		c.position = fmt.Sprintf("%q at %q", sub.Group, b.routeOf(p.Channel).Destination)
	}
	return c, nil
}

// isDurable reports whether the broker delivers again what this consumer does not ack.
func (c *consumer) isDurable() bool {
	return c.bus.caps.Groups && c.sub.Group != "" && !c.sub.Channel.Transient
}

func (c *consumer) start(ctx context.Context) error {
	b := c.bus
	c.reader = b.newReader(c.sub.Address, c.sub.Group, c.plans)
	c.life, c.end = context.WithCancel(context.Background())
	if !b.caps.Dedup || c.sub.Channel.Transient {
		c.seen = dedup.New()
	}
	c.health = newHealth(c)
	c.sub.Monitor = c.health.report
	changed := make(chan struct{}, 1)
	c.engine = engine.New(engine.Config{
		Handler:  c,
		Policy:   c.plans[0].policy(c.sub),
		Ordered:  c.sub.Ordered,
		Durable:  c.isDurable(),
		Store:    c.lineStore(),
		SoloRuns: b.soloRuns,
		Changed:  changed,
		Clock:    b.settings.Clock,
		Logger:   c.health.log,
		Monitor:  c.sub.Monitor,
		Series:   c.unidentified,
	})

	ctx, c.abortStart = context.WithCancel(ctx)
	defer c.abortStart()
	if err := c.register(); err != nil {
		return err
	}
	defer close(c.started)
	source, err := b.provider.Subscribe(ctx, c.sub, c.engine.Deliver)
	if err != nil {
		c.release()
		return err
	}
	c.source = source
	if network := c.peers(); network != nil {
		c.sharer = share.Start(c.engine, changed, c, network, c.health.log)
	}
	c.unidentified.Add(metrics.Subscribes, 1)
	return nil
}

// lineStore returns where the consumer's events can wait, or nil.
func (c *consumer) lineStore() *engine.Store {
	store, ok := c.bus.provider.(provider.DeadLetterStore)
	if !ok || !c.isDurable() {
		return nil
	}
	channels := []*provider.Channel{c.sub.Channel}
	if c.plans[0].sharing {
		for _, other := range c.channel.Document().Channels() {
			if other != c.channel && c.bus.routeOf(other).Destination == c.bus.routeOf(c.channel).Destination {
				channels = append(channels, &other.Spec)
			}
		}
	}
	return &engine.Store{
		DeadLetterStore: store,
		Channel:         c.sub.Channel,
		Query:           provider.DeadLetterQuery{Channels: channels, Group: c.sub.Group},
		Owner:           provider.DeadLetter{Channel: c.channel.Spec.Name, Subscription: c.sub.Address.String(), Group: c.sub.Group},
		Position:        c.position,
	}
}

// register refuses a consumer that would ack events which another of its group is waiting for.
func (c *consumer) register() error {
	b := c.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosing() {
		return errClosed
	}
	for _, other := range b.consumers[c.position] {
		if c.sub.Group != "" && !slices.Equal(other.takenNames(), c.takenNames()) {
			return fmt.Errorf("%s already runs with the group %q at %s, and each would skip the other's events: start them in one call, or give each a group",
				other.plans[0].Name, c.sub.Group, c.sub.Address)
		}
	}
	if err := c.checkInboxUses(b.consumers); err != nil {
		return err
	}
	b.consumers[c.position] = append(b.consumers[c.position], c)
	return nil
}

func (c *consumer) takenNames() []string {
	var names []string
	for _, p := range c.plans {
		for _, m := range p.taken() {
			names = append(names, fmt.Sprint(p.Name, " ", m.Name(), " ", m.Info().Version))
		}
	}
	slices.Sort(names)
	return names
}

// release ends what start has set up, but for the provider's part.
func (c *consumer) release() {
	c.end()
	c.engine.Close()
	c.health.close()

	b := c.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	others := slices.DeleteFunc(b.consumers[c.position], func(other *consumer) bool { return other == c })
	b.consumers[c.position] = others
	if len(others) == 0 {
		delete(b.consumers, c.position)
	}
}

// stop ends the consumer within ctx's deadline.
func (c *consumer) stop(ctx context.Context) error {
	c.stopped.Do(func() {
		c.abortStart()
		<-c.started
		if c.source != nil {
			c.stopErr = c.drain(ctx)
			c.unidentified.Add(metrics.Unsubscribes, 1)
		}
	})
	return c.stopErr
}

// drain shares out the time that ctx leaves. Events that would otherwise be lost may
// start in the first half. Handlers may run until four fifths. The rest is for giving back what is left.
func (c *consumer) drain(ctx context.Context) error {
	began := time.Now()
	deadline, _ := ctx.Deadline()
	left := deadline.Sub(began)
	defer c.release()

	c.source.Stop()
	running, cancel := context.WithDeadline(ctx, began.Add(left/5*4))
	defer cancel()
	finished := c.engine.Drain(running, began.Add(left/2))
	if c.sharer != nil {
		c.sharer.Close(ctx)
	}
	err := c.source.Close(ctx)
	c.end()
	if finished || left <= 0 {
		return err
	}
	cancelled, cancel := context.WithDeadline(ctx, began.Add(left/10*9))
	defer cancel()
	c.engine.AwaitIdle(cancelled)
	return errors.Join(err, fmt.Errorf("stop %s: handlers were cancelled, and their events will be delivered again: %w", c.plans[0].Name, context.DeadlineExceeded))
}
