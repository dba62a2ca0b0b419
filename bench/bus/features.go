package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/metrics"
)

// featureRows have no peer library, so each is set beside evgen without the feature.
// With -scale 10, a rate that falls shows a cost that grows faster than the events.
var featureRows = []row{
	{"feature: 1 interceptor", "", 100_000, intercepted(1), []peer{{"evgen, with none", plain.roundTrip}}},
	{"feature: 10 interceptors", "", 100_000, intercepted(10), []peer{{"evgen, with none", plain.roundTrip}}},
	{"feature: batch handler", broker.NATS, 20_000, consumeBatches, []peer{{"evgen, singly", keyed.consume}}},
	{"feature: history", broker.NATS, 20_000, readHistory, []peer{{"evgen, consuming", plain.consume}}},
	{"feature: set aside", broker.NATS, 20_000, setAside, []peer{{"evgen, consuming", keyed.consume}}},
	{"feature: release one key", broker.NATS, 20_000, releaseKeys(false), []peer{{"evgen, consuming", keyed.consume}}},
	{"feature: release many keys", broker.NATS, 4_000, releaseKeys(true), []peer{{"evgen, consuming", keyed.consume}}},
}

func intercepted(n int) func(*round) {
	passOn := bus.Interceptor{
		Handle: func(next bus.HandleFunc) bus.HandleFunc {
			return func(ctx context.Context, h *bus.Handling) error { return next(ctx, h) }
		},
		Publish: func(next bus.PublishFunc) bus.PublishFunc {
			return func(ctx context.Context, p *bus.Publishing) error { return next(ctx, p) }
		},
	}
	return func(r *round) {
		r.options = append(r.options, bus.WithInterceptors(slices.Repeat([]bus.Interceptor{passOn}, n)...))
		plain.roundTrip(r)
	}
}

func consumeBatches(r *round) {
	keyed.store(r, r.events)
	handle := func(_ context.Context, events []orders.OrderChangedEvent) error {
		for range events {
			r.Handled()
		}
		return nil
	}
	r.withBus(func(b *bus.Bus) {
		r.measure(func() {
			must.Get(b.Subscribe(ctx, orders.TakeKeyedBatch(handle)))
			r.Wait()
		})
	})
}

func readHistory(r *round) {
	plain.store(r, r.events)
	r.withBus(func(b *bus.Bus) {
		r.measure(func() {
			for _, err := range orders.PlainHistory(ctx, b) {
				must.Do(err)
				r.Handled()
			}
			r.Wait()
		})
	})
}

// storeKeys publishes the round's events, with the keys in turn.
func (c channel) storeKeys(r *round, keyCount int) {
	ids := make([]string, keyCount)
	for i := range ids {
		ids[i] = uuid.NewString()
	}
	batch := make([]outgoing, r.events)
	for i := range batch {
		batch[i].Payload = typedOrders[i%keys]
		batch[i].Payload.OrderID = ids[i%keyCount]
	}
	r.withBus(func(b *bus.Bus) { must.Get(c.batch(orders.NewPublisher(b), ctx, batch)) })
}

// refuseAll returns once every event is a dead letter, or waits behind one. The handler succeeds once fixed is set.
func (c channel) refuseAll(r *round, b *bus.Bus, fixed *atomic.Bool) *bus.Running {
	running := must.Get(b.Subscribe(ctx, c.take(func() error {
		if !fixed.Load() {
			return bus.Permanent(errors.New("refused"))
		}
		r.Handled()
		return nil
	})))
	for {
		counts := b.Metrics().Total().Counts
		if counts[metrics.DeadLetters]+counts[metrics.Waiting] >= int64(r.events) {
			return running
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (r *round) silence() {
	r.options = append(r.options, bus.WithLogger(slog.New(slog.DiscardHandler)))
}

// setAside times moving a key's events to the broker, behind its dead letter.
func setAside(r *round) {
	r.silence()
	keyed.storeKeys(r, 1)
	r.withBus(func(b *bus.Bus) { r.measure(func() { keyed.refuseAll(r, b, new(atomic.Bool)) }) })
}

// releaseKeys times a replay, until the events that waited behind the letters are handled too.
// They are all of one key, or else two to a key.
func releaseKeys(many bool) func(*round) {
	return func(r *round) {
		keyCount := 1
		if many {
			keyCount = max(r.events/2, 1)
		}
		r.silence()
		keyed.storeKeys(r, keyCount)
		r.withBus(func(b *bus.Bus) {
			var fixed atomic.Bool
			keyed.refuseAll(r, b, &fixed)
			fixed.Store(true)
			r.measure(func() {
				replayAll(b, keyCount)
				r.Wait()
			})
		})
	}
}

func replayAll(b *bus.Bus, want int) {
	if n := must.Get(b.DeadLetters(bus.DeadLetterFilter{}).Replay(ctx)); n != want {
		must.Do(fmt.Errorf("%d of %d letters were replayed", n, want))
	}
}
