// Package metrics holds a bus's counters. They are always on, and counting
// takes no lock. Packages prom and otel hand them to Prometheus and OpenTelemetry.
package metrics

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// Labels identify a series. They hold names from the document and never a
// parameter value or an id, so their number is bounded.
type Labels struct {
	Channel string
	// Message is empty where the message could not be identified, and for
	// subscribes and unsubscribes.
	Message string
	// Group is empty for publishes.
	Group string
}

// Counter names one count of a [Series].
type Counter uint8

// The counters.
const (
	Published        Counter = iota // events that the broker accepted
	PublishErrors                   // publishes that failed, for any reason
	Subscribes                      // consumers started
	Unsubscribes                    // consumers stopped
	Handled                         // events whose handlers succeeded
	Retried                         // failed attempts that will be followed by another
	Skipped                         // events acked unhandled: not listed, filtered out, or repeats
	DeadLetters                     // events given up on
	ValidationErrors                // events refused by their schema, in either direction
	Encryptions                     // payloads sealed
	Decryptions                     // payloads opened
	InFlight                        // handlers running now
	Postponed                       // events that a handler asked to get again later
	Missed                          // events that the broker dropped before the group had read them
	Paused                          // consumers that are paused now, by an outage or by a call
	Waiting                         // events that wait in the broker now, behind a dead letter or a long retry
	OutboxBacklog                   // events in the outbox now
	OutboxAge                       // seconds that the oldest of them has waited
	OutboxRefused                   // those of them that the broker has refused
	// Counters is their number, for ranging over them.
	Counters
)

var counterNames = [Counters]string{
	"published", "publish_errors", "subscribes", "unsubscribes", "handled", "retried", "skipped",
	"dead_letters", "validation_errors", "encryptions", "decryptions", "in_flight",
	"postponed", "missed", "paused", "waiting",
	"outbox_backlog", "outbox_age_seconds", "outbox_refused",
}

// String returns the counter's name in snake case.
func (c Counter) String() string { return counterNames[c] }

// IsGauge reports whether the count can fall.
func (c Counter) IsGauge() bool { return c == InFlight || c == Paused || c == Waiting || c.isOutbox() }

func (c Counter) isOutbox() bool { return c == OutboxBacklog || c == OutboxAge || c == OutboxRefused }

// OutboxChannel is the channel label of an outbox's gauges. Their group label is the prefix of its tables.
const OutboxChannel = "(outbox)"

// Series is the live counters of one set of labels.
type Series struct {
	counts [Counters]atomic.Int64
	// PublishLatency times successful publishes, from the call to the broker's
	// answer. HandlerLatency times every attempt, decoding included.
	PublishLatency, HandlerLatency Timer
}

// Add changes a counter by n.
func (s *Series) Add(c Counter, n int64) { s.counts[c].Add(n) }

// Registry is a set of series. The zero value is empty and ready.
type Registry struct {
	series sync.Map // Labels to *Series
}

// Series returns the series for l. Callers on a hot path keep the result.
func (r *Registry) Series(l Labels) *Series {
	s, ok := r.series.Load(l)
	if !ok {
		s, _ = r.series.LoadOrStore(l, new(Series))
	}
	return s.(*Series)
}

// Snapshot copies every series, ordered by labels. Each figure is read
// atomically, but the set of them is not.
func (r *Registry) Snapshot() Snapshot {
	var snapshot Snapshot
	for labels, series := range r.series.Range {
		s := series.(*Series)
		sample := Sample{Labels: labels.(Labels), PublishLatency: s.PublishLatency.read(), HandlerLatency: s.HandlerLatency.read()}
		for c := range Counters {
			sample.Counts[c] = s.counts[c].Load()
		}
		snapshot = append(snapshot, sample)
	}
	slices.SortFunc(snapshot, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Group, b.Group))
	})
	return snapshot
}

// Snapshot is the state of all series at one time.
type Snapshot []Sample

// Sample is the state of one series.
type Sample struct {
	Labels
	// Counts is indexed by [Counter].
	Counts                         [Counters]int64
	PublishLatency, HandlerLatency Latency
}

// Total sums all series.
func (s Snapshot) Total() Sample { return s.Sum(Labels{}) }

// Sum sums the series that have the labels given. An empty label matches all.
func (s Snapshot) Sum(l Labels) Sample {
	sum := Sample{Labels: l}
	for _, one := range s {
		if cmp.Or(l.Channel, one.Channel) != one.Channel || cmp.Or(l.Message, one.Message) != one.Message || cmp.Or(l.Group, one.Group) != one.Group {
			continue
		}
		for c, n := range one.Counts {
			sum.Counts[c] += n
		}
		sum.PublishLatency.add(one.PublishLatency)
		sum.HandlerLatency.add(one.HandlerLatency)
	}
	return sum
}
