package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Subscription is handlers ready to be run. Making one does nothing;
// [Bus.Run] or [Bus.Subscribe] starts it.
type Subscription struct {
	plans []plan
}

// plan is one operation's part of a subscription.
type plan struct {
	Delivery
	name        string
	channel     *Channel
	bindings    provider.Bindings
	handlers    []Handler
	address     string
	where       provider.Headers
	observe     bool
	alongside   bool
	filter      func(*RawEvent) bool
	deadLetters DeadLetterHandler
	err         error
	// sharing says that the plan reads all of a topic that other channels use too.
	sharing bool
	// series is set in the copy that a [target] holds.
	series *metrics.Series
}

// Subscribe returns the subscription of an operation.
func Subscribe(op *Operation, handlers []Handler, opts ...SubscribeOption) Subscription {
	return Subscription{[]plan{newPlan(op, handlers, opts)}}
}

func newPlan(op *Operation, handlers []Handler, opts []SubscribeOption) plan {
	p := plan{Delivery: op.Delivery, name: op.Name, channel: op.Channel, bindings: op.Bindings, handlers: slices.Clone(handlers)}
	for _, opt := range opts {
		opt.configure(&p)
	}
	return p
}

// Join returns one subscription that runs all of subs.
func Join(subs ...Subscription) Subscription {
	var all Subscription
	for _, s := range subs {
		all.plans = append(all.plans, s.plans...)
	}
	return all
}

// Refuse returns a subscription that fails to start with err, for code that
// builds subscriptions and has no other way to report.
func Refuse(name string, err error) Subscription {
	return Subscription{[]plan{{name: name, err: err}}}
}

// Running is subscriptions that have started.
type Running struct {
	bus       *core
	consumers []*consumer
}

// Subscribe starts subscriptions, and returns once an event published afterwards
// will reach them. They run until they are stopped or the bus closes; ctx bounds
// the start and lends its values to handlers. If one fails, none runs.
//
// Subscriptions of one group at one address must start in the same call. They
// then share a consumer, as they share a place in the broker.
func (b *Bus) Subscribe(ctx context.Context, subs ...Subscription) (*Running, error) {
	var consumers []*consumer
	places := map[string]*consumer{}
	for _, p := range Join(subs...).plans {
		if p.alongside && !b.serves(p.channel) {
			continue
		}
		c, err := b.newConsumer(ctx, p)
		if err == nil {
			if other := places[c.identity()]; other != nil && c.sub.Group != "" {
				err = other.merge(c)
			} else {
				consumers, places[c.identity()] = append(consumers, c), c
			}
		}
		if err != nil {
			return nil, fmt.Errorf("subscribe %s: %w", p.name, err)
		}
	}
	for i, c := range consumers {
		if err := c.start(ctx); err != nil {
			err = fmt.Errorf("subscribe %s: %w", c.plans[0].name, err)
			return nil, errors.Join(err, (&Running{b.core, consumers[:i]}).Stop(context.WithoutCancel(ctx)))
		}
	}
	return &Running{b.core, consumers}, nil
}

// Stop ends the subscriptions as [Bus.Close] does, and leaves the bus open.
// Their groups keep their place.
func (r *Running) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.bus.shutdownTimeout)
	defer cancel()
	return r.bus.stop(ctx, r.consumers)
}

func (c *core) stop(ctx context.Context, consumers []*consumer) error {
	errs := make([]error, len(consumers))
	var wg sync.WaitGroup
	for i, one := range consumers {
		wg.Go(func() { errs[i] = one.stop(ctx) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (c *core) running() (all []*consumer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, identity := range slices.Sorted(maps.Keys(c.consumers)) {
		all = append(all, c.consumers[identity]...)
	}
	return all
}

// resolve checks a plan and returns what it asks of the provider.
func (b *Bus) resolve(ctx context.Context, p *plan) (provider.Subscription, error) {
	var none provider.Subscription
	if err := cmp.Or(p.err, p.check(), b.checkStart(p.Start)); err != nil {
		return none, err
	}
	for _, m := range p.taken() {
		if _, err := b.registryFor(p.channel, m); err != nil {
			return none, err
		}
		if err := b.needKeys(m); err != nil {
			return none, err
		}
	}
	spec, address, err := b.place(ctx, p.channel, p.address)
	if err != nil {
		return none, err
	}
	for _, w := range p.where {
		for _, param := range address.Params() {
			if param.Name == w.Name && len(param.Enum) > 0 && !slices.Contains(param.Enum, w.Value) {
				return none, fmt.Errorf("parameter %s: must be one of %q", w.Name, param.Enum)
			}
		}
		if address, err = address.Narrow(w.Name, w.Value, b.caps.Reserved); err != nil {
			return none, err
		}
	}
	p.sharing = len(b.routeOf(p.channel).Sharers) > 0 && len(p.where) == 0
	s := p.subscription(spec, address)
	s.Bindings = p.bindings
	s.Ordered, s.Alongside = slices.ContainsFunc(p.taken(), hasKey), p.alongside
	return s, nil
}

// taken returns the messages that the plan has a handler for.
func (p *plan) taken() []Message {
	var messages []Message
	for _, m := range p.channel.Messages {
		if slices.ContainsFunc(p.handlers, func(h Handler) bool { return h.Takes(m) }) {
			messages = append(messages, m)
		}
	}
	return messages
}

// merge takes over the plans of a consumer that has the same place in the broker.
func (c *consumer) merge(other *consumer) error {
	settings := other.plans[0].Delivery
	settings.ClientID = c.plans[0].ClientID // one consumer has one name, the first
	if !reflect.DeepEqual(c.plans[0].Delivery, settings) {
		return fmt.Errorf("%s has the group %q at %s too, with other settings: give them the same settings, or a group each",
			c.plans[0].name, other.sub.Group, other.sub.Address)
	}
	c.plans, c.sub.Ordered = append(c.plans, other.plans...), c.sub.Ordered || other.sub.Ordered
	return nil
}
