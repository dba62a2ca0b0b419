package main

import (
	"sync/atomic"

	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
)

// replay times giving dead letters back to their group, which is not running by then.
// Each event has a key of its own, or only the first of a key would be a dead letter.
func (c channel) replay(r *round) {
	r.silence()
	c.storeKeys(r, r.events)
	r.withBus(func(b *bus.Bus) {
		must.Do(c.refuseAll(r, b, new(atomic.Bool)).Stop(ctx))
		r.measure(func() { replayAll(b, r.events) })
	})
}
