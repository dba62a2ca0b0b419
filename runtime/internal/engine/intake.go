package engine

import (
	"errors"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// intake holds the jobs whose key must be looked for, and all that came after
// them: until a key is known, any later event may be of the same one.
type intake struct {
	jobs    []*Job
	working bool
	// gaveUp says that the last search for a key failed for good. It belongs to findKeys.
	gaveUp bool
}

const partKeys = "finding an event's key"

// Deliver accepts a delivery. It does not block.
func (e *Engine) Deliver(d provider.Delivery) {
	in := d.Message()
	if token, ok := waitlist.ReadToken(in); ok {
		e.acceptToken(d, token)
		return
	}
	j := &Job{Delivery: d}
	// Deciding this now spares a worker the reading of the message under the lock.
	j.watch.decided = in.Deliveries-in.Failures < watchFrom
	known := true
	if e.Ordered {
		j.key, known = e.Handler.Key(in)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	e.hold(j)
	if in.Failures > 0 {
		j.history = &history{failures: in.Failures, faulty: true}
		e.outage.returned()
	}
	if known && !e.intake.working {
		e.admit(j)
		return
	}
	e.intake.jobs = append(e.intake.jobs, j)
	if !e.intake.working {
		e.intake.working = true
		go e.findKeys()
	}
}

// admit passes a job whose key is known to its line, or else to its queue.
func (e *Engine) admit(j *Job) {
	if !e.joinLine(j) {
		e.enqueue(j)
	}
	e.watchPressure()
	if e.outage.paused {
		e.hastenProbe()
	}
}

// findKeys works through the intake in order, and ends when it is empty.
func (e *Engine) findKeys() {
	for jobs := e.takeIntake(); len(jobs) > 0; jobs = e.takeIntake() {
		for _, j := range jobs {
			if j.key == "" {
				e.findKey(j)
			}
			e.mu.Lock()
			e.admit(j)
			e.mu.Unlock()
		}
	}
}

func (e *Engine) takeIntake() []*Job {
	e.mu.Lock()
	defer e.mu.Unlock()
	jobs := e.intake.jobs
	e.intake.jobs = nil
	e.intake.working = len(jobs) > 0
	e.notifyIfIdle()
	return jobs
}

// findKey tries until it has the job's key. It waits for a schema registry as for any outage. For a
// missing encryption key it spends the job's attempts, after which the job goes on with no key.
func (e *Engine) findKey(j *Job) {
	defer e.Monitor.Working(partKeys)
	began := time.Now()
	for tries := 1; e.life.Err() == nil && !j.leaseEnded(); tries++ {
		key, err := e.Handler.FindKey(e.life, j.Delivery.Message())
		if err == nil {
			j.key = key
			e.intake.gaveUp = false
			return
		}
		isOutage := errors.Is(err, failure.ErrRegistryUnavailable) && time.Since(began) < e.OutageLimit
		if e.intake.gaveUp || !isOutage && tries >= e.MaxAttempts {
			e.intake.gaveUp = true
			j.history = &history{failures: e.MaxAttempts - 1, faulty: true, firstFailed: began}
			return
		}
		e.Monitor.Failing(partKeys, err)
		if isOutage {
			providerkit.Sleep(e.life, min(e.backoff(tries), longestProbeWait))
		} else {
			e.sleep(e.backoff(tries))
		}
	}
}

// sleep waits by the engine's clock, or until the engine has stopped.
func (e *Engine) sleep(d time.Duration) {
	over := make(chan struct{})
	stop := e.Clock.AfterFunc(d, func() { close(over) })
	defer stop()
	select {
	case <-over:
	case <-e.life.Done():
	}
}
