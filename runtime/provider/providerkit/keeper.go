package providerkit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// connectionPart is the name under which a [Keeper] reports to a monitor.
const connectionPart = "connection"

// Session is something that lives as long as one connection.
type Session interface {
	// Context ends with the session, and its cause says why.
	Context() context.Context
}

// Keeper opens a new session each time that the current one ends.
type Keeper[S Session] struct {
	open    func(context.Context) (S, error)
	log     *slog.Logger
	monitor provider.Monitor
	ctx     context.Context
	stop    context.CancelCauseFunc
	done    chan struct{}

	mu      sync.Mutex
	current S
	// failure says why there is no live session.
	failure error
	// replaced is closed when current next changes.
	replaced chan struct{}
}

// Keep opens the first session within ctx, and later ones in the background.
func Keep[S Session](ctx context.Context, log *slog.Logger, open func(context.Context) (S, error)) (*Keeper[S], error) {
	return KeepMonitored(ctx, log, nil, open)
}

// KeepMonitored is [Keep] for a consumer. It tells monitor that the part "connection"
// is failing while there is no session, and that the consumer has failed after a [Permanent] error.
func KeepMonitored[S Session](ctx context.Context, log *slog.Logger, monitor provider.Monitor, open func(context.Context) (S, error)) (*Keeper[S], error) {
	first, err := open(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keeper[S]{open: open, log: log, monitor: monitor, current: first, done: make(chan struct{}), replaced: make(chan struct{})}
	k.ctx, k.stop = context.WithCancelCause(context.Background())
	go k.run()
	return k, nil
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that reconnecting cannot fix. A [Keeper] gives up
// when opening a session fails with one, or when a session ends with one.
func Permanent(err error) error { return permanentError{err} }

func (k *Keeper[S]) run() {
	defer close(k.done)
	var backoff Backoff
	for {
		life := k.Current().Context()
		opened := time.Now()
		select {
		case <-life.Done():
		case <-k.ctx.Done():
			return
		}
		// Sessions that end at once must not make a tight loop, so only a lasting one resets the backoff.
		if time.Since(opened) > longestPause {
			backoff = Backoff{}
		}
		if !k.reconnect(context.Cause(life), &backoff) {
			return
		}
	}
}

// reconnect opens the next session. It reports false if the keeper has stopped instead.
func (k *Keeper[S]) reconnect(cause error, backoff *Backoff) bool {
	for k.ctx.Err() == nil {
		if errors.As(cause, new(permanentError)) {
			k.stop(cause)
			k.monitor.Failed(cause)
			return false
		}
		k.setFailure(cause)
		if !backoff.Wait(k.ctx) {
			return false
		}
		k.log.Warn("reconnecting", "cause", cause)
		next, err := k.open(k.ctx)
		if err == nil {
			k.replace(next)
			return true
		}
		cause = err
	}
	return false
}

func (k *Keeper[S]) setFailure(err error) {
	k.mu.Lock()
	k.failure = err
	k.mu.Unlock()
	k.monitor.Failing(connectionPart, err)
}

func (k *Keeper[S]) replace(next S) {
	k.mu.Lock()
	k.current = next
	k.failure = nil
	close(k.replaced)
	k.replaced = make(chan struct{})
	k.mu.Unlock()
	k.monitor.Working(connectionPart)
}

// Current returns the latest session, which may have ended.
func (k *Keeper[S]) Current() S {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current
}

// Get waits for a live session. After Stop it returns [provider.ErrClosed].
func (k *Keeper[S]) Get(ctx context.Context) (S, error) {
	for {
		k.mu.Lock()
		s := k.current
		replaced := k.replaced
		k.mu.Unlock()
		if k.ctx.Err() != nil {
			return s, context.Cause(k.ctx)
		}
		if s.Context().Err() == nil {
			return s, ctx.Err()
		}
		select {
		case <-replaced:
		case <-k.ctx.Done():
		case <-ctx.Done():
			k.mu.Lock()
			defer k.mu.Unlock()
			return s, fmt.Errorf("%w while not connected (%s)", ctx.Err(), fmt.Sprint(k.failure))
		}
	}
}

// Stop ends the reconnecting, and returns the last session for the caller to close.
func (k *Keeper[S]) Stop() S {
	k.stop(provider.ErrClosed)
	<-k.done
	return k.Current()
}
