package memory

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// consumer is a member of a group. The broker's lock guards what changes.
type consumer struct {
	owner      *Provider
	group      *group
	ordered    bool
	maxPending int
	lease      context.Context
	endLease   context.CancelFunc

	held []*delivery
	// outbox is the part of held that deliver has yet to see.
	outbox  *providerkit.Batcher[*delivery]
	endRun  context.CancelFunc
	stopped bool
	done    chan struct{}
	closing sync.Once
}

type delivery struct {
	message *provider.Incoming
	record  *record
	holder  *consumer
	// index is its place in holder.held until it is settled.
	index   int
	settled bool
}

// Subscribe implements [provider.Provider].
func (p *Provider) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if err := p.lock(ctx); err != nil {
		return nil, err
	}
	b := p.broker
	defer b.mu.Unlock()
	key := keyOf(s)
	if s.Group == "" {
		b.serial++
		key.private = b.serial
	}
	g := b.group(key)
	if !g.listening || !g.begun && !sameStart(g.start, s.Start) {
		if err := b.place(g, s); err != nil {
			if !g.listening && g.queue.len() == 0 {
				delete(b.groups, key)
			}
			return nil, err
		}
	}
	g.begun = true

	c := &consumer{owner: p, group: g, ordered: s.Ordered, maxPending: cmp.Or(s.MaxPending, math.MaxInt), done: make(chan struct{})}
	c.lease, c.endLease = context.WithCancel(context.Background())
	c.start(deliver)
	p.consumers[c] = struct{}{}
	g.members = append(g.members, c)
	g.dispatch()
	return c, nil
}

func sameStart(a, b provider.Start) bool {
	return a.Policy == b.Policy && a.Sequence == b.Sequence && a.Time.Equal(b.Time)
}

// PeerChannel implements [provider.PeerNamer].
func (*Provider) PeerChannel(s provider.Subscription) *provider.Channel {
	address := "_PEERS." + providerkit.Digest(s.Group, s.Address.String()) + ".{peer}"
	return &provider.Channel{Name: address, Address: address, Transient: true}
}

var inboxes = &provider.Channel{Name: "_INBOX", Transient: true}

// Inbox implements [provider.Inboxer].
func (p *Provider) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	b := p.broker
	b.mu.Lock()
	b.serial++
	address := inboxes.Name + "." + strconv.FormatUint(b.serial, 10)
	b.mu.Unlock()
	c, err := p.Subscribe(ctx, provider.Subscription{Channel: inboxes, Address: provider.Literal(address)}, deliver)
	return address, c, err
}

func (c *consumer) running() bool { return !c.stopped }

func (c *consumer) hand(e entry) {
	r := e.record
	d := &r.first
	if d.holder != nil {
		d = new(delivery)
	}
	*d = delivery{message: &r.Incoming, record: r, holder: c, index: len(c.held)}
	if e.deliveries > 0 {
		again := r.Incoming
		again.Deliveries = e.deliveries + 1
		d.message = &again
	}
	c.held = append(c.held, d)
	c.outbox.Add(d)
}

// start calls deliver from a goroutine, outside the broker's lock, so that it may ack or publish.
func (c *consumer) start(deliver func(provider.Delivery)) {
	c.outbox = providerkit.NewBatcher(func(batch []*delivery) error {
		for _, d := range batch {
			deliver(d)
		}
		return nil
	})
	var running context.Context
	running, c.endRun = context.WithCancel(context.Background())
	go func() {
		defer close(c.done)
		// These fail only if delivering does.
		_ = c.outbox.Run(running, 0)
		_ = c.outbox.Flush()
	}()
}

func (c *consumer) Stop() {
	b := c.owner.broker
	b.mu.Lock()
	c.stopped = true
	c.endRun()
	b.notify()
	b.mu.Unlock()
	<-c.done
}

func (c *consumer) Close(context.Context) error {
	c.closing.Do(func() {
		c.Stop()
		// The lease ends first, so that no message is ever under two live leases.
		c.endLease()
		b := c.owner.broker
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(c.owner.consumers, c)
		b.leave(c)
	})
	return nil
}

func (d *delivery) Message() *provider.Incoming { return d.message }

func (d *delivery) Lease() context.Context { return d.holder.lease }

func (d *delivery) Ack() {
	c := d.holder
	b := c.owner.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	if d.settled {
		return
	}
	d.settled = true
	d.record.acked = true
	end := len(c.held) - 1
	last := c.held[end]
	c.held[d.index] = last
	last.index = d.index
	c.held[end] = nil
	c.held = c.held[:end]
	b.release(d.record)
	c.group.dispatch()
	b.notify()
}
