package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	workerRole = "worker"
	ledgerFile = "ledger.jsonl"
)

// A toggle is a file in the trial's folder. It changes what handlers do while it exists.
type toggle string

const (
	// downstreamDown makes every handler fail.
	downstreamDown toggle = "downstream-down"
	// bugFixed lets the events through that fail until they are fixed.
	bugFixed toggle = "bug-fixed"
)

// blocked keeps the handlers of one worker from finishing.
func blocked(worker int) toggle { return toggle("blocked-" + strconv.Itoa(worker)) }

// behavior is what a scenario decides about a worker.
type behavior struct {
	// Work is how long a handler takes, unless its context ends.
	Work time.Duration
	// URL replaces the broker's.
	URL string
	// Shutdown replaces the bus's shutdown timeout.
	Shutdown time.Duration
	// MemoryLimit is the garbage collector's target in bytes, as a container would set it.
	MemoryLimit int64
	// AckFirst returns from the handler before the work is done, to show that a loss is noticed.
	AckFirst bool
}

// workerConfig is the argument of a worker's process.
type workerConfig struct {
	behavior
	ID      int
	Dir     string
	Channel string
}

var errPlanned = errors.New("this failure is planned")

// runWorker is the service under test: generated code, with default settings.
func runWorker(args []string) error {
	var h handler
	if err := json.Unmarshal([]byte(args[0]), &h.workerConfig); err != nil {
		return err
	}
	h.ledger = newLedgerWriter(filepath.Join(h.Dir, ledgerFile))
	if h.MemoryLimit > 0 {
		debug.SetMemoryLimit(h.MemoryLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		child.Answer(func(string) any { return "" })
		stop()
	}()

	options := []bus.Option{bus.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, nil)).With("worker", h.ID))}
	if h.Shutdown > 0 {
		options = append(options, bus.WithShutdownTimeout(h.Shutdown))
	}
	b, err := steps.Connect(ctx, bus.URL(h.URL), options...)
	if err != nil {
		return err
	}
	h.ledger.record(entry{Action: connected, Worker: h.ID})
	if h.Channel == plainChannel {
		return b.Run(ctx, steps.TakePlain(func(ctx context.Context, e steps.StepPlainEvent) error {
			return h.handle(ctx, steps.StepKeyedEvent(e))
		}))
	}
	return b.Run(ctx, steps.TakeKeyed(h.handle))
}

// handler does what each event's fate and the trial's toggles say, and records it.
type handler struct {
	workerConfig
	ledger ledgerWriter
	// met has the numbers of the events that have failed once here.
	met sync.Map
}

func (h *handler) handle(ctx context.Context, e steps.StepKeyedEvent) error {
	h.record(started, e)
	if h.AckFirst {
		go func() { _ = h.finish(context.WithoutCancel(ctx), e) }() // the result comes too late to matter
		return nil
	}
	return h.finish(ctx, e)
}

func (h *handler) finish(ctx context.Context, e steps.StepKeyedEvent) error {
	for h.isOn(blocked(h.ID)) {
		time.Sleep(20 * time.Millisecond)
	}
	if err := h.work(ctx, e.Payload); err != nil {
		h.record(failed, e)
		return err
	}
	h.record(handled, e)
	return nil
}

func (h *handler) work(ctx context.Context, step steps.Step) error {
	switch f := fate(step.Fate); {
	case f == kills:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // a process may always signal itself
		select {}
	case f == panicsAlways, f == panicsOnce && h.firstMeeting(step):
		panic(errPlanned)
	case f == refused, f == refusedUntilFixed && !h.isOn(bugFixed):
		return bus.Permanent(errPlanned)
	case f == failsAlways, f == failsOnce && h.firstMeeting(step), f == failsUntilFixed && !h.isOn(bugFixed), h.isOn(downstreamDown):
		return errPlanned
	}
	// Uneven work lets events overtake each other, and a kill find handlers running.
	if !providerkit.Sleep(ctx, h.Work+time.Duration(step.Number%7)*100*time.Microsecond) {
		return ctx.Err()
	}
	return nil
}

func (h *handler) firstMeeting(step steps.Step) bool {
	_, again := h.met.LoadOrStore(step.Number, true)
	return !again
}

func (h *handler) isOn(t toggle) bool {
	_, err := os.Stat(filepath.Join(h.Dir, string(t)))
	return err == nil
}

func (h *handler) record(a action, e steps.StepKeyedEvent) {
	line := entry{Action: a, Worker: h.ID, Number: int(e.Payload.Number), Attempt: e.Attempt}
	if h.Channel == keyedChannel {
		line.Key = e.Payload.Key
	}
	h.ledger.record(line)
}
