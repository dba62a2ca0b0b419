package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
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
	if err := a.start(ctx, routes, routes); err != nil {
		return nil, errors.Join(err, stop(context.WithoutCancel(ctx), release([]*Attachment{a}, routes)))
	}
	b.attachments = append(b.attachments, a)
	return a, nil
}

// start runs the added routes, which are among all.
func (a *Attachment) start(ctx context.Context, all, added []*route) error {
	for _, r := range all {
		if err := cmp.Or(a.checkCopies(r, r.Sink, all), a.checkCopies(r, r.DeadLetter, all)); err != nil {
			return err
		}
	}
	for _, r := range added {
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

// checkCopies refuses a sink of r whose copies some trigger would take for originals. They carry no hop count either,
// so two such triggers would copy each other's for ever.
func (a *Attachment) checkCopies(r *route, s Sink, all []*route) error {
	sink, ok := s.(Channel)
	if !ok || cmp.Or(sink.Bus, a.bus) != a.bus || !slices.ContainsFunc(a.sources, func(s Source) bool { return s.Channel == sink.To }) {
		return nil
	}
	for _, m := range sink.To.Messages {
		if hasRoomForMark(sink.To, m) || !r.matcher.Admits(m.Info()) {
			continue
		}
		for _, other := range all {
			if len(other.From) == 0 && other.watches(sink.To, false) && other.matcher.Admits(m.Info()) {
				return fmt.Errorf("trigger %q would get an event twice: %q forwards it to %s, where no envelope marks it as a copy; name the channels to watch in From",
					other.Name, r.Name, sink.To.Spec.Name)
			}
		}
	}
	return nil
}

func hasRoomForMark(c *bus.Channel, m bus.Message) bool {
	return c.Wrapper != nil && !c.Wrapper.Omits(event.AttrForwarded) || !c.NoEnvelope && !m.Info().ClosedHeaders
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
