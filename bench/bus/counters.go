package main

import (
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/runtime/metrics"
)

// printCounters compares a publish on the memory bus with the part of it that is
// done for metrics: one count, one reading of the clock and one latency.
func printCounters() {
	var publish, counters measure.Cost
	for range *rounds {
		publish = publish.Least(play("", 50_000, plain.publishEach))
		counters = counters.Least(play("", 5_000_000, func(r *round) {
			series := new(metrics.Registry).Series(metrics.Labels{})
			started := time.Now()
			r.measure(func() {
				for range r.events {
					series.Add(metrics.Published, 1)
					series.PublishLatency.Observe(time.Since(started))
				}
			})
		}))
	}
	fmt.Printf("\ncounters take %.0f ns of CPU, of %.0f ns for a publish on the memory bus: %.1f%%\n",
		counters.CPU, publish.CPU, 100*counters.CPU/publish.CPU)
}
