package main

import (
	"os"
	"runtime"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// round is one contender's turn at a job.
type round struct {
	*measure.Countdown
	url    string
	events int
	// options are those of each bus.
	options []bus.Option
	// brokerCPUTime returns what the broker has used so far.
	brokerCPUTime func() time.Duration
	// cost is that of one event.
	cost measure.Cost
}

// play gives run a new broker, and returns what it measured.
func play(kind broker.Kind, events int, run func(*round)) measure.Cost {
	events = max(int(float64(events)**scale), 1)
	r := &round{Countdown: measure.NewCountdown(events), url: "memory://", events: events}
	r.brokerCPUTime = func() time.Duration { return 0 }
	if kind == broker.Redis {
		stop := r.startRedis()
		defer stop()
	} else if kind == broker.Kfake && *apache {
		r.useApache()
	} else if kind == broker.Rabbit || kind == broker.Mosquitto {
		installed := must.Get(broker.Start(kind, "")) // its CPU time is not measured
		defer installed.Close()
		r.url = installed.URL()
	} else if kind != "" {
		var dir string
		if kind == broker.NATS {
			dir = must.Get(os.MkdirTemp("", "evgen-bench-"))
			defer os.RemoveAll(dir)
		}
		embedded := must.Get(broker.StartEmbedded(kind, dir))
		defer embedded.Close()
		r.url = embedded.URL()
		r.brokerCPUTime = func() time.Duration { return must.Get(embedded.CPUTime()) }
	}
	run(r)
	return r.cost
}

// measure records what work costs.
func (r *round) measure(work func()) {
	runtime.GC()
	defer measure.Profile(*profile)()
	brokerBefore := r.brokerCPUTime()
	cost := measure.Func(work)
	cost.BrokerCPU = float64(r.brokerCPUTime() - brokerBefore)
	r.cost = cost.Per(r.events)
}
