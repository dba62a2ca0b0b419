package metrics_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
)

func ExampleSnapshot_Sum() {
	var r metrics.Registry
	r.Series(metrics.Labels{Channel: "orders", Group: "mail"}).Add(metrics.Handled, 2)
	r.Series(metrics.Labels{Channel: "orders", Group: "audit"}).Add(metrics.Handled, 3)
	s := r.Snapshot()
	fmt.Println(s.Total().Counts[metrics.Handled], s.Sum(metrics.Labels{Group: "mail"}).Counts[metrics.Handled])
	// Output: 5 2
}

func TestLatency(t *testing.T) {
	var r metrics.Registry
	durations := []time.Duration{0, metrics.BucketBound(0), metrics.BucketBound(0) + 1, time.Hour}
	for _, d := range durations {
		r.Series(metrics.Labels{Channel: d.String()}).PublishLatency.Observe(d)
	}
	want := metrics.Latency{Count: 4, Sum: durations[1] + durations[2] + time.Hour, Max: time.Hour, Buckets: [metrics.Buckets]uint64{0: 2, 1: 1, metrics.Buckets - 1: 1}}
	if got := r.Snapshot().Total().PublishLatency; got != want || got.Average() != want.Sum/4 {
		t.Errorf("got %+v", got)
	}
}
