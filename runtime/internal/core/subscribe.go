package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Running is subscriptions that have started.
type Running struct {
	bus       *shared
	consumers []*consumer
	tasks     []Task
}

// Subscribe starts subscriptions. Those of one group at one address share a consumer.
func (b *Bus) Subscribe(ctx context.Context, subs ...Subscription) (*Running, error) {
	var consumers []*consumer
	positions := map[string]*consumer{}
	plans := Join(subs...).plans
	for _, p := range plans {
		if p.task != nil || p.Alongside && !b.serves(p.Channel) {
			continue
		}
		c, err := b.newConsumer(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("subscribe %s: %w", p.Name, err)
		}
		if other := positions[c.position]; other == nil || c.sub.Group == "" {
			consumers = append(consumers, c)
			positions[c.position] = c
		} else if err := other.merge(c); err != nil {
			return nil, fmt.Errorf("subscribe %s: %w", p.Name, err)
		}
	}
	for i, c := range consumers {
		if err := c.start(ctx); err != nil {
			started := &Running{bus: b.shared, consumers: consumers[:i]}
			return nil, errors.Join(fmt.Errorf("subscribe %s: %w", c.plans[0].Name, err), started.Stop(context.WithoutCancel(ctx)))
		}
	}
	running := &Running{bus: b.shared, consumers: consumers}
	return running.startTasks(ctx, b, plans)
}

// Stop ends the subscriptions, and leaves the bus open.
func (r *Running) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.bus.settings.ShutdownTimeout)
	defer cancel()
	err := stopAll(ctx, r.consumers)
	return errors.Join(err, r.bus.stopTasks(ctx, r.tasks))
}

// SetPaused pauses or resumes the subscriptions.
func (r *Running) SetPaused(paused bool) { setPaused(r.consumers, paused) }

// SetPaused pauses or resumes this bus's consumers of a group.
func (b *Bus) SetPaused(group string, paused bool) error {
	consumers := slices.DeleteFunc(b.running(), func(c *consumer) bool { return c.sub.Group != group })
	if len(consumers) == 0 {
		return fmt.Errorf("no subscription of the group %q runs on this bus", group)
	}
	setPaused(consumers, paused)
	return nil
}

func setPaused(consumers []*consumer, paused bool) {
	for _, c := range consumers {
		if paused {
			c.engine.Pause()
		} else {
			c.engine.Resume()
		}
	}
}

func stopAll(ctx context.Context, consumers []*consumer) error {
	errs := make([]error, len(consumers))
	var wg sync.WaitGroup
	for i, c := range consumers {
		wg.Go(func() { errs[i] = c.stop(ctx) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (b *shared) running() []*consumer {
	b.mu.Lock()
	defer b.mu.Unlock()
	var all []*consumer
	for _, position := range slices.Sorted(maps.Keys(b.consumers)) {
		all = append(all, b.consumers[position]...)
	}
	return all
}

// resolve checks a plan and returns what it asks of the provider.
func (b *Bus) resolve(ctx context.Context, p *Plan) (provider.Subscription, error) {
	var none provider.Subscription
	if err := cmp.Or(p.Err, p.check(), p.checkInbox(), b.checkStart(p.Start)); err != nil {
		return none, err
	}
	for _, m := range p.taken() {
		if _, err := b.registryFor(p.Channel, m); err != nil {
			return none, err
		}
		if err := b.settings.needKeys(m); err != nil {
			return none, err
		}
	}
	spec, address, err := b.place(ctx, p.Channel, p.Address)
	if err != nil {
		return none, err
	}
	for _, w := range p.Where {
		address, err = b.narrow(address, w)
		if err != nil {
			return none, err
		}
	}
	p.sharing = len(b.routeOf(p.Channel).Sharers) > 0 && len(p.Where) == 0
	s := newSubscription(p.Delivery, spec, address, p.taken())
	s.Bindings = p.bindings
	s.Alongside = p.Alongside
	return s, nil
}

func (b *shared) narrow(address provider.Template, where provider.Header) (provider.Template, error) {
	for _, param := range address.Params() {
		if param.Name == where.Name && len(param.Enum) > 0 && !slices.Contains(param.Enum, where.Value) {
			return address, fmt.Errorf("parameter %s: must be one of %q", where.Name, param.Enum)
		}
	}
	return address.Narrow(where.Name, where.Value, b.caps.Reserved)
}

func (b *shared) checkStart(s provider.Start) error {
	if s.Policy != provider.StartDefault && !slices.Contains(b.caps.Starts, s.Policy) {
		return b.unsupported("deliver: " + string(s.Policy))
	}
	return nil
}

// merge takes over the plans of a consumer that has the same position in the broker.
func (c *consumer) merge(other *consumer) error {
	own := &c.plans[0]
	settings := other.plans[0].Delivery
	settings.ClientID = own.ClientID // one consumer has one name, the first
	switch {
	case own.batch != nil || other.plans[0].batch != nil:
		return fmt.Errorf("%s has the group %q at %s too, and a batch handler cannot share a group: give each its own", own.Name, other.sub.Group, other.sub.Address)
	case !reflect.DeepEqual(own.Delivery, settings):
		return fmt.Errorf("%s has the group %q at %s too, with other settings: give them the same settings, or a group each", own.Name, other.sub.Group, other.sub.Address)
	}
	c.plans = append(c.plans, other.plans...)
	c.sub.Ordered = c.sub.Ordered || other.sub.Ordered
	return nil
}
