package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// The parts of a consumer, as its monitor hears of them.
const (
	partConnection   = "connection"
	partSubscription = "subscription"
	partConsumer     = "consumer"
	partReplays      = "replays"
	partLease        = "lease"
)

const (
	// failurePause is the wait before another try of what failed for a lasting reason.
	failurePause = time.Second
	// missingGrace is how long a resource that may not be created can be missing before
	// the consumer ends. It lets a deployment replace one, and a cluster settle.
	missingGrace = 10 * time.Second
)

// fatalError is a failure that no retry can help.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// partHealth reports the state of one part of a consumer. One goroutine uses it at a time.
type partHealth struct {
	consumer *consumer
	part     string
	failing  bool
	// missingSince is when the part's stream or consumer was first found missing.
	missingSince time.Time
}

func (h *partHealth) working() {
	if h.failing {
		h.failing = false
		h.missingSince = time.Time{}
		h.consumer.monitor.Working(h.part)
	}
}

// report tells the monitor of err, and ends the consumer if no retry can help.
func (h *partHealth) report(err error) {
	c := h.consumer
	if errors.Is(err, errAgain) || errors.Is(err, context.Canceled) || c.p.status() != nats.CONNECTED || errors.Is(err, nats.ErrDisconnected) {
		return // no failure, or one of the connection, which has a report of its own
	}
	_, fatal := errors.AsType[fatalError](err)
	if missing(err) && c.p.noCreate {
		err = fmt.Errorf("%w, and %w", err, provider.ErrNoCreate)
		if h.missingSince.IsZero() {
			h.missingSince = time.Now()
		}
		fatal = time.Since(h.missingSince) > missingGrace
	}
	if fatal {
		c.fail(err)
		return
	}
	h.failing = true
	c.monitor.Failing(h.part, fmt.Errorf("nats: %w", err))
}

// backOff reports err and waits before the next try, unless ctx has ended.
func (h *partHealth) backOff(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	h.report(err)
	wait := failurePause
	if temporary(err) {
		wait = retryPause
	}
	h.consumer.p.pause(ctx, wait)
}

// fail ends the fetching for good.
func (c *consumer) fail(err error) {
	c.failOnce.Do(func() {
		c.Stop()
		c.monitor.Failed(fmt.Errorf("nats: %w", err))
	})
}

// watchConnection reports the state of the connection until Stop.
func (c *consumer) watchConnection() {
	down := false
	for c.fetching.Err() == nil {
		link := c.p.link()
		var refresh <-chan time.Time
		switch status := nats.Status(c.p.lastStatus.Load()); {
		case status == nats.CLOSED:
			c.fail(errors.Join(nats.ErrConnectionClosed, c.p.nc.LastError()))
		case status != nats.CONNECTED:
			down = true
			c.monitor.Failing(partConnection, c.p.disconnected())
			refresh = time.After(failurePause) // the cause can change
		case down:
			down = false
			c.monitor.Working(partConnection)
		}
		select {
		case <-link.Done():
		case <-refresh:
		case <-c.fetching.Done():
		}
	}
}
