package engine

import (
	"sync"
	"time"
)

// workers are the goroutines that run jobs. They start as they are needed.
type workers struct {
	wakeup sync.Cond
	// count is how many there are, and sleeping how many of them wait on wakeup.
	count, sleeping int
	// waking says that one has been told to look, so that a burst of jobs does not pay for a wake-up each.
	waking bool
	// running counts the jobs that are with a worker, and detached those that a handler has taken over.
	running, detached int
	// lent counts those that are with other instances.
	lent int
	// starts counts the calls so far, and loans those of them that were lent.
	starts, loans uint64
	// heldBackUntil is set by [Engine.HoldBack].
	heldBackUntil time.Time

	// alarm wakes a worker at alarmAt, which is zero while it is not set.
	alarm   *time.Timer
	alarmAt time.Time
	// idle is closed once nothing runs or is about to. It is nil unless someone waits for that.
	idle chan struct{}
}

// wakeWorker has a worker look for a job.
func (e *Engine) wakeWorker() {
	if e.waking || e.halted || e.ready.Len()+e.crashes.suspects.Len() == 0 {
		return
	}
	switch {
	case e.sleeping > 0:
		e.waking = true
		e.wakeup.Signal()
	case e.count < e.Concurrency:
		e.waking = true
		e.count++
		go e.startWorker()
	default:
		e.notifyChange()
	}
}

// wakeAt has a worker look for a job at t, or sooner.
func (e *Engine) wakeAt(t time.Time) {
	if !e.alarmAt.IsZero() && !t.Before(e.alarmAt) {
		return
	}
	e.alarmAt = t
	if e.alarm != nil {
		e.alarm.Reset(time.Until(t))
		return
	}
	e.alarm = time.AfterFunc(time.Until(t), func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.alarmAt = time.Time{}
		e.wakeWorker()
	})
}

func (e *Engine) startWorker() {
	e.mu.Lock()
	e.waking = false
	e.mu.Unlock()
	e.work(nil)
}

// work runs jobs until the engine halts. ended holds jobs whose attempt has just ended, if there are any.
func (e *Engine) work(ended []*Job) {
	batch := ended
	defer func() {
		if len(batch) > 0 { // a handler has ended this goroutine, as t.Fatal does
			go func() {
				e.settle(batch)
				e.work(batch)
			}()
		}
	}()
	for batch = e.nextBatch(batch); len(batch) > 0; batch = e.nextBatch(batch) {
		e.run(batch)
	}
}

// nextBatch takes back the jobs that a worker last ran, and waits for more. It
// returns none once the engine has halted.
func (e *Engine) nextBatch(last []*Job) []*Job {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.takeBack(last)
	clear(last)
	for !e.halted {
		if batch := e.take(last[:0]); len(batch) > 0 {
			e.wakeWorker()
			return batch
		}
		e.notifyIfIdle()
		e.sleeping++
		e.wakeup.Wait()
		e.sleeping--
		e.waking = false
	}
	e.count--
	e.notifyIfIdle()
	return nil
}

// take appends the jobs that may start now.
func (e *Engine) take(batch []*Job) []*Job {
	if e.paused || e.isHeldBack() {
		return batch
	}
	if e.stopping && e.Durable {
		return e.takeVolatile(batch)
	}
	if suspect, holdOthers := e.takeSuspect(); suspect != nil {
		return e.start(batch, suspect)
	} else if holdOthers {
		return batch
	}
	if e.ready.Len() == 0 || !e.paceAllows() {
		return batch
	}
	switch {
	case e.outage.paused:
		if probe := e.takeProbe(); probe != nil {
			batch = e.startReady(batch, probe)
		}
	case e.BatchSize > 1:
		batch = e.takeBatch(batch)
	default:
		batch = e.startReady(batch, e.ready.Front())
	}
	e.paceSpend(len(batch))
	return batch
}

func (e *Engine) startReady(batch []*Job, j *Job) []*Job {
	e.ready.Remove(j)
	e.decideWatch(j)
	return e.start(batch, j)
}

func (e *Engine) start(batch []*Job, j *Job) []*Job {
	j.moveTo(running)
	e.running++
	e.starts++
	j.started = e.starts
	if e.starts == 1 {
		e.crashes.firstStart = time.Now()
	}
	return append(batch, j)
}
