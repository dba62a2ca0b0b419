package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func sleeping(d time.Duration) func(*message) error {
	return func(*message) error {
		time.Sleep(d)
		return nil
	}
}

func TestAKeyWaitsForItsRetryAndOthersDoNot(t *testing.T) {
	simulate(t, func(c *Config) { c.Concurrency = 1 }, func(r *rig) {
		r.handle = func(m *message) error {
			if m.name() == "a1" && time.Since(midnight) < time.Second {
				return errDown
			}
			return nil
		}
		r.send("a", "a1")
		r.send("a", "a2")
		r.send("b", "b1")
		r.sleep(time.Minute)
		const ms = time.Millisecond
		want := []call{{"a1", 1, 0}, {"b1", 1, 0}, {"a1", 2, 200 * ms}, {"a1", 3, 1200 * ms}, {"a2", 1, 1200 * ms}}
		if got := r.allCalls(); !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

func TestDeliveriesCostNoAttempt(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = func(*message) error { return errDown }
		m := r.message("a", "a1")
		m.Deliveries = 40
		r.Deliver(m)
		r.sleep(time.Minute)
		if calls := r.allCalls(); len(calls) != 6 || calls[0].attempt != 1 || m.reason != provider.ReasonExhausted {
			t.Errorf("calls %v, and the reason %q", calls, m.reason)
		}
	})
}

func TestPostponingCostsNoAttempt(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.handle = func(m *message) error {
			if time.Since(midnight) < time.Hour {
				return &failure.Postponed{Delay: time.Minute}
			}
			return nil
		}
		all := []*message{r.send("a", "a1"), r.send("b", "b1")}
		r.sleep(2 * time.Hour)
		r.expect("at the end", all, 2, 0)
		if calls := r.allCalls(); len(calls) != 2*61 || calls[len(calls)-1].attempt != 1 {
			t.Errorf("%d calls, the last %v", len(calls), calls[len(calls)-1])
		}
	})
}

func TestAStopTakesAsLongAsTheRunningHandlers(t *testing.T) {
	for durable, want := range map[bool]int{true: 16, false: 100} {
		simulate(t, func(c *Config) { c.Durable = durable }, func(r *rig) {
			r.handle = sleeping(time.Second)
			var all []*message
			for i := range 100 {
				all = append(all, r.send(fmt.Sprint(i), "event"))
			}
			r.sleep(time.Millisecond)
			idle := r.Drain(context.Background(), time.Now().Add(time.Minute))
			r.expect(fmt.Sprint("durable: ", durable), all, want, 0)
			if took := time.Since(midnight); !idle || durable && took != time.Second {
				t.Errorf("idle %v after %v", idle, took)
			}
		})
	}
}

func TestAStopHandlesWhatWouldNotComeAgain(t *testing.T) {
	simulate(t, func(c *Config) { c.Concurrency = 1 }, func(r *rig) {
		r.handle = sleeping(time.Second)
		r.send("a", "running")
		r.send("b", "durable")
		volatile := r.message("c", "volatile")
		volatile.Volatile = true
		r.Deliver(volatile)
		r.sleep(time.Millisecond)
		r.Drain(context.Background(), time.Now().Add(time.Minute))
		if got := r.names(); !slices.Equal(got, []string{"running", "volatile"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestPauseAndRate(t *testing.T) {
	simulate(t, func(c *Config) { c.Rate = 50 }, func(r *rig) {
		r.Pause()
		for i := range 1000 {
			r.send(fmt.Sprint(i), "event")
		}
		r.sleep(time.Hour)
		if n := len(r.allCalls()); n != 0 || r.Status().PausedAt.IsZero() {
			t.Fatalf("%d calls while paused", n)
		}
		r.Resume()
		r.sleep(10 * time.Second)
		if n := len(r.allCalls()); n < 500 || n > 502 {
			t.Errorf("%d calls in 10 s at 50 a second", n)
		}
	})
}

func TestNothingOvertakesAnEventWhoseKeyIsNotKnown(t *testing.T) {
	simulate(t, nil, func(r *rig) {
		r.findKey = func(*provider.Incoming) (string, error) {
			if time.Since(midnight) < time.Hour {
				return "", failure.ErrRegistryUnavailable
			}
			return "a", nil
		}
		r.send("", "a1")
		r.send("a", "a2")
		if time.Since(midnight) != 0 {
			t.Error("Deliver has waited")
		}
		r.sleep(2 * time.Hour)
		if got := r.names(); !slices.Equal(got, []string{"a1", "a2"}) {
			t.Errorf("got %v", got)
		}
	})
}

func batches(c *Config) {
	c.Concurrency = 1
	c.BatchSize = 4
	c.BatchWait = time.Second
}

func TestABatchStartsWhenItIsFullOrHasWaited(t *testing.T) {
	simulate(t, batches, func(r *rig) {
		for _, name := range []string{"a1", "b1", "a2", "a3", "a4"} {
			r.send(name[:1], name)
			r.sleep(time.Millisecond)
		}
		r.sleep(time.Minute)
		calls := r.allCalls()
		if want := [][]string{{"a1", "a2", "a3", "b1"}, {"a4"}}; !reflect.DeepEqual(r.batches, want) || calls[0].at != 3*time.Millisecond || calls[4].at != 1004*time.Millisecond {
			t.Errorf("got %v at %v", r.batches, calls)
		}
	})
}

func TestAFailureInABatchUndoesTheRestOfItsKey(t *testing.T) {
	simulate(t, batches, func(r *rig) {
		r.handle = func(m *message) error {
			if m.name() == "a2" && time.Since(midnight) == 0 {
				return errDown
			}
			return nil
		}
		r.Pause()
		all := []*message{r.send("a", "a1"), r.send("a", "a2"), r.send("a", "a3"), r.send("b", "b1")}
		r.Resume()
		r.sleep(time.Millisecond)
		r.expect("after the batch", all, 2, 0)
		r.sleep(time.Minute)
		if want := [][]string{{"a1", "a2", "a3", "b1"}, {"a2"}, {"a3"}}; !reflect.DeepEqual(r.batches, want) {
			t.Errorf("got %v", r.batches)
		}
	})
}
