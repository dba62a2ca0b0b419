package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"
)

// downBetween fails every call in a span of time. Others take a little while.
func downBetween(from, to time.Duration) func(*message) error {
	return func(*message) error {
		if now := time.Since(midnight); now >= from && now < to {
			return errDown
		}
		time.Sleep(5 * time.Millisecond)
		return nil
	}
}

func TestAnOutageMakesNoDeadLetter(t *testing.T) {
	for _, c := range []struct {
		name           string
		keys, rate     int
		from, duration time.Duration
	}{
		{"under load", 1000, 100, 2 * time.Second, time.Minute},
		{"from a cold start", 1000, 100, 0, time.Minute},
		{"at one event a second", 50, 1, 3 * time.Second, 10 * time.Minute},
		{"with two keys", 2, 10, 3 * time.Second, 5 * time.Minute},
		{"with no keys", 0, 10, 3 * time.Second, 5 * time.Minute},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, func(config *Config) { config.Ordered = c.keys > 0 }, func(r *rig) {
				r.handle = downBetween(c.from, c.from+c.duration)
				var all []*message
				for time.Since(midnight) < c.from+c.duration {
					all = append(all, r.send(fmt.Sprint(len(all)%max(c.keys, 1)), "event"))
					time.Sleep(time.Second / time.Duration(c.rate))
				}
				handled, _ := r.fates(all...)
				probes := len(r.allCalls()) - handled
				if r.Status().Cause == nil && handled < len(all)/2 || probes > int(c.duration.Seconds())+30 {
					t.Errorf("%d calls failed, and the status is %+v", probes, r.Status())
				}
				r.sleep(30 * time.Second)
				r.expect("after the outage", all, len(all), 0)
				if s := r.Status(); !s.OutageAt.IsZero() {
					t.Errorf("still in an outage: %+v", s)
				}
			})
		})
	}
}

func failingIfBad(m *message) error {
	time.Sleep(time.Millisecond)
	if strings.HasPrefix(m.name(), "bad") {
		return errDown
	}
	return nil
}

func TestARunOfBadEventsIsNoOutage(t *testing.T) {
	for _, c := range []struct {
		bad, healthy int
		later        time.Duration
	}{{500, 1000, 0}, {900, 1, 0}, {300, 5, time.Minute}, {2, 1, time.Hour}} {
		for _, concurrency := range []int{1, 16} {
			simulate(t, func(config *Config) { config.Concurrency = concurrency }, func(r *rig) {
				r.handle = failingIfBad
				var bad, healthy []*message
				for i := range c.bad {
					bad = append(bad, r.send(fmt.Sprint("bad", i), "bad"))
				}
				r.sleep(c.later)
				for i := range c.healthy {
					healthy = append(healthy, r.send(fmt.Sprint(i), "healthy"))
				}
				r.sleep(4 * time.Second)
				r.expect(fmt.Sprint("the healthy of ", c), healthy, c.healthy, 0)
				r.sleep(time.Minute)
				r.expect(fmt.Sprint("the bad of ", c), bad, 0, c.bad)
			})
		}
	}
}

func TestAttemptsCountAgainAfterTheLimit(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = failingIfBad
		all := []*message{r.send("a", "bad"), r.send("b", "bad")}
		r.sleep(23 * time.Hour)
		r.expect("within the limit", all, 0, 0)
		r.sleep(time.Hour + time.Minute)
		r.expect("after it", all, 0, 2)
	})
}

func TestAnOutageGivesBackTheAttemptsThatLedUpToIt(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = downBetween(0, time.Minute)
		first := r.send("a", "a1")
		r.sleep(20 * time.Second) // five of its six attempts
		r.send("b", "b1")
		r.sleep(2 * time.Minute)
		r.expect("the first", []*message{first}, 1, 0)
		if calls := r.allCalls(); calls[4].attempt != 5 || calls[len(calls)-1].attempt != 1 {
			t.Errorf("got %v", calls)
		}
	})
}

// sendMany delivers n events of the given name, over that many keys.
func (r *rig) sendMany(lease context.Context, name string, n, keys int) []*message {
	var all []*message
	for i := range n {
		m := r.message(fmt.Sprint(name, i%keys), name)
		m.lease = lease
		r.Deliver(m)
		all = append(all, m)
	}
	return all
}

func TestHealthyEventsBetweenTwoRunsOfBadOnesGetThrough(t *testing.T) {
	// The smaller their share, the more probes it takes to find one.
	for _, c := range []struct {
		before, healthy, after int
		within                 time.Duration
	}{{400, 200, 400, 10 * time.Second}, {900, 100, 100, 90 * time.Second}, {100, 100, 900, 90 * time.Second}} {
		simulate(t, nil, func(r *rig) {
			r.handle = failingIfBad
			bad := r.sendMany(r.lease, "bad", c.before, c.before)
			healthy := r.sendMany(r.lease, "healthy", c.healthy, c.healthy/2)
			r.sendMany(r.lease, "bad again", c.after, c.after)
			r.sleep(c.within)
			r.expect(fmt.Sprint("the healthy of ", c), healthy, c.healthy, 0)
			r.Deliver(r.message("last", "healthy"))
			r.sleep(time.Minute)
			r.expect(fmt.Sprint("the first run of ", c), bad, 0, c.before)
		})
	}
}

func TestALeaseThatEndsInAnOutageDoesNotDelayTheRecovery(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = downBetween(0, time.Minute)
		first, lose := context.WithCancel(r.lease)
		r.sendMany(first, "event", 1000, 20)
		r.sleep(50 * time.Second)
		lose()
		again := r.sendMany(r.lease, "event", 1000, 20)
		r.sleep(20 * time.Second)
		r.expect("ten seconds after the outage", again, len(again), 0)
	})
}

func TestAnInstanceThatHasLostTheGroupLeavesTheOutage(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = downBetween(0, time.Hour)
		lease, lose := context.WithCancel(r.lease)
		r.sendMany(lease, "event", 1000, 20)
		r.sleep(time.Minute)
		if r.Status().OutageAt.IsZero() {
			t.Error("there is no outage")
		}
		lose()
		r.sleep(2 * longestProbeWait)
		if status, load := r.Status(), r.Load(); !status.OutageAt.IsZero() || load.Holder {
			t.Errorf("the status is %+v, and the load %+v", status, load)
		}
	})
}

func TestFaultyEventsThatFillTheRoomAreNoOutage(t *testing.T) {
	const maxPending = 100
	simulate(t, func(c *Config) { c.MaxPending = maxPending }, func(r *rig) {
		r.handle = failingIfBad
		var bad []*message
		for i := range maxPending {
			bad = append(bad, r.send(fmt.Sprint("bad", i), "bad"))
			r.sleep(5 * time.Millisecond)
			if i < maxPending-3 {
				r.send("good", "healthy")
				r.sleep(5 * time.Millisecond)
			}
		}
		r.sleep(time.Minute)
		if _, dead := r.fates(bad...); dead < maxPending/2 {
			t.Errorf("only %d are dead letters, so the broker has little room to deliver the healthy", dead)
		}
	})
}
