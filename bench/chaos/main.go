// Command chaos checks evgen's delivery promises under faults, through generated
// code with default settings, against a ledger that is kept outside the bus.
//
//	go -C bench run ./chaos [SCENARIO] [flags]
//	go -C bench run ./chaos -outbox [flags]
//
// With no scenario it is the chaos run. docs/faults.md describes them all.
// Everything that it starts listens on loopback, and ends with it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

//go:generate go -C ../.. tool evgen generate bench/chaos/steps.asyncapi.yaml --out bench/chaos/steps

// settings are the flags that a trial needs, whatever its scenario.
type settings struct {
	channel  string
	patience time.Duration
}

// command is a parsed command line.
type command struct {
	settings
	name    string
	play    func(*trial)
	brokers []broker.Kind
	timeout time.Duration
	keep    bool
}

func main() {
	serveChildren()
	if len(os.Args) > 1 && os.Args[1] == "-outbox" {
		os.Exit(outboxMain(os.Args[2:]))
	}
	c, err := parse(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}
	dir := must.Get(os.MkdirTemp("", "evgen-chaos-"))
	total := c.run(dir)
	if c.keep || len(total.faults) > 0 {
		fmt.Println("the ledgers and logs are in", dir)
	} else {
		must.Do(os.RemoveAll(dir))
	}
	fmt.Println(total)
	if len(total.faults) > 0 {
		os.Exit(1)
	}
}

// serveChildren does not return in the process of a broker or a worker.
func serveChildren() {
	broker.Serve()
	child.Serve(workerRole, runWorker)
	child.Serve(bankRole, runTeller)
}

func parse(args []string) (command, error) {
	c := command{name: scenarios[0].name}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		c.name = args[0]
		args = args[1:]
	}
	i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == c.name })
	if i < 0 {
		return c, fmt.Errorf("there is no scenario %q\n\n%s", c.name, listScenarios())
	}
	s := scenarios[i]

	flags := flag.NewFlagSet(c.name, flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: chaos [SCENARIO] [flags]\n       chaos -outbox [flags]\n\n%s\nflags of %s:\n", listScenarios(), c.name)
		flags.PrintDefaults()
	}
	names := flags.String("broker", s.defaultBrokers, fmt.Sprintf("the brokers to run on side by side, with commas between: any of %v", s.brokers))
	flags.DurationVar(&c.patience, "patience", 2*time.Minute, "give up when nothing is handled for this long")
	flags.DurationVar(&c.timeout, "timeout", 15*time.Minute, "give up after this long")
	flags.BoolVar(&c.keep, "keep", false, "keep the ledgers and logs of a run that passes")
	channel := new(keyedChannel)
	if s.takesPlain {
		channel = choiceFlag(flags, "channel", "whether events have a key", keyedChannel, plainChannel)
	}
	c.play = s.setUp(flags)
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q: the scenario comes before the flags", flags.Arg(0))
	}
	c.channel = *channel
	for name := range strings.SplitSeq(*names, ",") {
		kind := broker.Kind(name)
		if !slices.Contains(s.brokers, kind) {
			return c, fmt.Errorf("%s does not run on %q: use any of %v", c.name, name, s.brokers)
		}
		if !slices.Contains(c.brokers, kind) {
			c.brokers = append(c.brokers, kind)
		}
	}
	return c, nil
}

// run plays the scenario on each broker at the same time, and prints a line for each.
func (c command) run(dir string) verdict {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("the run took more than %v", c.timeout))
	defer cancel()

	var total verdict
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, kind := range c.brokers {
		running.Go(func() {
			from := time.Now()
			t := &trial{settings: c.settings, kind: kind, dir: filepath.Join(dir, string(kind))}
			v := t.run(ctx, c.play)
			t.report("took", time.Since(from).Round(time.Second))
			mu.Lock()
			defer mu.Unlock()
			c.print(t, v)
			total.add(v)
		})
	}
	running.Wait()
	return total
}

func (c command) print(t *trial, v verdict) {
	const faultsShown = 10
	result := "PASS"
	if len(v.faults) > 0 {
		result = "FAIL"
	}
	fmt.Printf("%s %s on %s: %v %s\n", result, c.name, t.kind, v, strings.Join(t.figures, " "))
	for _, fault := range v.faults[:min(len(v.faults), faultsShown)] {
		fmt.Println("    ", fault)
	}
}
