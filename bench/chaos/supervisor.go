package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// maxCrashes ends a run in which an event goes on killing workers.
const maxCrashes = 50

// worker is a consumer process. The trial replaces one that ends by itself, as a supervisor would.
type worker struct {
	*child.Process
	id       int
	behavior behavior
}

// launchWorker starts a worker, and does not wait for it.
func (t *trial) launchWorker(b behavior) *worker {
	b.URL = cmp.Or(b.URL, t.broker.URL())
	w := &worker{behavior: b}
	t.spawn(w)
	t.workers = append(t.workers, w)
	return w
}

// startWorker returns once the new worker has connected.
func (t *trial) startWorker(b behavior) *worker {
	w := t.launchWorker(b)
	t.require("a worker to connect", func() bool { return t.ledger.has(w.id, connected) })
	return w
}

func (t *trial) spawn(w *worker) {
	t.lastWorkerID++
	w.id = t.lastWorkerID
	config := must.Get(json.Marshal(workerConfig{w.behavior, w.id, t.dir, t.channel}))
	w.Process = must.Get(child.Start(workerRole, t.logFile, string(config)))
	t.log.Info("started a worker", "worker", w.id)
}

// endWorker signals a worker, and returns how long it took to exit.
func (t *trial) endWorker(w *worker, signal syscall.Signal) time.Duration {
	t.supervise()
	t.workers = slices.DeleteFunc(t.workers, func(other *worker) bool { return other == w })
	t.cleanup(w.Kill)
	t.log.Info("ending a worker", "worker", w.id, "signal", signal)
	if signal == syscall.SIGTERM {
		t.require("a worker to connect", func() bool { return t.ledger.has(w.id, connected) })
	}
	from := time.Now()
	w.Signal(signal)
	t.require("a worker to exit", w.Exited)
	if err := w.Wait(); err != nil && signal == syscall.SIGTERM {
		t.fail("worker %d did not stop cleanly: %v", w.id, err)
	}
	return time.Since(from).Round(time.Millisecond)
}

func (t *trial) killWorkers() {
	for _, w := range t.workers {
		w.Kill()
	}
	t.workers = nil
}

// busyWorker returns the oldest of the workers that have handled events lately.
// On some brokers that is the one which keeps the group's order.
func (t *trial) busyWorker() *worker {
	const lately = 200
	busy := map[int]bool{}
	seen := 0
	for _, e := range slices.Backward(t.ledger.all()) {
		if e.Action != handled {
			continue
		}
		busy[e.Worker] = true
		seen++
		if seen == lately {
			break
		}
	}
	oldest := slices.IndexFunc(t.workers, func(w *worker) bool { return busy[w.id] })
	return t.workers[max(oldest, 0)]
}

// supervise replaces the workers that have ended by themselves. One may be killed by
// an event, or fail to start while the broker is down. Any other end is a fault.
func (t *trial) supervise() {
	for _, w := range t.workers {
		if !w.Exited() {
			continue
		}
		switch err := w.Wait(); {
		case child.Killed(err):
			t.crashes++
			t.progressedAt = time.Now()
		case t.ledger.has(w.id, started):
			t.fail("worker %d ended by itself: %v", w.id, err)
		default:
			t.failedStarts++
			time.Sleep(500 * time.Millisecond)
		}
		if t.crashes > maxCrashes {
			panic(fmt.Errorf("workers have been killed %d times", t.crashes))
		}
		t.spawn(w)
	}
}
