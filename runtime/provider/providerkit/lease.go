package providerkit

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrLeaseExpired is the cause of a lease that was not renewed in time.
var ErrLeaseExpired = errors.New("the lease was not renewed in time")

// Lease is the context for [provider.Delivery.Lease] where the broker takes
// messages back from a silent consumer. It ends unless it is renewed in time.
//
// Err reads the clock. A process that wakes from a pause therefore sees the end
// before it starts a handler, although its timers have not fired yet.
type Lease struct {
	context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	// start anchors expiry, so that both are read from the monotonic clock.
	start  time.Time
	expiry atomic.Int64
}

// NewLease returns a lease that ends with parent, or at until.
func NewLease(parent context.Context, until time.Time) *Lease {
	l := &Lease{start: time.Now()}
	l.Context, l.cancel = context.WithCancelCause(parent)
	l.expiry.Store(int64(until.Sub(l.start)))
	l.timer = time.AfterFunc(time.Until(until), func() { l.endIfExpired() })
	context.AfterFunc(l.Context, func() { l.timer.Stop() })
	return l
}

// Renew moves the end to until, and reports whether the lease still holds. One
// that has expired stays ended. Count until from when the renewal was sent, not
// from when its answer was read. One goroutine at a time may call Renew.
func (l *Lease) Renew(until time.Time) bool {
	if l.Err() != nil {
		return false
	}
	l.expiry.Store(int64(until.Sub(l.start)))
	l.timer.Reset(time.Until(until))
	return true
}

// KeepRenewed calls renew on each beat of interval, and after each success lets the lease last for length from
// that call. It returns renew's first error, or nil once the lease has ended.
func (l *Lease) KeepRenewed(interval, length time.Duration, renew func(context.Context) error) error {
	for Sleep(l, UntilBeat(interval)) {
		sent := time.Now()
		if err := renew(l); err != nil {
			return err
		}
		l.Renew(sent.Add(length))
	}
	return nil
}

// End ends the lease now.
func (l *Lease) End(cause error) { l.cancel(cause) }

// Err implements [context.Context].
func (l *Lease) Err() error {
	l.endIfExpired()
	return l.Context.Err()
}

func (l *Lease) endIfExpired() {
	if int64(time.Since(l.start)) >= l.expiry.Load() {
		l.cancel(ErrLeaseExpired)
	}
}
