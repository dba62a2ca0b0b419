package engine

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// backlog is events in a broker, which outlive the processes that consume them.
type backlog struct {
	events []*message
	work   time.Duration
}

func newBacklog(n int, work time.Duration) *backlog {
	b := &backlog{work: work}
	for i := range n {
		b.events = append(b.events, &message{Incoming: provider.Incoming{Message: provider.Message{Key: fmt.Sprint(i), Body: []byte("healthy")}}})
	}
	return b
}

// process runs for as long as life, or until it meets a killer. It reports whether it died of that.
func (b *backlog) process(t *testing.T, life time.Duration) (killed bool) {
	simulate(t, nil, func(r *rig) {
		alive, die := context.WithTimeout(r.lease, life)
		defer die()
		r.lease = alive
		r.handle = func(m *message) error {
			if m.name() == "killer" {
				killed = true
				die()
			}
			time.Sleep(b.work)
			return nil
		}
		// A process that has died changes nothing in the broker, so it works on copies.
		copies := map[*message]*message{}
		for _, m := range b.events {
			if !m.acked {
				m.Deliveries++
				copies[m] = &message{Incoming: m.Incoming, rig: r, crashes: m.crashes}
				r.Deliver(copies[m])
			}
		}
		<-alive.Done()
		synctest.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		for m, c := range copies {
			m.acked = c.acked
			m.reason = c.reason
			m.crashes = c.crashes
		}
	})
	return killed
}

func (b *backlog) blamed() (names []string) {
	for _, m := range b.events {
		if m.reason != "" {
			names = append(names, m.name()+" "+string(m.reason))
		}
	}
	return names
}

func TestAKillerIsFound(t *testing.T) {
	for _, c := range []struct{ events, at int }{{1, 0}, {2000, 100}, {2000, 1999}} {
		b := newBacklog(c.events, 5*time.Millisecond)
		b.events[c.at].Body = []byte("killer")
		crashes := 0
		for b.process(t, time.Hour) {
			if crashes++; crashes > 7 {
				t.Fatalf("%+v: the process still dies", c)
			}
		}
		if got := fmt.Sprint(b.blamed()); got != "[killer crashed]" {
			t.Errorf("%+v: blamed %s", c, got)
		}
	}
}

func TestKillsFromOutsideBlameNoEvent(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ work, life time.Duration }{{1000 * ms, 300 * ms}, {200 * ms, 300 * ms}, {1000 * ms, 2500 * ms}, {1000 * ms, 3500 * ms}, {8000 * ms, 12000 * ms}} {
		b := newBacklog(1000, c.work)
		for range 20 {
			b.process(t, c.life)
		}
		b.process(t, time.Hour)
		for _, m := range b.events {
			if !m.acked || m.reason != "" {
				t.Fatalf("%+v: event %s is acked: %v, and dead: %q", c, m.Key, m.acked, m.reason)
			}
		}
	}
}

func TestLostAcksBlameNoEvent(t *testing.T) {
	b := newBacklog(10, 5*time.Millisecond)
	for range 20 {
		b.process(t, time.Hour)
		for _, m := range b.events {
			m.acked = false
		}
	}
	if blamed := b.blamed(); len(blamed) > 0 {
		t.Errorf("blamed %v", blamed)
	}
}

func TestAHungSuspectHoldsUpNoOtherGroupForLong(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		other := New(r.Config)
		defer other.Close()
		r.handle = func(m *message) error {
			if m.name() == "hung" {
				<-m.Lease().Done()
			}
			return nil
		}
		suspect := func(name string) *message {
			m := r.message(name, name)
			m.Deliveries = 5
			m.crashes = crashesToRunAlone
			return m
		}
		r.Deliver(suspect("hung"))
		r.sleep(2 * time.Second)
		second := suspect("second")
		other.Deliver(second)
		r.sleep(4 * time.Second)
		r.expect("the other group", []*message{second}, 1, 0)

		own := r.send("k", "own")
		r.sleep(longestHold)
		r.expect("its own group", []*message{own}, 1, 0)
	})
}

func TestAHandlerThatOutlastsAStopIsNoCrash(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = func(m *message) error {
			<-m.Lease().Done()
			return m.Lease().Err()
		}
		m := r.message("k", "slow")
		m.Deliveries = watchFrom
		crashCount := func() int {
			r.mu.Lock()
			defer r.mu.Unlock()
			return m.crashes
		}
		r.Deliver(m)
		r.sleep(time.Second)
		during := crashCount()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		r.Drain(ctx, time.Now())
		if after := crashCount(); during != 1 || after != 0 {
			t.Errorf("the crash count is %d during the call and %d after the stop, want 1 and 0", during, after)
		}
	})
}
