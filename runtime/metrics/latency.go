package metrics

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// Buckets is the number of buckets in a [Latency].
const Buckets = 22

// firstBucketBits puts the first bound at 16 µs, and so the last finite one at 17 s.
const firstBucketBits = 14

// BucketBound returns the longest duration in bucket i. Each bound is double
// the one before; the last bucket has none.
func BucketBound(i int) time.Duration { return 1<<(firstBucketBits+i) - 1 }

// Timer is a live histogram of durations.
type Timer struct {
	sum, max atomic.Int64
	buckets  [Buckets]atomic.Uint64
}

// Observe records one duration.
func (t *Timer) Observe(d time.Duration) {
	n := max(int64(d), 0)
	t.buckets[min(bits.Len64(uint64(n)>>firstBucketBits), Buckets-1)].Add(1)
	t.sum.Add(n)
	for {
		if old := t.max.Load(); n <= old || t.max.CompareAndSwap(old, n) {
			return
		}
	}
}

func (t *Timer) read() Latency {
	l := Latency{Sum: time.Duration(t.sum.Load()), Max: time.Duration(t.max.Load())}
	for i := range l.Buckets {
		l.Buckets[i] = t.buckets[i].Load()
		l.Count += l.Buckets[i]
	}
	return l
}

// Latency is the state of a [Timer].
type Latency struct {
	Count    uint64
	Sum, Max time.Duration
	// Buckets counts the durations up to each [BucketBound] and above the one before.
	Buckets [Buckets]uint64
}

// Average returns the mean duration, or zero if there was none.
func (l Latency) Average() time.Duration {
	if l.Count == 0 {
		return 0
	}
	return l.Sum / time.Duration(l.Count)
}

func (l *Latency) add(other Latency) {
	l.Count = l.Count + other.Count
	l.Sum = l.Sum + other.Sum
	l.Max = max(l.Max, other.Max)
	for i, n := range other.Buckets {
		l.Buckets[i] += n
	}
}
