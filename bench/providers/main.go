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
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/child"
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
	// serve starts the broker, where there is one.
	serve      func() (url string, stop func())
	evgen, raw func(r *round)
}

var transports = []transport{
	{"amqp", "amqp091-go", 20_000, serveRabbit, throughBroker, rawAMQP},
	{"mqtt 5", "paho.golang", 40_000, serveMosquitto(""), throughBroker, rawMQTT5},
	{"mqtt 3.1.1", "paho.mqtt.golang", 40_000, serveMosquitto("?version=3.1.1"), throughBroker, rawMQTT3},
	{"websocket", "coder/websocket", 100_000, func() (string, func()) { return "", func() {} }, throughSocket, rawSocket},
}

func main() {
	flag.Parse()
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("events of %d bytes; CPU time and allocations are this process's, for one event\n\n", len(body))
	fmt.Printf("%-28s %10s %10s %7s %9s\n", "", "events/s", "CPU µs", "allocs", "evgen is")
	for _, t := range transports {
		if regexp.MustCompile(*match).MatchString(t.name) {
			t.print()
		}
	}
}

func (t transport) print() {
	url, stop := t.serve()
	defer stop()
	events := max(int(float64(t.events)**scale), singleShare)
	ours, theirs := &round{url: url, events: events}, &round{url: url, events: events}
	for range *rounds {
		if t.evgen(ours); *profile == "" {
			t.raw(theirs)
		}
	}
	for _, job := range ours.jobs {
		own, other := ours.best[job], theirs.best[job]
		fmt.Printf("%s %s\n  %-26s %s\n", t.name, job, "evgen", own)
		if *profile == "" {
			fmt.Printf("  %-26s %s %8.2fx\n", t.client, other, other.wall/own.wall)
		}
	}
}

// cost is what one event takes. Times are in nanoseconds.
type cost struct{ wall, cpu, allocs float64 }

func (c cost) String() string {
	return fmt.Sprintf("%10.0f %10.2f %7.1f", 1e9/c.wall, c.cpu/1e3, c.allocs)
}

// round is one contender's record.
type round struct {
	url    string
	events int
	jobs   []string
	best   map[string]cost
}

// measure keeps the least that a job on n events has cost.
func (r *round) measure(job string, n int, work func()) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	started, cpu := time.Now(), child.CPUTime()
	work()
	wall, cpu := time.Since(started), child.CPUTime()-cpu
	runtime.ReadMemStats(&after)
	c := cost{float64(wall) / float64(n), float64(cpu) / float64(n), float64(after.Mallocs-before.Mallocs) / float64(n)}
	if old, ok := r.best[job]; ok {
		c = cost{min(c.wall, old.wall), min(c.cpu, old.cpu), min(c.allocs, old.allocs)}
	} else if r.jobs = append(r.jobs, job); r.best == nil {
		r.best = map[string]cost{}
	}
	r.best[job] = c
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
	handled, wait := countdown(few + r.events)
	r.measure("consume", few+r.events, func() {
		consume(handled)
		wait()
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

// countdown returns a wait that ends with the nth call of handled.
func countdown(n int) (handled, wait func()) {
	var count atomic.Int64
	done := make(chan struct{})
	handled = func() {
		if count.Add(1) == int64(n) {
			close(done)
		}
	}
	return handled, func() {
		select {
		case <-done:
		case <-time.After(2 * time.Minute):
			check(fmt.Errorf("%d of %d events arrived", count.Load(), n))
		}
	}
}

// check ends the run on an error. A broker's process ends with this one.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
