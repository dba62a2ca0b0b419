package engine

import (
	"context"
	"time"
)

// Drain starts no further handler, and waits for those that run. Only the events
// that the broker would not deliver again are still started, until startUntil.
// It reports whether all had returned when ctx ended. Call it once deliveries have stopped.
func (e *Engine) Drain(ctx context.Context, startUntil time.Time) bool {
	e.mu.Lock()
	e.stopping = true
	e.resume()
	e.returnLoans()
	e.wakeWorker()
	e.mu.Unlock()

	starting, cancel := context.WithDeadline(ctx, startUntil)
	defer cancel()
	e.AwaitIdle(starting)

	e.mu.Lock()
	e.halted = true
	e.wakeup.Broadcast()
	e.mu.Unlock()
	idle := e.AwaitIdle(ctx)
	e.excuseRunning()
	e.flushLines(ctx)
	return idle
}

// Close ends what the engine still has under way. Call it once the leases have ended.
func (e *Engine) Close() {
	e.end()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.halted = true
	e.wakeup.Broadcast()
	if e.outage.paused {
		e.endPause()
	}
	for _, s := range e.lines.shards {
		e.dropShard(s)
	}
	if e.alarm != nil {
		e.alarm.Stop()
	}
}

// AwaitIdle waits until no job runs or is about to, and reports whether that came before ctx ended.
func (e *Engine) AwaitIdle(ctx context.Context) bool {
	idle := make(chan struct{})
	e.mu.Lock()
	e.idle = idle
	e.notifyIfIdle()
	e.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	select {
	case <-idle:
		return true
	default:
		return false
	}
}

func (e *Engine) notifyIfIdle() {
	if e.idle == nil || e.running+e.detached+e.lent > 0 {
		return
	}
	switch {
	case e.halted:
	case e.Durable && e.firstVolatile() != nil:
		return
	case !e.Durable && (e.ready.Len() > 0 || e.intake.working):
		return
	}
	close(e.idle)
	e.idle = nil
}

// takeVolatile starts a ready job that the broker would not deliver again, if there is one.
func (e *Engine) takeVolatile(batch []*Job) []*Job {
	if j := e.firstVolatile(); j != nil {
		return e.startReady(batch, j)
	}
	return batch
}

func (e *Engine) firstVolatile() *Job {
	for j := e.ready.Front(); j != nil; j = j.Next() {
		if j.Delivery.Message().Volatile {
			return j
		}
	}
	return nil
}
