package jetstream

import (
	"context"
	"testing"
	"time"
)

// pausedOwnership has run out, as after a pause of the process, and its timer has not fired.
type pausedOwnership struct{ context.Context }

func (pausedOwnership) Err() error { return context.Canceled }

func TestSessionLeaseAsksTheClockOfItsOwnership(t *testing.T) {
	ownership := pausedOwnership{context.Background()}
	for name, lease := range map[string]*sessionLease{"ordered": leaseWithin(ownership), "replays": renewedLease(ownership, time.Hour)} {
		if lease.Err() == nil {
			t.Fatalf("the %s lease outlasts the ownership", name)
		}
		<-lease.Done()
	}
}

func TestSessionLeaseExpiresWithoutRenewal(t *testing.T) {
	if renewedLease(context.Background(), time.Nanosecond).Err() == nil {
		t.Error("it has not ended")
	}
}
