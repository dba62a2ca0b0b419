// Command chaos checks that no event is lost or reordered while consumers are
// killed and brokers restart. Run it from bench/ as: go run ./chaos
//
// On each broker, three processes of one group run generated code with default
// settings. Their handlers fail and panic, and some events are poison. Each
// success goes into a ledger file, and the run passes if every healthy event is
// there, each key's first handlings are in publish order, and the dead letters
// are exactly the poison events. Repeats are allowed, and counted.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
)

//go:generate go -C ../.. tool evgen generate bench/chaos/steps.asyncapi.yaml --out bench/chaos/steps

var (
	brokers = flag.String("brokers", "jetstream,kafka", "the brokers to run at the same time, of jetstream, kafka and rabbitmq")
	events  = flag.Int("events", 50_000, "events on each broker")
	killer  = flag.Bool("killer", false, "add an event that kills each process that handles it; singling it out takes a further minute")
	seed    = flag.Uint64("seed", 1, "decides which further consumers die with the one at work")
)

// server is a broker that keeps its address and its store through a restart.
type server interface {
	URL() string
	Restart(outage time.Duration) error
	Close()
}

type rabbit struct{ *amqptest.Server }

// Restart needs no added outage, since the node takes seconds to start. It is
// orderly, because RabbitMQ 3.10 wedges a quorum queue if killed just after declaring it.
func (r rabbit) Restart(time.Duration) error { return r.Server.Restart() }

func main() {
	broker.Serve()
	flag.Parse()
	child.Serve(consumerRole, consume)
	dir, err := os.MkdirTemp("", "evgen-chaos-")
	if err != nil {
		log.Fatal(err)
	}
	total := runAll(dir)
	if len(total.faults) > 0 {
		fmt.Printf("FAILED; the ledgers and logs are in %s\n%v\n", dir, total)
		os.Exit(1)
	}
	if err := os.RemoveAll(dir); err != nil {
		log.Print(err)
	}
	fmt.Println(total)
}

func runAll(dir string) (total verdict) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var mu sync.Mutex
	var running sync.WaitGroup
	for name := range strings.SplitSeq(*brokers, ",") {
		running.Go(func() {
			started := time.Now()
			t := &trial{name: name, events: *events, random: rand.New(rand.NewPCG(*seed, 0))}
			var v verdict
			var err error
			if t.server, err = start(name, filepath.Join(dir, name)); err == nil {
				v, err = t.run(ctx, dir)
				t.server.Close()
			}
			if err != nil {
				v.faults = append([]string{err.Error()}, v.faults...)
			}
			mu.Lock()
			defer mu.Unlock()
			fmt.Printf("%-9s %d events, %d kills, %d restarts, %.0f s: %v\n", name, t.events, t.kills, t.restarts, time.Since(started).Seconds(), v)
			for _, fault := range v.faults[:min(len(v.faults), 10)] {
				fmt.Println("   ", fault)
			}
			total.add(v)
		})
	}
	running.Wait()
	return total
}

func start(name, dir string) (server, error) {
	if name == "rabbitmq" {
		s, err := amqptest.Start()
		return rabbit{s}, err
	}
	return broker.Start(broker.Kind(name), dir)
}
