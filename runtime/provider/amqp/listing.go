package amqp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"
)

// listingGrace is how long a listing may go on after its context has ended, to put back what it holds.
const listingGrace = 5 * time.Second

// source is a queue that a listing reads, if it exists.
type source struct {
	queue queue
	// optional says that a queue which the user may not read is passed over.
	optional bool
}

// visitor is shown each message id once, with its queue's name, until it returns false.
type visitor func(queue string, d *amqp091.Delivery) bool

// listing reads queues without emptying them, and merges their messages by age.
// It holds their locks, or a second listing would see them with messages missing.
type listing struct {
	sources []source

	mu sync.Mutex
	// seen holds the messages of the current pass by id.
	seen map[string]*heldMessage
	// removed holds the ids to drop.
	removed map[string]bool
	// unread holds those that were removed during this pass and have not come yet.
	// They may have been stored since it began, and so be beyond its end.
	unread map[string]bool
	// again is set when a message was removed after this pass had put it back.
	again    bool
	finished bool
}

func newListing(sources ...source) *listing {
	// Listings take their locks in the same order.
	slices.SortFunc(sources, func(a, b source) int { return cmp.Compare(a.queue.name, b.queue.name) })
	return &listing{sources: sources, removed: map[string]bool{}, unread: map[string]bool{}}
}

// list runs a listing. With a nil visit it only drops what is removed.
func (c *client) list(ctx context.Context, l *listing, visit visitor) error {
	if _, err := c.publishers.Get(ctx); err != nil {
		return err
	}
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(listingGrace, cancel) })
	defer stop()
	return c.onOwnConnection(extended, "dead letters", func(a *admin) error {
		sources, err := l.lock(ctx, a)
		if err != nil {
			return err
		}
		c.trackListing(l, true)
		defer c.trackListing(l, false)
		for {
			visited, err := l.pass(ctx, a, sources, visit)
			if err != nil {
				return err
			}
			if visited {
				visit = nil
			}
			if visit == nil && l.finish() {
				return ctx.Err()
			}
		}
	})
}

func (c *client) trackListing(l *listing, running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running {
		c.listings[l] = struct{}{}
	} else {
		delete(c.listings, l)
	}
}

// lock takes the locks of the sources that exist and can be read, and returns those.
func (l *listing) lock(ctx context.Context, a *admin) ([]source, error) {
	var locked []source
	for _, s := range l.sources {
		_, err := a.inspect(s.queue.name)
		if notFound(err) {
			continue
		}
		if err == nil {
			err = a.lock(ctx, s.queue)
		}
		if s.passOver(a, err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		locked = append(locked, s)
	}
	return locked, nil
}

// passOver reports whether err is a missing permission that the listing can do without, and logs it once.
func (s source) passOver(a *admin, err error) bool {
	if !s.optional || !forbidden(err) {
		return false
	}
	if _, logged := a.client.unreadable.LoadOrStore(s.queue.name, true); !logged {
		a.client.config.Logger.Warn("listings leave out a queue of dead letters that this user may not read", "queue", s.queue.name)
	}
	return true
}

// pass reads the queues to their ends and puts back what is kept. It reports whether visit had its turn.
//
// If an earlier listing was killed, the first pass does nothing but reset the delivery
// counts. The caller may be killed each time too, as by a pipe into head.
func (l *listing) pass(ctx context.Context, a *admin, sources []source, visit visitor) (visited bool, err error) {
	l.mu.Lock()
	first := l.seen == nil
	l.seen = map[string]*heldMessage{}
	clear(l.unread)
	l.mu.Unlock()

	var browsers []*browser
	for _, s := range sources {
		b, err := openBrowser(l, a, s.queue, browserBytes/len(sources))
		if s.passOver(a, err) {
			continue
		}
		if err != nil {
			return false, fmt.Errorf("queue %s: %w", s.queue.name, err)
		}
		browsers = append(browsers, b)
	}
	visited = !first || !slices.ContainsFunc(browsers, func(b *browser) bool { return b.redelivered })
	showing := visited && visit != nil
	for b := oldest(browsers); b != nil; b = oldest(browsers) {
		m := b.ahead[0]
		if showing && !l.isRemoved(m) {
			showing = ctx.Err() == nil && visit(b.queue.name, m.delivery)
		}
		if err := b.advance(); err != nil {
			return false, fmt.Errorf("queue %s: %w", b.queue.name, err)
		}
	}
	for _, b := range browsers {
		err = cmp.Or(err, b.close())
	}
	return visited, err
}

// oldest returns the browser with the oldest next message, or nil if none has one.
func oldest(browsers []*browser) *browser {
	var found *browser
	for _, b := range browsers {
		if len(b.ahead) > 0 && (found == nil || b.ahead[0].storedAt.Before(found.ahead[0].storedAt)) {
			found = b
		}
	}
	return found
}

// finish reports true and takes no more removals, unless a further pass is needed.
func (l *listing) finish() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = !l.again && len(l.unread) == 0
	l.again = false
	return l.finished
}

// admit reports whether m is to be kept. It is not if it is removed, or a second copy.
func (l *listing) admit(m *heldMessage) bool {
	if m.id == "" {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.unread, m.id)
	if l.removed[m.id] || l.seen[m.id] != nil {
		return false
	}
	l.seen[m.id] = m
	return true
}

func (l *listing) isRemoved(m *heldMessage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.removed[m.id]
}

// claim returns those of messages that are not removed. From now on their removal takes a further pass.
func (l *listing) claim(messages []*heldMessage) []*heldMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	var kept []*heldMessage
	for _, m := range messages {
		if !m.claimed {
			m.claimed = true
			kept = append(kept, m)
		}
	}
	return kept
}

// unclaim takes back the claim on messages whose copies were not made, so that they can be removed as they are.
func (l *listing) unclaim(messages []*heldMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		m.claimed = false
	}
}

// removeInListing has a listing in progress drop the letter with the id,
// which belongs in the queue home. It reports false if no listing can.
func (c *client) removeInListing(home, id string) (taken bool, err error) {
	c.mu.Lock()
	listings := slices.Collect(maps.Keys(c.listings))
	c.mu.Unlock()
	for _, l := range listings {
		if taken, err := l.remove(home, id); taken {
			return true, err
		}
	}
	return false, nil
}

func (l *listing) remove(home, id string) (taken bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.seen[id]
	readsHome := slices.ContainsFunc(l.sources, func(s source) bool { return s.queue.name == home })
	if l.finished || m == nil && !readsHome {
		return false, nil
	}
	if l.removed[id] {
		return true, nil
	}
	l.removed[id] = true
	switch {
	case m == nil:
		l.unread[id] = true // it is dropped when it is read
	case m.claimed || m.ch.IsClosed():
		l.again = true
	default:
		m.claimed = true
		return true, m.ch.Ack(m.tag, false)
	}
	return true, nil
}
