package providerkit

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeaseLastsWhileItIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLease(t.Context(), time.Now().Add(time.Second))
		for range 5 {
			time.Sleep(900 * time.Millisecond)
			if !l.Renew(time.Now().Add(time.Second)) {
				t.Fatal("a lease that was renewed in time has ended")
			}
		}
		renewed := time.Now()
		<-l.Done()
		if waited := time.Since(renewed); waited != time.Second || !errors.Is(context.Cause(l), ErrLeaseExpired) {
			t.Errorf("ended after %v with %v", waited, context.Cause(l))
		}
	})
}

func TestLeaseEndsByTheClockBeforeItsTimerFires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLease(t.Context(), time.Now().Add(time.Second))
		l.timer.Stop() // as in a process that has just woken
		time.Sleep(2 * time.Second)
		if l.Renew(time.Now().Add(time.Second)) || l.Err() == nil {
			t.Error("an expired lease still holds")
		}
	})
}
