package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// printBacklog shows a consumer's live heap on its way through a million stored
// events. The handler stalls at each reading, so that whatever can fill up has.
func printBacklog(name string, kind broker.Kind) {
	const readings = 5
	play(kind, 1_000_000, func(r *round) {
		keyed.store(r, r.events)
		fmt.Printf("\n%s backlog of %d events, live heap in MB at each fifth:", name, r.events)
		r.withBus(func(b *bus.Bus) {
			idle := liveHeap()
			stall := make(chan chan struct{})
			var gate atomic.Pointer[chan struct{}]
			var started atomic.Int64
			must.Get(b.Subscribe(ctx, keyed.take(func() error {
				if n := int(started.Add(1)) - 1; n%max(r.events/readings, 1) == 0 {
					open := make(chan struct{})
					gate.Store(&open)
					stall <- open
				}
				if open := gate.Load(); open != nil {
					<-*open
				}
				r.Handled()
				return nil
			})))
			for {
				select {
				case open := <-stall:
					time.Sleep(time.Second)
					fmt.Printf(" %.0f", liveHeap()-idle)
					close(open)
				case <-r.Done():
					fmt.Printf(" %.0f\n", liveHeap()-idle)
					return
				}
			}
		})
	})
}

func liveHeap() (megabytes float64) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only sets aside what pools hold
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / 1e6
}
