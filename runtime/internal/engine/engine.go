// Package engine decides when each delivered event is handled, and what becomes of it.
//
// It keeps each key's events in order, retries failures, pauses through an
// outage, finds an event that kills the process, and sets events aside in the
// broker while they cannot be handled. It knows nothing of schemas or of any
// broker: a [Handler] reads events, and a provider delivers them.
//
// job.go has the states of an event. One mutex guards all of an engine, and
// nothing that can block is called while it is held.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Config sets up an engine.
type Config struct {
	Handler Handler
	Policy
	// Ordered keeps the events of each key in order.
	Ordered bool
	// Durable says that the broker delivers again what is not acked.
	Durable bool
	// Store keeps events that wait. It is nil where the broker has no place for them.
	Store *Store
	// SoloRuns is shared by the engines of a process. See [SoloRuns].
	SoloRuns *SoloRuns

	// Changed is signalled when there may be jobs to lend. It may be nil.
	Changed chan<- struct{}

	Clock   Clock
	Logger  *slog.Logger
	Monitor provider.Monitor
	// Series takes the counts that concern the whole subscription.
	Series *metrics.Series
}

// Policy is how a subscription wants its events handled.
type Policy struct {
	// MaxAttempts is the number of failed calls after which an event is a dead letter.
	MaxAttempts int
	// Backoff lists the waits between attempts. The last one repeats.
	Backoff     []time.Duration
	Concurrency int
	// MaxPending is the most events that the provider hands over before one is acked.
	MaxPending int
	// OutageLimit is how long an outage may last before failures count again.
	OutageLimit time.Duration
	// BlockKeys makes a key's later events wait behind its dead letter.
	BlockKeys bool
	// BatchSize and BatchWait bound a batch. With a size of 1, events are handled singly.
	BatchSize int
	BatchWait time.Duration
	// Rate is the most events to start in a second, or zero for no limit.
	Rate float64
}

// backoff returns the wait after the given number of failures.
func (p *Policy) backoff(failures int) time.Duration {
	return p.Backoff[min(max(failures, 1), len(p.Backoff))-1]
}

// Clock times retries and probes, so that a test can skip them.
type Clock interface {
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// Engine runs one subscription's events.
type Engine struct {
	Config
	// life ends when the engine has stopped.
	life context.Context
	end  context.CancelFunc

	mu sync.Mutex
	queues
	workers
	intake  intake
	outage  outage
	crashes crashWatch
	pace    pace
	lines   lines

	// paused is set by [Engine.Pause], since pausedAt.
	paused   bool
	pausedAt time.Time
	// stopping starts only the jobs that would otherwise be lost. halted starts none.
	stopping, halted bool
}

// New returns an engine that is ready for [Engine.Deliver].
func New(c Config) *Engine {
	e := &Engine{Config: c}
	e.life, e.end = context.WithCancel(context.Background())
	e.newest = map[string]*Job{}
	e.crashes.inCall = map[*Job]chan struct{}{}
	e.wakeup.L = &e.mu
	e.outage.enabled = c.Durable && c.MaxAttempts > 1
	return e
}

// Pause starts no further handler until [Engine.Resume].
func (e *Engine) Pause() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.paused {
		e.paused = true
		e.pausedAt = time.Now()
		e.Series.Add(metrics.Paused, 1)
		e.returnLoans()
	}
}

// Resume undoes [Engine.Pause].
func (e *Engine) Resume() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.resume()
	e.wakeWorker()
}

func (e *Engine) resume() {
	if e.paused {
		e.paused = false
		e.Series.Add(metrics.Paused, -1)
	}
}

// Status is what an engine is doing.
type Status struct {
	// PausedAt is zero unless [Engine.Pause] was called.
	PausedAt time.Time
	// OutageAt is zero unless there is an outage, of which Cause is the latest failure.
	OutageAt time.Time
	Cause    error
	// Waiting counts the events that wait in the broker, and BlockedKeys the keys that wait behind a dead letter.
	Waiting, BlockedKeys int
}

// Status returns what the engine is doing now.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := Status{Waiting: e.lines.waiting, BlockedKeys: e.blockedKeys()}
	if e.paused {
		s.PausedAt = e.pausedAt
	}
	if e.outage.announced {
		s.OutageAt = e.outage.since
		s.Cause = e.outage.cause
	}
	return s
}
