package engine

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// This file is what package share needs to move work between the instances of a group.
// The instance that holds the group lends the first job of a key, and keeps the order, the
// retries and the acks. Another borrows the job, calls its handler once, and reports.

// Load is what an engine has to do.
type Load struct {
	// Holder says that it has events of its own, from the broker or in lines.
	Holder bool
	// Open says that it is neither paused nor stopping.
	Open bool
	// Busy says that jobs are ready and every worker is taken.
	Busy bool
	// Active counts the jobs that are ready, running or lent.
	Active int
	// Slots is how many jobs it runs at once, and Calls how many it has started itself.
	Slots int
	Calls uint64
}

// Load returns the engine's load.
func (e *Engine) Load() Load {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Load{
		Holder: e.isHolder(),
		Open:   !e.paused && !e.stopping && !e.halted,
		Busy:   e.isBusy() && !e.outage.paused && e.crashes.suspects.Len() == 0 && !e.ready.Front().leaseEnded(),
		Active: e.ready.Len() + e.running + e.lent,
		Slots:  e.Concurrency * e.BatchSize,
		Calls:  e.starts - e.loans,
	}
}

func (e *Engine) isHolder() bool { return e.held > 0 || e.lines.waiting > 0 }

func (e *Engine) isBusy() bool {
	return e.ready.Len() > 0 && e.sleeping == 0 && e.count == e.Concurrency
}

// notifyChange tells the sharer to look at the load.
func (e *Engine) notifyChange() {
	select {
	case e.Changed <- struct{}{}:
	default:
	}
}

// Lend returns up to n ready jobs for another instance, of at most maxBytes each. Each must come
// back through [Engine.Settle] or [Engine.Reclaim]. It keeps enough for its own workers.
func (e *Engine) Lend(n, maxBytes int) []*Job {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.paused || e.stopping || e.outage.paused || e.crashes.suspects.Len() > 0 || e.isHeldBack() {
		return nil
	}
	var jobs []*Job
	idleWorkers := e.sleeping + e.Concurrency - e.count
	n = min(n, e.ready.Len()-idleWorkers*e.BatchSize)
	next := e.ready.Front()
	for looked := 0; next != nil && len(jobs) < n && looked < 4*n; looked++ {
		j := next
		next = j.Next()
		if e.canLend(j, maxBytes) {
			e.ready.Remove(j)
			j.moveTo(lent)
			e.lent++
			e.loans++
			e.starts++
			j.started = e.starts
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// canLend keeps at home a job that has failed, or may have crashed a process.
func (e *Engine) canLend(j *Job, maxBytes int) bool {
	_, borrowed := j.Delivery.(Loan)
	return !borrowed && j.history == nil && !j.staysHome && len(j.Delivery.Message().Body) <= maxBytes && !e.runsSingly(j) && !j.leaseEnded()
}

// Settle takes back a lent job with the result of its call. It may block if that is a failure.
func (e *Engine) Settle(j *Job, r Result) {
	j.Result = r
	e.settleJob(j)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lent--
	e.apply(j)
	e.notifyIfIdle()
}

// Reclaim takes back a lent job that has no result. It is not lent again.
func (e *Engine) Reclaim(j *Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lent--
	j.staysHome = true
	j.moveTo(ready)
	e.ready.PushFront(j)
	e.wakeWorker()
	e.notifyIfIdle()
}

// Loan is a job that another instance has lent, as a delivery. Its Ack is not called.
type Loan interface {
	provider.Delivery
	// Report gives the result of the call.
	Report(r Result)
	// Return says that the job was not started.
	Return()
}

// Borrow accepts a loan.
func (e *Engine) Borrow(l Loan) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.paused || e.stopping || e.halted {
		l.Return()
		return
	}
	e.enqueue(&Job{Delivery: l, nonce: l.Message().Nonce})
}

// settleLoan leaves it to the lender what follows from a call.
func (e *Engine) settleLoan(j *Job, l Loan) {
	j.step = step{kind: stepEnd}
	if j.Result.Err == nil {
		j.Result.Event.Acked(j.Result.Skipped)
	} else if j.leaseEnded() {
		return
	}
	l.Report(j.Result)
}

// ReturnLoans gives back the loans that have not started.
func (e *Engine) ReturnLoans() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.returnLoans()
}

func (e *Engine) returnLoans() {
	for _, j := range e.ready.All() {
		if l, ok := j.Delivery.(Loan); ok {
			e.ready.Remove(j)
			e.finish(j)
			l.Return()
		}
	}
}

// HoldBack keeps the engine from starting its own deliveries before t. Until then
// the loans of the group's previous holder may still be running somewhere.
func (e *Engine) HoldBack(t time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.heldBackUntil = t
	e.wakeWorker()
}

func (e *Engine) isHeldBack() bool {
	if e.heldBackUntil.IsZero() || !e.isHolder() {
		return false
	}
	if e.waitsUntil(e.heldBackUntil) {
		return true
	}
	e.heldBackUntil = time.Time{}
	return false
}
