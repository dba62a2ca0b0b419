package providerkit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	shortestPause = 20 * time.Millisecond
	longestPause  = 2 * time.Second
)

// Backoff is a pause that doubles each time that it is taken, up to two seconds.
type Backoff struct{ last time.Duration }

// Wait pauses, and reports whether ctx is still live.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, shortestPause), longestPause)
	return Sleep(ctx, b.last/2+rand.N(b.last/2))
}

// Retry calls try, with backoff, for as long as its error is temporary. If ctx ends first, the error wraps both.
func Retry(ctx context.Context, temporary func(error) bool, try func() error) error {
	var backoff Backoff
	for {
		err := try()
		if err == nil || !temporary(err) {
			return err
		}
		if !backoff.Wait(ctx) {
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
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
