package core

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/dedup"
	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// attempt is one try at an event. It is also the handler's context, which ends with
// the delivery's lease and has the subscriber's values, so that it costs no timer.
type attempt struct {
	context.Context
	consumer    *consumer
	delivery    provider.Delivery
	event       RawEvent
	fingerprint dedup.Fingerprint
	takeover    *takeover
	// member is nil outside a batch.
	member *batchMember
	// remote says that another instance makes the call, and counts it.
	remote bool
	// repeated says that the inbox had the event already.
	repeated bool
}

func (a *attempt) Value(key any) any {
	if key == (receivedKey{}) {
		return &a.event
	}
	if v := a.consumer.values.Value(key); v != nil {
		return v
	}
	return a.Context.Value(key)
}

// Key implements [engine.Handler].
func (c *consumer) Key(in *provider.Incoming) (string, bool) {
	key := c.bus.sentKey(&in.Message)
	return key, key != ""
}

// FindKey implements [engine.Handler].
func (c *consumer) FindKey(ctx context.Context, in *provider.Incoming) (string, error) {
	var e RawEvent
	err := failure.Guard(func() error { return c.open(ctx, in, &e) })
	if e.EntityID == "" && (errors.Is(err, failure.ErrUnknownKey) || errors.Is(err, failure.ErrRegistryUnavailable)) {
		return "", err
	}
	return e.EntityID, nil
}

// Identify implements [engine.Handler].
func (c *consumer) Identify(j *engine.Job) engine.Event {
	a := c.newAttempt(j)
	_ = failure.Guard(func() error { return c.open(a, j.Delivery.Message(), &a.event) }) // a letter has as much as could be read
	return a
}

// Attempt implements [engine.Handler].
func (c *consumer) Attempt(jobs []*engine.Job) {
	if c.plans[0].batch != nil {
		c.attemptBatch(jobs)
		return
	}
	c.newAttempt(jobs[0]).run(&jobs[0].Result)
}

func (c *consumer) newAttempt(j *engine.Job) *attempt {
	a := &attempt{Context: j.Delivery.Lease(), consumer: c, delivery: j.Delivery}
	a.event.attempt = a
	a.event.nonce = j.Nonce()
	a.event.Attempt = j.Attempt()
	j.Result = engine.Result{Event: a, Err: failure.ErrExited}
	return a
}

func (a *attempt) run(result *engine.Result) {
	err := failure.Guard(a.openAndHandle)
	result.Skipped = isSkip(err) || err == nil && a.repeated
	if result.Skipped {
		err = nil
		result.Untaken = a.isUntaken()
	}
	result.Err = err
	if t := a.takeover; t != nil {
		result.Later = func(done func(error)) { t.returned(a.Context, err, done) }
	}
	a.noteFailure(err)
}

// isUntaken tells a skipped event that has no handler here from a repeat, and from one that the subscriber chose to skip.
func (a *attempt) isUntaken() bool {
	return a.event.target == nil && (a.event.Message != nil || !a.consumer.skipUnknown)
}

// epoch lets a duration be read from the monotonic clock alone, which is half the cost of time.Now.
var epoch = time.Now()

// idScope returns the source within which the event's id is unique.
func (a *attempt) idScope() string {
	if a.delivery.Message().UniqueID {
		return ""
	}
	return a.event.Source
}

func (a *attempt) openAndHandle() error {
	c := a.consumer
	e := &a.event
	in := a.delivery.Message()
	err := c.open(a, in, e)
	series := c.series(e)
	if e.sealed() {
		series.Add(metrics.Decryptions, 1)
	}
	if err != nil {
		return err
	}
	// A request that is repeated must be answered again.
	if c.seen != nil && !e.target.handlers[0].answers {
		a.fingerprint = c.seen.Fingerprint(e.ID, a.idScope(), e.Address)
		if !in.Replay && (c.seen.Has(a.fingerprint) || a.member.isRepeat(a.fingerprint)) {
			return errSkip
		}
	}

	started := time.Since(epoch)
	series.Add(metrics.InFlight, 1)
	defer func() {
		series.Add(metrics.InFlight, -1)
		if !isSkip(err) {
			series.HandlerLatency.Observe(time.Since(epoch) - started)
		}
	}()
	err = c.handle(a, e)
	return err
}

func (a *attempt) noteFailure(err error) {
	if err == nil || a.Err() != nil {
		return
	}
	if failure.IsInvalid(err) {
		a.series().Add(metrics.ValidationErrors, 1)
	}
	if p, ok := errors.AsType[*failure.Panic](err); ok {
		a.log().Error("a handler panicked", "error", a.Redact(err), "stack", p.Stack(a.event.sealed()))
	}
}

func (a *attempt) series() *metrics.Series { return a.consumer.series(&a.event) }

func (a *attempt) log() *slog.Logger {
	return a.consumer.health.log.With("type", a.event.Type, "event", a.event.ID, "attempt", a.event.Attempt)
}

// Acked implements [engine.Event].
func (a *attempt) Acked(skipped bool) {
	if seen := a.consumer.seen; seen != nil && !skipped {
		seen.Add(a.fingerprint)
	}
	switch {
	case a.remote:
	case skipped:
		a.series().Add(metrics.Skipped, 1)
	default:
		a.series().Add(metrics.Handled, 1)
	}
}

// Postponed implements [engine.Event].
func (a *attempt) Postponed() { a.series().Add(metrics.Postponed, 1) }

// Retried implements [engine.Event].
func (a *attempt) Retried(err error, wait time.Duration) {
	a.series().Add(metrics.Retried, 1)
	a.log().Warn("an event failed and will be retried", "error", a.Redact(err), "wait", wait)
}

// Refused implements [engine.Event].
func (a *attempt) Refused(err error) { a.log().Warn("an event was refused", "error", a.Redact(err)) }

// Redact implements [engine.Event].
func (a *attempt) Redact(err error) error { return a.event.Redact(err) }
