// Command providers times generated code on RabbitMQ, Mosquitto and WebSocket beside
// the clients that it is built on, and prints the ratios. Run it from bench/ as:
//
//	go run ./providers
//
// evgen encodes, decodes and validates each event, with default settings. The raw
// clients give the same guarantees and send the same headers, around bytes that are
// encoded already, and decode nothing. The two take turns, and the best round of each counts.
package main

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

//go:generate go -C ../.. tool evgen generate bench/providers/readings.asyncapi.yaml --out bench/providers/readings

var (
	match   = flag.String("match", "", "run only the transports that match this regular expression")
	rounds  = flag.Int("rounds", 3, "rounds for each contender")
	scale   = flag.Float64("scale", 1, "multiplies the number of events")
	profile = flag.String("cpuprofile", "", "run evgen alone, and write its profile to this file")
)

var ctx = context.Background()

// transport is a protocol, its own client, and the same jobs for both contenders.
type transport struct {
	name, client string
	events       int
	// kind is empty where there is no broker. query is added to the broker's URL.
	kind       broker.Kind
	query      string
	evgen, raw func(r *round)
}

var transports = []transport{
	{"amqp", "amqp091-go", 20_000, broker.Rabbit, "", throughBroker, rawAMQP},
	{"mqtt 5", "paho.golang", 40_000, broker.Mosquitto, "", throughBroker, rawMQTT5},
	{"mqtt 3.1.1", "paho.mqtt.golang", 40_000, broker.Mosquitto, "?version=3.1.1", throughBroker, rawMQTT3},
	{"websocket", "coder/websocket", 100_000, "", "", throughSocket, rawSocket},
}

func main() {
	flag.Parse()
	defer measure.Profile(*profile)()
	fmt.Printf("events of %d bytes; CPU time and allocations are this process's, for one event\n\n", len(body))
	fmt.Printf("%-28s %10s %10s %7s %9s\n", "", "events/s", "CPU µs", "allocs", "evgen is")
	for _, t := range transports {
		if regexp.MustCompile(*match).MatchString(t.name) {
			t.print()
		}
	}
}

func (t transport) print() {
	var url string
	if t.kind != "" {
		b := must.Get(broker.Start(t.kind, ""))
		defer b.Close()
		url = b.URL() + t.query
	}
	events := max(int(float64(t.events)**scale), singleShare)
	ours := newRound(url, events)
	theirs := newRound(url, events)
	for range *rounds {
		t.evgen(ours)
		if *profile == "" {
			t.raw(theirs)
		}
	}
	for _, job := range ours.jobs {
		own := ours.best[job]
		other := theirs.best[job]
		fmt.Printf("%s %s\n  %-26s %s\n", t.name, job, "evgen", cells(own))
		if *profile == "" {
			fmt.Printf("  %-26s %s %8.2fx\n", t.client, cells(other), other.Wall/own.Wall)
		}
	}
}

func cells(c measure.Cost) string {
	return fmt.Sprintf("%10.0f %10.2f %7.1f", c.Rate(), c.CPU/1e3, c.Allocs)
}

// round is one contender's record.
type round struct {
	url    string
	events int
	jobs   []string
	// best has the cost of one event, by job.
	best map[string]measure.Cost
}

func newRound(url string, events int) *round {
	return &round{url: url, events: events, best: map[string]measure.Cost{}}
}

// measure keeps the least that a job on n events has cost.
func (r *round) measure(job string, n int, work func()) {
	if !slices.Contains(r.jobs, job) {
		r.jobs = append(r.jobs, job)
	}
	runtime.GC()
	r.best[job] = r.best[job].Least(measure.Func(work).Per(n))
}

const (
	// batchSize is what every contender sends before it waits for the broker.
	batchSize = 1000
	// singleShare is how many times fewer events are published one by one.
	singleShare = 20
	// prefetch is evgen's default for maxAckPending.
	prefetch = 4096
)

// brokerJobs publishes one by one and in batches, and then consumes all of that.
func (r *round) brokerJobs(single func(), batch func(n int), consume func(handled func())) {
	few := r.events / singleShare
	r.measure("single publish", few, func() {
		for range few {
			single()
		}
	})
	r.measure("batch publish", r.events, func() {
		for left := r.events; left > 0; left -= batchSize {
			batch(min(left, batchSize))
		}
	})
	countdown := measure.NewCountdown(few + r.events)
	r.measure("consume", few+r.events, func() {
		consume(countdown.Handled)
		countdown.Wait()
	})
}

// stream measures from the first send until the other end has handled the last.
func (r *round) stream(job string, send, wait func()) {
	r.measure(job, r.events, func() {
		for range r.events {
			send()
		}
		wait()
	})
}
