package bus

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// maxTrials is how often an event may be running alone when the process dies.
	// Once could be chance.
	maxTrials = 3
	// minTries is how many attempts a held event gets in this process whatever
	// its count, since the count includes deliveries that no handler saw.
	minTries = 3
)

// run makes one attempt at a job, and reports whether the job is over.
func (c *consumer) run(j *job) bool {
	if e := j.unfinished; e != nil {
		return c.conclude(j, e, errExited)
	}
	lease := j.delivery.Lease()
	if lease.Err() != nil {
		return true
	}
	if j.burial != nil {
		return c.store(j)
	}
	ctx := &handlerContext{Context: lease, values: c.values}
	e, in := &ctx.event, j.delivery.Message()
	if j.nonce == 0 && in.Position == (provider.Position{}) {
		j.nonce = cmp.Or(in.Nonce, rand.Uint64())
	}
	e.job, e.nonce, e.Attempt = j, j.nonce, max(in.Deliveries, 1)+j.tries
	var trials int
	if j.alone {
		c.bus.trial.Lock()
		defer c.bus.trial.Unlock()
		if trials = c.countTrial(ctx, j); trials > maxTrials {
			_ = c.bus.unwrap(c.channel, &in.Message, e) // for the letter's id and type, if it has them
			e.Attempt--
			return c.settle(j, e, reject(provider.ReasonCrashed, "the process died %d times while it handled this event alone", maxTrials))
		}
	}
	j.tries, j.unfinished = j.tries+1, e
	err := guard(func() error { return c.open(in, e) })
	if e.sealed() {
		c.series(e).Add(metrics.Decryptions, 1)
	}
	if err == nil && c.seen != nil {
		if j.fingerprint = c.seen.hash(e); !in.Replay && c.seen.has(j.fingerprint) {
			err = errSkip
		}
	}
	if err == nil {
		err = c.attempt(ctx, e)
	}
	if trials > 0 && err != nil {
		c.acquit(ctx, j, e)
	}
	return c.conclude(j, e, err)
}

var errExited = Disclose(errors.New("the handler called runtime.Goexit"))

// conclude takes what an attempt returned, and reports whether the job is over.
func (c *consumer) conclude(j *job, e *RawEvent, err error) bool {
	j.unfinished = nil
	if t := j.takeover; t != nil {
		t.returned(err)
		return false
	}
	return c.settle(j, e, err)
}

// countTrial records that a suspect is about to run. It returns the number of its
// trials with no verdict, this one included, or zero if none was recorded.
func (c *consumer) countTrial(ctx context.Context, j *job) int {
	suspect, ok := j.delivery.(provider.CrashCounter)
	if !ok {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, c.bus.publishTimeout)
	defer cancel()
	trials, err := suspect.RaiseCrashCount(ctx)
	if err != nil {
		return 0
	}
	return trials
}

// acquit clears a suspect that merely failed. While it waits for its retry another
// may kill the process, and that death must not count against this one.
func (c *consumer) acquit(ctx context.Context, j *job, e *RawEvent) {
	ctx, cancel := context.WithTimeout(ctx, c.bus.publishTimeout)
	defer cancel()
	if err := j.delivery.(provider.CrashCounter).LowerCrashCount(ctx); err != nil {
		c.log(e).Debug("a trial that the process outlived stays counted", "error", err)
	}
}

// attempt runs the handlers, counted and traced.
func (c *consumer) attempt(ctx context.Context, e *RawEvent) (err error) {
	var traced func(error)
	if t := c.bus.tracer; t != nil {
		span := c.bus.span(c.channel, e.Address)
		span.Group, span.Attempt = c.sub.Group, e.Attempt
		ctx, traced = t.Handling(ctx, span, &e.Envelope)
	}
	series, started := c.series(e), time.Since(epoch)
	series.Add(metrics.InFlight, 1)
	defer func() {
		series.Add(metrics.InFlight, -1)
		skipped := errors.Is(err, errSkip)
		if !skipped {
			series.HandlerLatency.Observe(time.Since(epoch) - started)
		}
		if traced != nil && skipped {
			traced(nil)
		} else if traced != nil {
			traced(e.recordable(err))
		}
	}()
	err = errExited // unless the handlers return
	return guard(func() error { return c.handle(ctx, e) })
}

