package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/child"
)

// round is one contender's turn at a job.
type round struct {
	url    string
	events int
	broker *broker.Broker
	cost   cost

	handled atomic.Int64
	// finished closes once every event has been handled.
	finished chan struct{}
}

// cost is what one event takes. Times are in nanoseconds: on the clock, and of each process's CPU.
type cost struct{ wall, client, broker, allocs float64 }

func (c cost) least(o cost) cost {
	if c == (cost{}) {
		return o
	}
	return cost{min(c.wall, o.wall), min(c.client, o.client), min(c.broker, o.broker), min(c.allocs, o.allocs)}
}

// play gives run a new broker, and returns what it measured.
func play(kind broker.Kind, events int, run func(*round)) cost {
	r := &round{url: "memory://", events: max(int(float64(events)**scale), 1), finished: make(chan struct{})}
	if kind != "" {
		var dir string
		if kind == broker.JetStream {
			dir = must(os.MkdirTemp("", "evgen-bench-"))
			defer os.RemoveAll(dir)
		}
		r.broker = must(broker.Start(kind, dir))
		defer r.broker.Close()
		r.url = r.broker.URL()
	}
	run(r)
	return r.cost
}

// measure records what work costs.
func (r *round) measure(work func()) {
	runtime.GC()
	if *profile != "" {
		file := must(os.Create(*profile))
		defer file.Close()
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	started, before := time.Now(), r.spent()
	work()
	wall, after, n := time.Since(started), r.spent(), float64(r.events)
	r.cost = cost{float64(wall) / n, (after.client - before.client) / n, (after.broker - before.broker) / n, (after.allocs - before.allocs) / n}
}

func (r *round) spent() cost {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	c := cost{client: float64(child.CPUTime()), allocs: float64(memory.Mallocs)}
	if r.broker != nil {
		c.broker = float64(must(r.broker.CPUTime()))
	}
	return c
}

// handle counts one event.
func (r *round) handle() {
	if r.handled.Add(1) == int64(r.events) {
		close(r.finished)
	}
}
