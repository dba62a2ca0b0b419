package jetstream

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Subscribe implements [provider.Provider].
func (p *Provider) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if err := p.usable(ctx); err != nil {
		return nil, err
	}
	subscribe := p.subscribeStream
	if s.Channel.Transient {
		subscribe = p.subscribeCore
	}
	c, err := subscribe(ctx, s, deliver)
	if err != nil {
		return nil, groupError(s, err)
	}
	return c, nil
}

func (p *Provider) subscribeStream(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*consumer, error) {
	g, err := p.newGroup(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := g.join(ctx); err != nil {
		return nil, err
	}
	for _, d := range g.drift {
		p.log.Debug("nats: a resource is used as it is", "resource", d.Resource, "setting", d.Setting, "want", d.Want, "have", d.Have)
	}
	c := p.newConsumer(g.window, s.Monitor, deliver)
	if g.ordered {
		c.shared = &sharedLease{}
	}
	events := c.addFeed(&feed{part: partConsumer, inspect: g.inspect, ordered: g.ordered, gaps: &gaps{group: g}})
	if !g.durable {
		return c, c.start(func() {
			p.streamReaders.Add(1)
			defer p.streamReaders.Add(-1)
			c.runFeeds(c.life)
			// If this fails, the server deletes it once it is idle.
			_ = p.try(c.cleanup, func(ctx context.Context) error { return g.route.deleteConsumer(ctx, g.id) })
		})
	}
	events.home = g.home
	events.id = g.id
	replays := &replaySource{home: g.home, id: g.id, ackWait: g.config.AckWait, existed: g.hasReplays}
	events.retries = !g.ordered && g.hasReplays
	replayFeed := c.addFeed(replays.feed())
	replayFeed.retries = !g.ordered
	return c, c.start(func() {
		p.streamReaders.Add(1)
		defer p.streamReaders.Add(-1)
		var following sync.WaitGroup
		defer following.Wait()
		following.Go(func() { g.followStream(c.fetching) })
		if g.ordered {
			c.runAsOwner(g.home.lease(g.id, g.config.AckWait))
		} else {
			c.runFeeds(c.life)
		}
	})
}

const peersPrefix = "_EVGEN_PEERS."

// PeerChannel implements [provider.PeerNamer]. No stream captures its subjects.
func (*Provider) PeerChannel(s provider.Subscription) *provider.Channel {
	address := peersPrefix + consumerName(s.Group, s.Address.String()) + ".{peer}"
	return &provider.Channel{Name: address, Address: address, Transient: true}
}

// consumer is a running subscription: the feeds that fetch for it, and the limit
// that they share on deliveries handed over.
type consumer struct {
	p        *Provider
	deliver  func(provider.Delivery)
	monitor  provider.Monitor
	failOnce sync.Once
	feeds    []*feed
	// shared is nil unless the subscription is ordered.
	shared *sharedLease
	window int
	// free counts the slots of the window that no delivery has.
	free atomic.Int64

	// fetching ends at Stop, life at Close, and cleanup at Close's deadline.
	fetching, life, cleanup          context.Context
	endFetching, endLife, endCleanup context.CancelFunc
	// delivering is held while deliver runs.
	delivering sync.Mutex
	done       chan struct{}
}

func (p *Provider) newConsumer(window int, monitor provider.Monitor, deliver func(provider.Delivery)) *consumer {
	c := &consumer{p: p, deliver: deliver, monitor: monitor, window: window, done: make(chan struct{})}
	c.free.Store(int64(window))
	c.cleanup, c.endCleanup = context.WithCancel(p.life)
	c.life, c.endLife = context.WithCancel(c.cleanup)
	c.fetching, c.endFetching = context.WithCancel(c.life)
	return c
}

func (c *consumer) addFeed(f *feed) *feed {
	f.consumer = c
	f.health = partHealth{consumer: c, part: f.part}
	f.wake = make(chan struct{}, 1)
	c.feeds = append(c.feeds, f)
	return f
}

func (c *consumer) start(run func()) error {
	return c.p.spawn(func() {
		defer close(c.done)
		var watching sync.WaitGroup
		watching.Go(c.watchConnection)
		run()
		watching.Wait()
	})
}

// runAsOwner stands by, and runs the feeds whenever this instance has the lease.
func (c *consumer) runAsOwner(l *lease) {
	health := partHealth{consumer: c, part: partLease}
	standingBy := func() {
		health.working()
		// The feeds do not run, so what they last reported no longer holds.
		for _, f := range c.feeds {
			f.health.working()
		}
	}
	for c.fetching.Err() == nil {
		ownership, err := l.acquire(c.fetching, c.life, standingBy)
		if err != nil {
			health.backOff(c.fetching, err)
			continue
		}
		health.working()
		if err := l.keep(ownership, func() { c.runFeeds(ownership) }); err != nil {
			health.report(err)
		}
	}
	l.release(c.cleanup)
}

// runFeeds returns when ownership ends, or after Stop once nothing is held.
func (c *consumer) runFeeds(ownership context.Context) {
	var feeds sync.WaitGroup
	for _, f := range c.feeds[1:] {
		feeds.Go(func() { f.run(ownership) })
	}
	c.feeds[0].run(ownership)
	feeds.Wait()
}

// takeSlot claims a slot for one more delivery.
func (c *consumer) takeSlot() bool {
	for {
		free := c.free.Load()
		if free <= 0 {
			return false
		}
		if c.free.CompareAndSwap(free, free-1) {
			return true
		}
	}
}

// freeSlots gives n slots back, and wakes the feeds that wait for one.
func (c *consumer) freeSlots(n int) {
	c.free.Add(int64(n))
	for _, f := range c.feeds {
		if f.starved.Load() {
			signal(f.wake)
		}
	}
}

func (c *consumer) Stop() {
	c.delivering.Lock()
	defer c.delivering.Unlock()
	c.endFetching()
}

func (c *consumer) Close(ctx context.Context) error {
	c.Stop()
	c.endLife()
	defer c.endCleanup()
	return await(ctx, c.done)
}