// epoch lets a duration be read from the monotonic clock alone, which is half the cost of time.Now.
var epoch = time.Now()

// recordable returns err as logs, traces and dead letters may have it.
func (e *RawEvent) recordable(err error) error {
	if r, ok := err.(*rejection); ok && !isInvalid(r) { //nolint:errorlint // Only the pipeline's own words are known to be safe.
		return err
	}
	if e.sealed() {
		return withhold(err)
	}
	return err
}

// settle acts on the result of an attempt, and reports whether the job is over.
func (c *consumer) settle(j *job, e *RawEvent, err error) bool {
	series := c.series(e)
	switch {
	case err == nil:
		series.Add(metrics.Handled, 1)
		if c.seen != nil {
			c.seen.add(j.fingerprint)
		}
	case errors.Is(err, errSkip):
		series.Add(metrics.Skipped, 1)
	default:
		return j.delivery.Lease().Err() != nil || c.fail(j, e, err)
	}
	if j.delivery.Lease().Err() == nil {
		j.delivery.Ack()
	}
	return true
}

// fail retries a job or gives it up, and reports whether it is over.
func (c *consumer) fail(j *job, e *RawEvent, err error) bool {
	if j.firstFailed.IsZero() {
		j.firstFailed = time.Now()
	}
	if isInvalid(err) {
		c.series(e).Add(metrics.ValidationErrors, 1)
	}
	if p, ok := errors.AsType[*panicError](err); ok {
		c.log(e).Error("a handler panicked", "error", e.recordable(err), "stack", p.trace(e.sealed()))
	}
	deferrer, deferred := j.delivery.(provider.Deferrer)
	// A suspect's count is of crashes and not of attempts, so it is held for attempts of its own.
	deferred = deferred && !c.sub.Ordered && !j.alone
	if reason := c.verdict(j, e, err, deferred); reason != "" {
		j.burial = &burial{letter: c.newLetter(j, e, reason, err), event: *e}
		j.burial.event.job = nil
		return c.store(j)
	}
	failures := j.tries
	if deferred {
		failures = e.Attempt
	}
	delay := c.plans[0].wait(failures)
	if d, ok := errors.AsType[*delayedError](err); ok {
		delay = max(delay, d.delay)
	}
	c.series(e).Add(metrics.Retried, 1)
	c.log(e).Warn("an event failed and will be retried", "error", e.recordable(err), "wait", delay)
	if deferred {
		deferrer.Defer(delay)
		return true
	}
	c.park(j, delay)
	return false
}

// verdict returns why a failed job is a dead letter, or "" if it is to be retried.
func (c *consumer) verdict(j *job, e *RawEvent, err error, deferred bool) provider.Reason {
	if r, ok := err.(*rejection); ok { //nolint:errorlint // One that a handler wrapped is about another message.
		return r.reason
	}
	limit := c.plans[0].maxDeliver()
	switch {
	case IsPermanent(err):
		return provider.ReasonPermanent
	case e.Attempt < limit || !deferred && j.tries < min(limit, minTries):
		return ""
	case errors.Is(err, ErrUnknownKey):
		return provider.ReasonUndecryptable
	}
	return provider.ReasonExhausted
}

// park resumes a job after delay, or as soon as its lease ends, so that it does
// not hold up its key for nothing.
func (c *consumer) park(j *job, delay time.Duration) {
	ctx, wake := context.WithCancel(j.delivery.Lease())
	stop := c.bus.clock.AfterFunc(delay, wake)
	context.AfterFunc(ctx, func() {
		stop()
		c.jobs.resume(j)
	})
}
