package jetstream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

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
		p.log.Debug("nats: a consumer is used as it is", "resource", d.Resource, "setting", d.Setting, "want", d.Want, "have", d.Have)
	}
	c := p.newConsumer(g.window, deliver)
	events := c.addFeed(&feed{inspect: g.inspect, ordered: g.ordered})
	if !g.durable {
		return c, c.start(func() {
			c.runFeeds(newTerm(c.life))
			// If this fails, the server deletes it once it is idle.
			_ = p.try(c.farewell, func(ctx context.Context) error { return p.js.DeleteConsumer(ctx, g.route.name, g.id) })
		})
	}
	events.home, events.id = g.home, g.id
	c.addFeed(replayFeed(g.home, g.id))
	if !g.ordered {
		return c, c.start(func() { c.runFeeds(newTerm(c.life)) })
	}
	return c, c.start(func() { c.runAsOwner(g.home.lease(g.id, g.config.AckWait)) })
}

// consumer is a running subscription: the feeds that fetch for it, and the limit
// that they share on deliveries handed over.
type consumer struct {
	p       *Provider
	deliver func(provider.Delivery)
	feeds   []*feed
	window  int
	free    atomic.Int64

	// fetching ends at Stop, life at Close, and farewell at Close's deadline.
	fetching, life, farewell context.Context
	stop, close, cutFarewell context.CancelFunc
	// handing is held while deliver runs.
	handing sync.Mutex
	done    chan struct{}
}

func (p *Provider) newConsumer(window int, deliver func(provider.Delivery)) *consumer {
	c := &consumer{p: p, deliver: deliver, window: window, done: make(chan struct{})}
	c.free.Store(int64(window))
	c.farewell, c.cutFarewell = context.WithCancel(p.life)
	c.life, c.close = context.WithCancel(c.farewell)
	c.fetching, c.stop = context.WithCancel(c.life)
	return c
}

func (c *consumer) addFeed(f *feed) *feed {
	f.consumer, f.wake = c, make(chan struct{}, 1)
	c.feeds = append(c.feeds, f)
	return f
}

func (c *consumer) start(run func()) error {
	return c.p.spawn(func() {
		defer close(c.done)
		run()
	})
}

// runAsOwner stands by, and runs the feeds whenever this instance has the lease.
func (c *consumer) runAsOwner(l *lease) {
	for c.fetching.Err() == nil {
		t, err := l.acquire(c.fetching, c.life)
		if err != nil {
			c.backOff(c.fetching, err, l.subject)
			continue
		}
		l.keep(t, func() { c.runFeeds(t) })
	}
	l.release(c.farewell)
}

func (c *consumer) runFeeds(t *term) {
	var feeds sync.WaitGroup
	for _, f := range c.feeds {
		feeds.Go(func() { f.run(t) })
	}
	feeds.Wait()
}

// backOff reports a failure that will be tried again, unless ctx has ended.
func (c *consumer) backOff(ctx context.Context, err error, resource string) {
	wait := retryPause
	if ctx.Err() == nil && !temporary(err) {
		c.p.log.Error("nats: cannot consume, and will keep trying", "resource", resource, "error", err)
		wait = 2 * time.Second
	}
	c.p.pause(ctx, wait)
}

// take claims a place for one more delivery.
func (c *consumer) take() bool {
	for {
		free := c.free.Load()
		if free <= 0 || c.free.CompareAndSwap(free, free-1) {
			return free > 0
		}
	}
}

// vacate gives n places back, and wakes the feeds that wait for one.
func (c *consumer) vacate(n int) {
	c.free.Add(int64(n))
	for _, f := range c.feeds {
		if f.starved.Load() {
			signal(f.wake)
		}
	}
}

func (c *consumer) Stop() {
	c.handing.Lock()
	defer c.handing.Unlock()
	c.stop()
}

func (c *consumer) Close(ctx context.Context) error {
	c.Stop()
	c.close()
	defer c.cutFarewell()
	return await(ctx, c.done)
}
