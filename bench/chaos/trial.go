package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// trial is one run of a scenario on one broker. It owns everything that it starts.
//
// Its methods panic where the run cannot go on, and run reports that as a fault.
// A background task may publish and sleep; the rest is for the scenario's goroutine.
type trial struct {
	settings
	kind broker.Kind
	dir  string

	ctx     context.Context
	cancel  context.CancelCauseFunc
	logFile *os.File
	log     *slog.Logger
	ledger  *ledger
	broker  broker.Broker
	pub     *publisher

	workers                             []*worker
	lastWorkerID, crashes, failedStarts int
	// progressedAt is when require last saw the run move.
	progressedAt time.Time

	tasks    sync.WaitGroup
	cleanups []func()
	// dead is the last reading of the dead letters.
	dead    letters
	faults  []string
	figures []string
}

// run plays a scenario, waits for its events to be accounted for, and judges the ledger.
func (t *trial) run(ctx context.Context, play func(*trial)) verdict {
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	must.Do(os.MkdirAll(t.dir, 0o700))
	t.logFile = must.Get(os.OpenFile(t.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer t.logFile.Close()
	t.log = slog.New(slog.NewTextHandler(t.logFile, nil))
	t.ledger = newLedger(t.path(ledgerFile))
	defer t.ledger.close()

	t.abortOnPanic(func() {
		t.setUp()
		play(t)
		t.settle()
	})
	if err := context.Cause(t.ctx); err != nil {
		t.fail("%v", err)
		t.readLettersAfterAbort(ctx)
	}
	t.tearDown()
	if t.crashes > 0 {
		t.report("crashes", t.crashes)
	}
	if t.failedStarts > 0 {
		t.report("failedStarts", t.failedStarts)
	}
	v := t.ledger.judge(t.dead)
	if v.duplicates > 0 {
		t.report("duplicateShare", fmt.Sprintf("%.1f%%", 100*float64(v.duplicates)/float64(t.ledger.count())))
	}
	v.faults = append(t.faults, v.faults...)
	return v
}

func (t *trial) setUp() {
	t.broker = must.Get(broker.Start(t.kind, t.path("store")))
	t.cleanup(func() {
		t.broker.Close()
		_ = os.RemoveAll(t.path("store")) // at worst a temporary folder stays
	})
	t.log.Info("started the broker", "url", t.broker.URL())
	t.pub = &publisher{t: t, bus: t.connect(t.broker.URL())}
}

func (t *trial) tearDown() {
	t.cancel(nil)
	t.killWorkers()
	t.tasks.Wait()
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// settle waits until each confirmed event is handled or is a dead letter.
func (t *trial) settle() {
	lastCount := -1
	t.require("every event to be handled or dead-lettered", func() bool {
		t.sleep(500 * time.Millisecond)
		// Reading the letters is costly, so it waits for the handling to stop.
		if count := t.ledger.count(); count != lastCount {
			lastCount = count
			return false
		}
		dead, err := t.pub.letters(t.ctx)
		if err != nil {
			t.log.Warn("could not read the dead letters", "error", err)
			return false
		}
		t.dead = dead
		return t.ledger.judge(dead).lost == 0
	})
}

// readLettersAfterAbort keeps the verdict from counting dead letters as lost, if the broker still answers.
func (t *trial) readLettersAfterAbort(ctx context.Context) {
	if t.pub == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	dead, err := t.pub.letters(ctx)
	if err != nil {
		t.fail("the dead letters could not be read, and count as lost: %v", err)
		return
	}
	t.dead = dead
}

func (t *trial) abortOnPanic(f func()) {
	defer func() {
		if cause := recover(); cause != nil {
			t.cancel(fmt.Errorf("%v", cause))
		}
	}()
	f()
}

// background runs a task beside the scenario, and returns a function that waits for its end.
func (t *trial) background(task func()) (wait func()) {
	done := make(chan struct{})
	t.tasks.Go(func() {
		defer close(done)
		t.abortOnPanic(task)
	})
	return func() {
		<-done
		must.Do(context.Cause(t.ctx))
	}
}

func (t *trial) cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

// fail records a broken promise. The run goes on.
func (t *trial) fail(format string, args ...any) {
	t.faults = append(t.faults, fmt.Sprintf(format, args...))
}

// report adds a figure to the trial's line of output.
func (t *trial) report(name string, value any) {
	t.figures = append(t.figures, fmt.Sprint(name, "=", value))
}

func (t *trial) turnOn(s toggle)  { must.Do(os.WriteFile(t.path(string(s)), nil, 0o600)) }
func (t *trial) turnOff(s toggle) { must.Do(os.Remove(t.path(string(s)))) }

func (t *trial) sleep(d time.Duration) {
	if !providerkit.Sleep(t.ctx, d) {
		panic(context.Cause(t.ctx))
	}
}

const pollInterval = 10 * time.Millisecond

// require waits for a condition for as long as new events are handled. It ends
// the run when that stands still, so a slow machine alone fails nothing.
func (t *trial) require(what string, reached func() bool) {
	t.requireWhile(t.ledger.count, what, reached)
}

// requireWhile waits for a condition for as long as a count keeps changing.
func (t *trial) requireWhile(progress func() int, what string, reached func() bool) {
	t.progressedAt = time.Now()
	lastCount := progress()
	for !reached() {
		t.supervise()
		if count := progress(); count != lastCount {
			lastCount = count
			t.progressedAt = time.Now()
		}
		if time.Since(t.progressedAt) > t.patience {
			panic(fmt.Errorf("timed out waiting for %s: no progress for %v", what, t.patience))
		}
		t.sleep(pollInterval)
	}
}

// requireHandled waits for n further events to be handled.
func (t *trial) requireHandled(n int) {
	target := t.ledger.count() + n
	t.require(fmt.Sprint(n, " more events to be handled"), func() bool { return t.ledger.count() >= target })
}

// requireCaughtUp waits for the events that have been confirmed so far to be handled.
func (t *trial) requireCaughtUp() {
	now := time.Now()
	t.require("the group to catch up", func() bool {
		t.sleep(100 * time.Millisecond)
		return t.ledger.caughtUp(now)
	})
}

// watch lets the workers run for d.
func (t *trial) watch(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		t.supervise()
		t.sleep(pollInterval)
	}
}

// rate watches for d, and returns the new events that were handled each second.
func (t *trial) rate(d time.Duration) int {
	before := t.ledger.count()
	t.watch(d)
	return int(float64(t.ledger.count()-before) / d.Seconds())
}
