package kafka

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestATaskRunsAtTheEarliestTimeAskedForAndKeepsItsPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var calls []time.Duration
		work := task{pause: 2 * time.Second}
		work.run = func() {
			calls = append(calls, time.Since(start))
			work.runNow()
			time.Sleep(time.Second)
		}
		for _, wait := range []time.Duration{9, 5, 7} {
			work.runBy(start.Add(wait * time.Second))
		}
		time.Sleep(8500 * time.Millisecond)
		work.stop()
		if stopped := time.Since(start); stopped != 9*time.Second {
			t.Errorf("stop returned after %v, and not with the second call", stopped)
		}
		time.Sleep(time.Minute)
		if !slices.Equal(calls, []time.Duration{5 * time.Second, 8 * time.Second}) {
			t.Errorf("called after %v", calls)
		}
	})
}
