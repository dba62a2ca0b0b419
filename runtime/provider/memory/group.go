package memory

import (
	"cmp"
	"context"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

type groupKey struct {
	name, address string
	// private tells apart the subscriptions that have no group.
	private uint64
}

// group is a position: the records that its members have yet to ack.
type group struct {
	key     groupKey
	address provider.Template
	stream  *stream
	start   provider.Start
	// listening says that new messages are queued; begun, that it has had a member.
	listening, begun bool

	queue   fifo[entry]
	members []*consumer
	turn    int
}

// entry is a record that waits for a member.
type entry struct {
	record *record
	// deliveries counts those so far.
	deliveries int
}

// Provision gives the document's groups their place. Nothing here can drift.
func (p *Provider) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	if err := p.lock(ctx); err != nil {
		return nil, err
	}
	b := p.broker
	defer b.mu.Unlock()
	for _, c := range t.Channels {
		b.stream(c, !c.Transient)
	}
	for _, s := range t.Durable().Groups {
		if g := b.group(keyOf(s)); !g.listening {
			if err := b.place(g, s); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

func keyOf(s provider.Subscription) groupKey {
	return groupKey{name: s.Group, address: s.Address.String()}
}

func (b *Broker) group(key groupKey) *group {
	g := b.groups[key]
	if g == nil {
		g = &group{key: key}
		b.groups[key] = g
	}
	return g
}

// place puts a group that nobody reads at the start that s asks for.
func (b *Broker) place(g *group, s provider.Subscription) error {
	backlog, err := b.backlog(s.Channel, s.Address, s.Start)
	if err != nil {
		return err
	}
	b.discard(g)
	g.address = s.Address
	g.start = s.Start
	g.stream = b.stream(s.Channel, !s.Channel.Transient)
	g.listening = true
	for _, r := range backlog {
		g.enqueue(r)
	}
	return nil
}

// discard stops a group listening and empties its queue. Replays stay, since
// they were promised to the group whether it runs or not.
func (b *Broker) discard(g *group) {
	g.listening = false
	b.routing++
	for _, e := range g.queue.take() {
		if e.record.Replay {
			g.queue.push(e)
		} else {
			b.release(e.record)
		}
	}
}

func (g *group) enqueue(r *record) {
	// A group may ask for a sequence or a time that is still to come.
	if r.Replay || reaches(r, g.start) {
		r.owed++
		g.queue.push(entry{record: r})
	}
}

func (g *group) lag() int {
	n := g.queue.len()
	for _, c := range g.members {
		n += len(c.held)
	}
	return n
}

// dispatch hands queued records to the members that have room.
func (g *group) dispatch() {
	for g.queue.len() > 0 {
		c := g.next()
		if c == nil {
			return
		}
		c.hand(g.queue.pop())
	}
}

// next picks the members in turn. An ordered group has one owner, its oldest
// member, which keeps that role until it has closed and given everything back.
func (g *group) next() *consumer {
	members := g.members
	if len(members) > 1 && slices.ContainsFunc(members, func(c *consumer) bool { return c.ordered }) {
		members = members[:1]
	}
	for range members {
		g.turn++
		if g.turn >= len(members) {
			g.turn = 0
		}
		if c := members[g.turn]; c.running() && len(c.held) < c.maxPending {
			return c
		}
	}
	return nil
}

// leave removes a member and puts what it held back at the head of the queue.
func (b *Broker) leave(c *consumer) {
	g := c.group
	g.members = slices.DeleteFunc(g.members, func(m *consumer) bool { return m == c })
	if len(c.held) > 0 {
		entries := g.queue.take()
		for _, d := range c.held {
			d.settled = true
			entries = append(entries, entry{d.record, d.message.Deliveries})
		}
		slices.SortFunc(entries, func(x, y entry) int { return cmp.Compare(x.record.serial, y.record.serial) })
		g.queue.items = entries
		c.held = nil
	}
	if len(g.members) == 0 && (g.key.name == "" || g.stream == nil || !g.stream.stored) {
		b.discard(g)
		if g.queue.len() == 0 {
			delete(b.groups, g.key)
		}
	}
	g.dispatch()
	b.notify()
}
