package memory

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"sync"
)

// Limits bound a broker's memory, in bytes. Zero means the default.
type Limits struct {
	// Message bounds one message's body and headers. The default, 1 MiB, is NATS's.
	Message int
	// Unread bounds each stream's unread messages, and also the broker's dead
	// letters. The default is 256 MiB.
	Unread int
	// History bounds the read messages that each stream keeps. The default is 16 MiB.
	History int
}

// Broker holds messages, groups and dead letters for any number of connections.
// It needs no closing.
type Broker struct {
	limits Limits

	mu sync.Mutex
	// streams has each stream under every name that it was asked for by.
	streams  map[streamKey]*stream
	subjects map[string]*subject
	groups   map[groupKey]*group
	// routing changes whenever a subject's groups may have.
	routing uint64
	// serial numbers records and subscriptions with no group.
	serial uint64

	letters     list.List
	letterIndex map[string]*list.Element
	letterBytes int

	// changed exists while someone waits for an ack or a consumer's end.
	changed chan struct{}
}

// NewBroker returns an empty broker.
func NewBroker(l Limits) *Broker {
	return &Broker{
		limits: Limits{
			Message: cmp.Or(l.Message, 1<<20),
			Unread:  cmp.Or(l.Unread, 256<<20),
			History: cmp.Or(l.History, 16<<20),
		},
		streams:     map[streamKey]*stream{},
		subjects:    map[string]*subject{},
		groups:      map[groupKey]*group{},
		letterIndex: map[string]*list.Element{},
		routing:     1,
	}
}

// Connect returns a new connection. Give each bus its own, since a bus closes
// its provider.
func (b *Broker) Connect() *Provider {
	return &Provider{broker: b, consumers: map[*consumer]struct{}{}}
}

// WaitIdle returns once every running consumer has acked all that is due to it.
// A group of which no instance runs does not count.
func (b *Broker) WaitIdle(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.busy(func(*group) bool { return true }) {
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// busy reports whether one of the chosen groups is running and has work.
func (b *Broker) busy(chosen func(*group) bool) bool {
	for _, g := range b.groups {
		if g.lag() > 0 && slices.ContainsFunc(g.members, (*consumer).running) && chosen(g) {
			return true
		}
	}
	return false
}

// wait lets go of the lock until the next notify.
func (b *Broker) wait(ctx context.Context) error {
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	changed := b.changed
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Broker) notify() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
