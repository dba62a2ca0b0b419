package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/bus"
)

// Attachment is a broker's triggers running on a bus.
type Attachment struct {
	broker  *Broker
	bus     *bus.Bus
	name    string
	sources []Source
	// running is guarded by the broker's lock.
	running map[*route]*bus.Running
}

// Attach routes what anyone publishes on the channels, until the attachment is stopped or the bus closes. Each trigger,
// also one that is added later, has its own consumer, retries and dead letters.
//
// A trigger's group is by default name, a dot and its own name. Instances that attach under one name share the events.
func (b *Broker) Attach(ctx context.Context, to *bus.Bus, name string, channels ...*bus.Channel) (*Attachment, error) {
	if name == "" || len(channels) == 0 {
		return nil, errors.New("attach: it takes a name, from which groups are made, and the channels to watch")
	}
	a := &Attachment{broker: b, bus: to, name: name, running: map[*route]*bus.Running{}}
	for _, c := range channels {
		a.sources = append(a.sources, Watch(c))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	routes := b.table.Load().routes
	if err := a.start(ctx, routes); err != nil {
		return nil, errors.Join(err, stop(context.WithoutCancel(ctx), release([]*Attachment{a}, routes)))
	}
	b.attachments = append(b.attachments, a)
	return a, nil
}

func (a *Attachment) start(ctx context.Context, routes []*route) error {
	for _, r := range routes {
		group := bus.Group(cmp.Or(r.Delivery.Group, a.name+"."+r.Name))
		running, err := a.bus.Subscribe(ctx, r.subscription(a.sources, []bus.SubscribeOption{group}))
		if errors.Is(err, bus.ErrClosed) && slices.Contains(a.broker.attachments, a) {
			return nil // the attachment ended with its bus
		} else if err != nil {
			return err
		}
		a.running[r] = running
	}
	return nil
}

// Stop ends the routing as [bus.Running.Stop] does. The triggers' groups keep their place.
func (a *Attachment) Stop(ctx context.Context) error {
	b := a.broker
	b.mu.Lock()
	b.attachments = slices.DeleteFunc(b.attachments, func(other *Attachment) bool { return other == a })
	running := release([]*Attachment{a}, b.table.Load().routes)
	b.mu.Unlock()
	return stop(ctx, running)
}

// release takes the consumers of routes out of the attachments, to be stopped.
func release(attachments []*Attachment, routes []*route) (all []*bus.Running) {
	for _, a := range attachments {
		for _, r := range routes {
			if running, ok := a.running[r]; ok {
				all = append(all, running)
				delete(a.running, r)
			}
		}
	}
	return all
}

func stop(ctx context.Context, all []*bus.Running) error {
	errs := make([]error, len(all))
	var wg sync.WaitGroup
	for i, running := range all {
		wg.Go(func() { errs[i] = running.Stop(ctx) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
