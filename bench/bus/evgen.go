package main

import (
	"context"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	_ "github.com/evgen-dev/evgen/runtime/provider/memory"
)

// batchSize is what every contender sends before it waits for the broker.
const batchSize = 4000

type outgoing = bus.Outgoing[orders.Order, bus.None, bus.None]

// channel is one channel of the document, with its generated calls.
type channel struct {
	address string
	send    func(*orders.Publisher, context.Context, orders.Order, ...bus.PublishOption) (bus.Receipt, error)
	batch   func(*orders.Publisher, context.Context, []outgoing, ...bus.PublishOption) ([]bus.Outcome, error)
	take    subscribeFunc
}

// subscribeFunc subscribes with a handler that does not look at its event.
type subscribeFunc func(handle func() error, opts ...bus.SubscribeOption) bus.Subscription

func ignoring[E any](take func(func(context.Context, E) error, ...bus.SubscribeOption) bus.Subscription) subscribeFunc {
	return func(handle func() error, opts ...bus.SubscribeOption) bus.Subscription {
		return take(func(context.Context, E) error { return handle() }, opts...)
	}
}

var (
	plain = channel{"orders.plain", (*orders.Publisher).SendPlain, (*orders.Publisher).SendPlainBatch, ignoring(orders.TakePlain)}
	keyed = channel{"orders.keyed", (*orders.Publisher).SendKeyed, (*orders.Publisher).SendKeyedBatch, ignoring(orders.TakeKeyed)}
)

func (r *round) withBus(use func(*bus.Bus)) {
	b := must.Get(orders.Connect(ctx, bus.URL(r.url), r.options...))
	use(b)
	must.Do(b.Close(ctx))
}

func (c channel) sendEach(b *bus.Bus, n int) {
	p := orders.NewPublisher(b)
	for i := range n {
		must.Get(c.send(p, ctx, typedOrders[i%keys]))
	}
}

func (c channel) sendBatches(b *bus.Bus, n int) {
	batch := make([]outgoing, batchSize)
	for i := range batch {
		batch[i].Payload = typedOrders[i%keys]
	}
	for p := orders.NewPublisher(b); n > 0; n -= batchSize {
		must.Get(c.batch(p, ctx, batch[:min(n, batchSize)]))
	}
}

// store publishes n events before the clock starts.
func (c channel) store(r *round, n int) { r.withBus(func(b *bus.Bus) { c.sendBatches(b, n) }) }

func (c channel) subscribe(r *round, b *bus.Bus) {
	must.Get(b.Subscribe(ctx, c.take(func() error {
		r.Handled()
		return nil
	})))
}

func (c channel) publishEach(r *round) {
	r.withBus(func(b *bus.Bus) { r.measure(func() { c.sendEach(b, r.events) }) })
}

func (c channel) publishBatches(r *round) {
	r.withBus(func(b *bus.Bus) { r.measure(func() { c.sendBatches(b, r.events) }) })
}

func (c channel) consume(r *round) {
	c.store(r, r.events)
	r.withBus(func(b *bus.Bus) {
		r.measure(func() {
			c.subscribe(r, b)
			r.Wait()
		})
	})
}

func (c channel) roundTrip(r *round) {
	r.withBus(func(b *bus.Bus) {
		c.subscribe(r, b)
		r.measure(func() {
			c.sendEach(b, r.events)
			r.Wait()
		})
	})
}
