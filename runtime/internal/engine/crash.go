package engine

import (
	"context"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// crashWatch finds an event that kills the process.
//
// A broker's count of deliveries is only a hint, since a deploy raises it for all
// that was fetched. So the engine watches some of the events that were delivered
// before: it raises a durable crash count before the call, and lowers it after.
// An event with a count is a suspect. It runs again only once the process has
// survived another event, and from the second crash on it runs alone, after a wait.
// A process that is killed from outside dies in those controls, and not in the solo run.
type crashWatch struct {
	suspects jobList
	// inCall holds the jobs whose handler runs while their count is raised. The channel
	// is nil unless a stop lowers that count, and closes once it has.
	inCall map[*Job]chan struct{}
	// redelivered counts the jobs that were delivered before, and watched those of them that were picked.
	redelivered, watched int

	// firstStart is when the first job started. firstReturn is how long it took until a handler returned.
	firstStart  time.Time
	firstReturn time.Duration
	// alone is the suspect that runs alone, since aloneSince.
	alone      *Job
	aloneSince time.Time
}

// watch is a job's part in that.
type watch struct {
	decided, on bool
	// raised says that the durable count includes the running attempt.
	raised bool
	// crashes is the number of times that a process died while the job ran.
	crashes uint8
	// cleared is the number of crashes for which the job's controls are met.
	cleared uint8
	// suspectedAt is the time from the first start until it was found to be a suspect.
	suspectedAt time.Duration
}

const (
	// watchFrom is the delivery from which an event may be watched.
	watchFrom = 3
	// The first events are all watched, and then a sample. A raised count makes earlier
	// acks durable, so after the next crash the killer is among the first.
	watchFirst = 64
	watchEvery = 32
	// From watchMoreFrom on, each delivery doubles watchFirst, in case many failing events stand before the killer.
	watchMoreFrom = 9

	crashesToRunAlone = 2
	crashesToBlame    = 4

	// idleControl is how long a suspect waits for another event, before it runs with no control.
	idleControl = 500 * time.Millisecond
	// longestHold bounds how long the other events stop for a handler that does not return.
	longestHold = 10 * time.Second
	// longestTurnWait bounds the wait for another group's solo run.
	longestTurnWait = 2 * time.Second
	countTimeout    = 10 * time.Second
	// excuseTimeout is short, since the time for the stop has nearly run out.
	excuseTimeout = 500 * time.Millisecond
)

// SoloRuns keeps the suspects of different groups from running at once, so that one
// is not blamed for the other. It never holds one up for long.
type SoloRuns struct{ turn chan struct{} }

// NewSoloRuns returns the SoloRuns for one bus.
func NewSoloRuns() *SoloRuns { return &SoloRuns{turn: make(chan struct{}, 1)} }

// enter waits for the turn, which it then keeps for as long as a killer is likely to need.
func (s *SoloRuns) enter() {
	select {
	case s.turn <- struct{}{}:
		time.AfterFunc(longestTurnWait/4, func() { <-s.turn })
	case <-time.After(longestTurnWait):
	}
}

// decideWatch picks the jobs to watch, as they are about to start.
func (e *Engine) decideWatch(j *Job) {
	c := &e.crashes
	if j.watch.on && c.firstReturn > 0 {
		j.watch.cleared = max(j.watch.cleared, 1)
	}
	if j.watch.decided {
		return
	}
	j.watch.decided = true
	in := j.Delivery.Message()
	deliveries := in.Deliveries - in.Failures
	if deliveries < watchFrom {
		return
	}
	if _, ok := j.Delivery.(provider.CrashCounter); !ok {
		return
	}
	c.redelivered++
	first := watchFirst << min(max(deliveries-watchMoreFrom+1, 0), 16)
	if c.watched < first || c.redelivered%watchEvery == 0 {
		c.watched++
		j.watch.on = true
		e.decideWatch(j)
	}
}

// beginWatch raises a job's crash count, and reports whether it may run now. If not, its next step is set.
func (e *Engine) beginWatch(j *Job) bool {
	if j.watch.cleared >= crashesToRunAlone {
		e.SoloRuns.enter()
	}
	ctx, cancel := context.WithTimeout(j.Delivery.Lease(), countTimeout)
	defer cancel()
	count, err := j.Delivery.(provider.CrashCounter).RaiseCrashCount(ctx)
	if j.leaseEnded() {
		j.step = step{kind: stepEnd}
		return false
	}
	if err != nil {
		e.Logger.Debug("could not raise an event's crash count", "error", err)
		return true
	}
	j.watch.crashes = uint8(min(count-1, crashesToBlame))
	switch {
	case j.watch.crashes == crashesToBlame:
		cause := failure.Reject(provider.ReasonCrashed, "the process died %d times while it handled this event, the last %d of them with no other running",
			crashesToBlame, crashesToBlame-crashesToRunAlone)
		e.giveUp(j, e.Handler.Identify(j), provider.ReasonCrashed, cause, crashesToBlame)
		return false
	case j.watch.crashes > j.watch.cleared:
		e.lowerCrashCount(j, countTimeout)
		j.step = step{kind: stepSuspect}
		return false
	}
	j.watch.raised = true
	e.mu.Lock()
	defer e.mu.Unlock()
	e.crashes.inCall[j] = nil
	return true
}

// endWatch follows an attempt that the process has survived. After a success the ack makes the count moot,
// but an ack can be lost. So that such losses do not add up, a suspect's count is lowered even then.
func (e *Engine) endWatch(j *Job, result error) {
	if !j.watch.raised {
		return
	}
	e.mu.Lock()
	excused := e.crashes.inCall[j]
	delete(e.crashes.inCall, j)
	e.mu.Unlock()
	if excused != nil {
		<-excused
	} else if result != nil || j.Result.Later != nil || j.watch.crashes > 0 {
		e.lowerCrashCount(j, countTimeout)
	}
	j.watch = watch{decided: true}
}

// excuseRunning lowers the counts of the jobs whose handlers outlast a stop, which would otherwise look like a crash.
func (e *Engine) excuseRunning() {
	e.mu.Lock()
	var lowering sync.WaitGroup
	for j := range e.crashes.inCall {
		excused := make(chan struct{})
		e.crashes.inCall[j] = excused
		lowering.Go(func() {
			defer close(excused)
			e.lowerCrashCount(j, excuseTimeout)
		})
	}
	e.mu.Unlock()
	lowering.Wait()
}

func (e *Engine) lowerCrashCount(j *Job, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(j.Delivery.Lease(), timeout)
	defer cancel()
	if err := j.Delivery.(provider.CrashCounter).LowerCrashCount(ctx); err != nil {
		e.Logger.Debug("could not reset an event's crash count", "error", err)
	}
}

func (e *Engine) addSuspect(j *Job) {
	j.moveTo(suspected)
	j.watch.suspectedAt = time.Since(e.crashes.firstStart)
	if j.watch.crashes < crashesToRunAlone {
		e.crashes.suspects.PushFront(j)
	} else {
		e.crashes.suspects.PushBack(j)
	}
}

// noteReturn takes a job back from its worker.
func (e *Engine) noteReturn(j *Job) {
	c := &e.crashes
	if c.alone == j {
		c.alone = nil
	}
	if c.firstReturn == 0 && (j.step.kind == stepSucceed || j.step.kind == stepWait) {
		c.firstReturn = max(time.Since(c.firstStart), 1)
	}
}

// takeSuspect returns the suspect that may run now, or says whether the other jobs must wait for one.
func (e *Engine) takeSuspect() (suspect *Job, holdOthers bool) {
	c := &e.crashes
	if c.alone != nil && e.waitsUntil(c.aloneSince.Add(longestHold)) {
		return nil, true
	}
	j := c.suspects.Front()
	if j == nil {
		return nil, false
	}
	suspectedAt := c.firstStart.Add(j.watch.suspectedAt)
	if c.firstReturn == 0 && (e.running > 0 || e.ready.Len() > 0 || e.waitsUntil(suspectedAt.Add(idleControl))) {
		return nil, false
	}
	if j.watch.crashes >= crashesToRunAlone {
		due := c.firstStart.Add(c.controlPeriod(j.watch.crashes))
		if e.waitsUntil(due) || e.running > 0 && e.waitsUntil(later(due, suspectedAt).Add(longestHold)) {
			return nil, true
		}
		c.alone = j
		c.aloneSince = time.Now()
	}
	c.suspects.Remove(j)
	j.watch.cleared = j.watch.crashes
	return j, false
}

// controlPeriod is how long the process must have lived before a solo run. It differs
// from one solo run to the next, so that kills at a steady interval cannot hit both.
func (c *crashWatch) controlPeriod(crashes uint8) time.Duration {
	period := time.Second + 2*min(c.firstReturn, longestHold)
	if crashes > crashesToRunAlone {
		return 3 * period
	}
	return period
}

// waitsUntil reports whether t is still to come, and has a worker woken then.
func (e *Engine) waitsUntil(t time.Time) bool {
	if !time.Now().Before(t) {
		return false
	}
	e.wakeAt(t)
	return true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
