// Package broker routes events by triggers. A trigger is a filter and a sink.
//
// Generated code runs the triggers of a trigger file through [Trigger.Subscription]. A [Broker] holds triggers that
// are built in Go and change while the program runs. Both use the same filters and sinks.
package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/bus"
)

// Config sets up a [Broker]. The zero value is one with no triggers, which saves nothing.
type Config struct {
	// Triggers are the program's own. They are not saved, and are there again at each start.
	Triggers []Trigger
	// Sinks are what [Named] sinks stand for.
	Sinks map[string]Sink
	// Store saves the triggers and subscription filters that are added later.
	Store Store
}

// The errors of [Broker.Add] and [Broker.Remove].
var (
	ErrExists   = errors.New("a trigger of that name exists")
	ErrNotFound = errors.New("there is no trigger of that name")
)

// Broker is a set of triggers that can change while events are routed. It is safe for concurrent use.
type Broker struct {
	sinks map[string]Sink
	store Store
	table atomic.Pointer[table]

	// mu puts changes in order. Routing never takes it.
	mu sync.Mutex
	// stored is what the store held when it was last read, and offered what it was last given. It should hold one
	// of them, since a save that failed may have taken effect.
	stored, offered []byte
	attachments     []*Attachment
}

// table is the broker's content at one time. It never changes.
type table struct {
	routes  []*route
	filters map[string]savedFilter
	// index is built on first use, so that adding many triggers one by one stays cheap.
	index func() *index
}

func newTable(routes []*route, filters map[string]savedFilter) *table {
	return &table{routes, filters, sync.OnceValue(func() *index {
		x := new(index)
		for i, r := range routes {
			x.add(int32(i), &r.matcher.root)
		}
		return x
	})}
}

// New returns a broker with the triggers of c and those that its store holds. State that cannot be read is an error,
// and is left as it is.
func New(ctx context.Context, c Config) (*Broker, error) {
	b := &Broker{sinks: maps.Clone(c.Sinks), store: c.Store}
	routes, err := b.extend(nil, c.Triggers, false)
	if err != nil {
		return nil, err
	}
	t, err := b.restore(ctx, routes)
	if err != nil {
		return nil, fmt.Errorf("restore the triggers%s: %w", origin(c.Store), err)
	}
	b.table.Store(t)
	return b, nil
}

// extend returns routes with the triggers added.
func (b *Broker) extend(routes []*route, triggers []Trigger, save bool) ([]*route, error) {
	routes = slices.Clip(routes)
	names := make(map[string]bool, len(routes))
	for _, r := range routes {
		names[r.Name] = true
	}
	for _, t := range triggers {
		r, err := newRoute(t, b.sinks)
		if err == nil && save {
			r.saved, err = encodeTrigger(t)
		}
		if err == nil && names[t.Name] {
			err = ErrExists
		}
		if err != nil {
			return nil, fmt.Errorf("trigger %q: %w", t.Name, err)
		}
		routes = append(routes, r)
		names[t.Name] = true
	}
	return routes, nil
}

// Add adds all of the triggers or none. Once it returns they are saved, and see what is published on attached buses.
//
// With a store, a sink must be one that can be saved: a [Webhook], a [Log] or a [Named] one.
func (b *Broker) Add(ctx context.Context, triggers ...Trigger) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.table.Load()
	routes, err := b.extend(old.routes, triggers, b.store != nil)
	if err != nil {
		return err
	}
	added := routes[len(old.routes):]
	for i := 0; i < len(b.attachments) && err == nil; i++ {
		err = b.attachments[i].start(ctx, routes, added)
	}
	if err == nil {
		err = b.commit(ctx, newTable(routes, old.filters))
	}
	if err != nil {
		return errors.Join(err, stop(context.WithoutCancel(ctx), release(b.attachments, added)))
	}
	return nil
}

// Remove removes a trigger, and waits for the deliveries that attached buses have under way; so a sink that removes
// its own trigger must do so on another goroutine. The trigger's group keeps its place on the bus.
func (b *Broker) Remove(ctx context.Context, name string) error {
	running, err := b.remove(ctx, name)
	if err != nil {
		return fmt.Errorf("trigger %q: %w", name, err)
	}
	return stop(ctx, running)
}

func (b *Broker) remove(ctx context.Context, name string) ([]*bus.Running, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.table.Load()
	i := slices.IndexFunc(old.routes, func(r *route) bool { return r.Name == name })
	if i < 0 {
		return nil, ErrNotFound
	}
	if err := b.commit(ctx, newTable(slices.Concat(old.routes[:i], old.routes[i+1:]), old.filters)); err != nil {
		return nil, err
	}
	return release(b.attachments, old.routes[i:i+1]), nil
}

// Triggers returns the triggers in the order that they were added. The caller must not change their filters.
func (b *Broker) Triggers() []Trigger {
	var triggers []Trigger
	for _, r := range b.table.Load().routes {
		triggers = append(triggers, r.Trigger)
	}
	return triggers
}

// Filter returns an option that holds a subscription to the filter that [Broker.SetFilter] last gave the name. Until
// there is one, it lets every event through.
func (b *Broker) Filter(name string) bus.SubscribeOption {
	return bus.Filter(func(e *bus.RawEvent) bool {
		f, ok := b.table.Load().filters[name]
		return !ok || f.matcher.Matches(e)
	})
}

// SetFilter saves the filter of the subscriptions that use [Broker.Filter] with that name. It applies at once.
func (b *Broker) SetFilter(ctx context.Context, name string, f Filter) error {
	saved, err := newSavedFilter(f)
	if err != nil {
		return fmt.Errorf("subscription %q: %w", name, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.table.Load()
	filters := map[string]savedFilter{}
	maps.Copy(filters, old.filters)
	filters[name] = saved
	if len(saved.matcher.root.parts) == 0 {
		delete(filters, name)
	}
	return b.commit(ctx, &table{old.routes, filters, old.index})
}
