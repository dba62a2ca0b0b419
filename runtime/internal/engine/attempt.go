package engine

import (
	"errors"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// step is what follows an attempt. A worker decides it without the lock, since
// that may take a call to the broker, and applies it when it next has the lock.
type step struct {
	kind stepKind
	// delay is that of stepWait.
	delay time.Duration
	// blocker is set after a dead letter behind which the key's later events wait.
	blocker *provider.DeadLetter
}

type stepKind uint8

const (
	// stepEnd finishes a job that no handler has succeeded with: it was skipped, given up on or given back.
	stepEnd stepKind = iota
	stepSucceed
	stepWait
	// stepRequeue undoes the start of a job that was in a batch behind a failed one of its key.
	stepRequeue
	stepDetach
	stepSuspect
)

const (
	// longWait is the shortest wait that is left to the broker while a failure may yet turn out to be an outage.
	longWait = 30 * time.Second
	// shortestStoreWait is the least pause before a dead letter is tried again.
	shortestStoreWait = 100 * time.Millisecond
)

// run makes one attempt at each job, and decides its next step.
func (e *Engine) run(batch []*Job) {
	j := batch[0]
	switch {
	case e.anyLeaseEnded(batch):
		e.undo(batch)
	case j.history != nil && j.history.letter != nil:
		j.Result = Result{} // so that settle knows, if a dead-letter handler ends the goroutine
		e.storeLetter(j)
	case !j.watch.on || e.beginWatch(j):
		e.Handler.Attempt(batch)
		e.settle(batch)
	}
}

func (e *Engine) anyLeaseEnded(batch []*Job) bool {
	for _, j := range batch {
		if j.leaseEnded() {
			return true
		}
	}
	return false
}

// undo drops the jobs of a batch whose lease has ended, and returns the others to their queues.
func (e *Engine) undo(batch []*Job) {
	for i, j := range batch {
		switch {
		case i > 0 && batch[i-1].follows(j) && batch[i-1].step.kind != stepEnd:
			j.step = step{kind: stepRequeue}
		case j.leaseEnded():
			j.giveBack(provider.Refusal{})
		default:
			j.step = step{kind: stepWait}
		}
	}
}

// follows reports whether next, the job after j in a batch, is behind j in one key's queue.
func (j *Job) follows(next *Job) bool { return j.key != "" && j.key == next.key }

// settle acts on the results of a batch. Once one job of a key has failed, the
// results of those behind it do not count.
func (e *Engine) settle(batch []*Job) {
	keyFailed := false
	for i, j := range batch {
		keyFailed = keyFailed && batch[i-1].follows(j)
		switch {
		case keyFailed:
			j.step = step{kind: stepRequeue}
		case j.history != nil && j.history.letter != nil:
			e.retryLetter(j) // the dead-letter handler ended the goroutine
		case j.Result.Later != nil:
			e.endWatch(j, nil)
			j.step = step{kind: stepDetach}
		default:
			e.endWatch(j, j.Result.Err)
			e.settleJob(j)
			keyFailed = j.Result.Err != nil
		}
	}
}

func (e *Engine) settleJob(j *Job) {
	r := &j.Result
	if loan, ok := j.Delivery.(Loan); ok {
		e.settleLoan(j, loan)
		return
	}
	if r.Untaken && j.hasWaitingSender() {
		j.giveBack(provider.Refusal{Untaken: true})
		return
	}
	if r.Err == nil {
		r.Event.Acked(r.Skipped)
		e.ack(j)
		j.step = step{kind: stepSucceed}
		if r.Skipped {
			j.step.kind = stepEnd
		}
		return
	}
	if j.leaseEnded() {
		j.giveBack(provider.Refusal{})
		return
	}
	if j.hasWaitingSender() {
		j.giveBack(refusalOf(r))
		return
	}
	if p, ok := errors.AsType[*failure.Postponed](r.Err); ok && !failure.IsPermanent(r.Err) {
		r.Event.Postponed()
		e.retry(j, p.Delay, p.Delay >= time.Second)
		return
	}
	e.fail(j)
}

func (e *Engine) ack(j *Job) {
	if !j.leaseEnded() || j.hasWaitingSender() {
		j.Delivery.Ack()
	}
}

// fail retries a job or gives it up.
func (e *Engine) fail(j *Job) {
	r := &j.Result
	attempt := j.Attempt()
	v := e.judge(j)
	if v.reason != "" {
		e.giveUp(j, r.Event, v.reason, r.Err, attempt)
		return
	}
	if v.counted {
		r.Event.Retried(r.Err, v.delay)
	}
	e.retry(j, v.delay, v.counted && (v.faulty || v.delay >= longWait))
}

// verdict is what a failure means.
type verdict struct {
	// reason is empty unless the event is a dead letter.
	reason provider.Reason
	// counted says that the failure cost an attempt, and faulty that others succeed meanwhile.
	counted, faulty bool
	delay           time.Duration
}

func (e *Engine) judge(j *Job) verdict {
	err := j.Result.Err
	recordable := j.Result.Event.Redact(err)
	e.mu.Lock()
	defer e.mu.Unlock()
	h := j.ensureHistory()
	if h.firstFailed.IsZero() {
		h.firstFailed = time.Now()
	}
	if r := failure.RejectionOf(err); r != nil {
		return verdict{reason: r.Reason}
	}
	if failure.IsPermanent(err) {
		return verdict{reason: provider.ReasonPermanent}
	}
	if e.explainedByOutage(j, recordable) {
		return verdict{delay: failure.LeastDelay(err)}
	}
	h.failures++
	switch {
	case h.failures < e.MaxAttempts:
		return verdict{counted: true, faulty: h.faulty, delay: max(e.backoff(h.failures), failure.LeastDelay(err))}
	case errors.Is(err, failure.ErrUnknownKey):
		return verdict{reason: provider.ReasonUndecryptable}
	}
	return verdict{reason: provider.ReasonExhausted}
}

// retry has the job run again after delay. If byBroker is set and the event has
// no place in an order, the broker keeps it meanwhile, where it can.
func (e *Engine) retry(j *Job, delay time.Duration, byBroker bool) {
	retrier, ok := j.Delivery.(provider.Retrier)
	if !ok || !byBroker || e.Ordered {
		j.step = step{kind: stepWait, delay: delay}
		return
	}
	e.mu.Lock()
	failures := j.failures()
	if j.history != nil {
		e.outage.leftWithBroker(j.history)
	}
	e.mu.Unlock()
	retrier.Retry(delay, failures)
	j.step = step{kind: stepEnd}
}

func (e *Engine) giveUp(j *Job, event Event, reason provider.Reason, err error, attempts int) {
	e.mu.Lock()
	h := j.ensureHistory()
	firstFailed := h.firstFailed
	e.outage.dismiss(h)
	e.mu.Unlock()
	h.letter = event.NewLetter(reason, err, attempts, firstFailed)
	e.storeLetter(j)
}

// storeLetter stores a job's dead letter, and only then acks the original.
func (e *Engine) storeLetter(j *Job) {
	blocker, err := j.history.letter.Store(e.reservePlace(j))
	if err != nil {
		e.retryLetter(j)
		return
	}
	e.ack(j)
	j.step = step{kind: stepEnd, blocker: blocker}
}

func (e *Engine) retryLetter(j *Job) {
	j.history.storeFailures++
	j.step = step{kind: stepWait, delay: max(e.backoff(j.history.storeFailures), shortestStoreWait)}
}

// takeBack applies the steps of the jobs that a worker has run.
func (e *Engine) takeBack(batch []*Job) {
	e.running -= len(batch)
	// Those that go back to their queue must be there before the job in front of them ends.
	for _, j := range batch {
		if j.step.kind == stepRequeue {
			j.moveTo(queued)
		}
	}
	for _, j := range batch {
		e.apply(j)
	}
}

func (e *Engine) apply(j *Job) {
	next := j.step
	later := j.Result.Later
	if next.kind != stepDetach {
		j.Result = Result{}
	}
	e.noteReturn(j)
	switch next.kind {
	case stepSucceed:
		e.noteSuccess(j)
		e.finish(j)
	case stepEnd:
		e.releasePlace(j, next.blocker)
		e.finish(j)
	case stepWait:
		if next.delay > 0 || !e.outage.paused && j.history != nil && j.history.failures > 0 {
			e.wait(j, next.delay)
		} else {
			e.makeReady(j)
		}
		e.noteStall(j)
	case stepDetach:
		j.moveTo(detached)
		e.detached++
		go later(func(err error) { e.reattach(j, err) })
	case stepSuspect:
		e.addSuspect(j)
	case stepRequeue:
	}
}

// reattach settles a job whose handler had taken over.
func (e *Engine) reattach(j *Job, err error) {
	j.Result.Later = nil
	j.Result.Err = err
	e.settleJob(j)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.detached--
	e.apply(j)
	e.notifyIfIdle()
}
