package main

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/metrics"
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
)

// replay times giving dead letters back to their group, which is not running by then.
// Each event has a key of its own, or only the first of a key would be a dead letter.
func (c channel) replay(r *round) {
	r.withBus(func(b *bus.Bus) {
		batch := make([]outgoing, r.events)
		for i := range batch {
			batch[i].Payload = typedOrders[i%keys]
			batch[i].Payload.OrderID = uuid.NewString()
		}
		must.Get(c.batch(orders.NewPublisher(b), ctx, batch))
	})
	b := must.Get(orders.Connect(ctx, bus.URL(r.url), bus.WithLogger(slog.New(slog.DiscardHandler))))
	refuse := c.take(func() error { return bus.Permanent(errors.New("refused")) })
	refusing := must.Get(b.Subscribe(ctx, refuse))
	for b.Metrics().Total().Counts[metrics.DeadLetters] < int64(r.events) {
		time.Sleep(10 * time.Millisecond)
	}
	must.Do(refusing.Stop(ctx))
	r.measure(func() {
		if n := must.Get(b.DeadLetters(bus.DeadLetterFilter{}).Replay(ctx)); n != r.events {
			must.Do(fmt.Errorf("%d of %d letters were replayed", n, r.events))
		}
	})
	must.Do(b.Close(ctx))
}
