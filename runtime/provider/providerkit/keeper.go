package providerkit

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Session is something that lives as long as one connection.
type Session interface {
	Context() context.Context
}

// Keeper replaces a session each time that it ends, for ever.
type Keeper[S Session] struct {
	ctx  context.Context
	stop context.CancelFunc
	done chan struct{}

	mu       sync.Mutex
	current  S
	failure  error
	replaced chan struct{}
}

// Keep opens the first session within ctx, and later ones in the background.
func Keep[S Session](ctx context.Context, log *slog.Logger, open func(context.Context) (S, error)) (*Keeper[S], error) {
	first, err := open(ctx)
	if err != nil {
		return nil, err
	}
	k := &Keeper[S]{current: first, done: make(chan struct{}), replaced: make(chan struct{})}
	k.ctx, k.stop = context.WithCancel(context.Background())
	go k.run(log, open)
	return k, nil
}

func (k *Keeper[S]) run(log *slog.Logger, open func(context.Context) (S, error)) {
	defer close(k.done)
	var pause Backoff
	for life, since := k.current.Context(), time.Now(); ; {
		select {
		case <-life.Done():
		case <-k.ctx.Done():
			return
		}
		if time.Since(since) > longestPause {
			pause = Backoff{}
		}
		for err := context.Cause(life); err != nil; {
			k.mu.Lock()
			k.failure = err
			k.mu.Unlock()
			if !pause.Wait(k.ctx) {
				return
			}
			log.Warn("reconnecting", "cause", err)
			var next S
			if next, err = open(k.ctx); err == nil {
				k.mu.Lock()
				close(k.replaced)
				k.current, k.failure, k.replaced = next, nil, make(chan struct{})
				k.mu.Unlock()
				life, since = next.Context(), time.Now()
			}
		}
	}
}

// Current returns the latest session, which may have ended.
func (k *Keeper[S]) Current() S {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current
}

// Get waits for a live session.
func (k *Keeper[S]) Get(ctx context.Context) (S, error) {
	for {
		k.mu.Lock()
		s, replaced := k.current, k.replaced
		k.mu.Unlock()
		if k.ctx.Err() != nil {
			return s, provider.ErrClosed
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

// Stop ends the replacing, and returns the last session for the caller to close.
func (k *Keeper[S]) Stop() S {
	k.stop()
	<-k.done
	return k.Current()
}

const (
	shortestPause = 20 * time.Millisecond
	longestPause  = 2 * time.Second
)

// Backoff is a pause that grows each time that it is taken.
type Backoff struct{ last time.Duration }

// Wait pauses, and reports whether ctx is still live.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, shortestPause), longestPause)
	return Sleep(ctx, b.last/2+rand.N(b.last/2))
}

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Await runs f, a call that takes no context, and stops waiting when ctx ends.
func Await(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
