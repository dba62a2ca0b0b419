package metrics

import "iter"

// Source is what an exporter reads. A bus is one.
type Source interface {
	Metrics() Snapshot
}

var counterHelp = [Counters]string{
	Published:        "Events that the broker accepted.",
	PublishErrors:    "Publishes that failed, for any reason.",
	Subscribes:       "Consumers started.",
	Unsubscribes:     "Consumers stopped.",
	Handled:          "Events whose handlers succeeded.",
	Retried:          "Failed attempts that another will follow.",
	Skipped:          "Events acked unhandled: not listed, filtered out, or repeats.",
	DeadLetters:      "Events given up on.",
	ValidationErrors: "Events that their schema refused, in either direction.",
	Encryptions:      "Payloads encrypted.",
	Decryptions:      "Payloads decrypted.",
	InFlight:         "Handlers running now.",
	Postponed:        "Events that a handler asked to get again later.",
	Missed:           "Events that the broker dropped before the group had read them.",
	Paused:           "Consumers that are paused now, by an outage or by a call.",
	Waiting:          "Events that wait in the broker now, behind a dead letter or a long retry.",
	OutboxBacklog:    "Events in the outbox now, which are committed and not yet sent.",
	OutboxAge:        "Seconds that the oldest event in the outbox has waited.",
	OutboxRefused:    "Events in the outbox that the broker has refused.",
}

// Help describes the counter in a sentence.
func (c Counter) Help() string { return counterHelp[c] }

// Has reports whether a counter is worth exporting for the series: it has
// counted, or may yet. A rate needs the zero before a first failure, and a
// publisher's series needs no count of retries.
func (s *Sample) Has(c Counter) bool {
	if s.Counts[c] != 0 {
		return true
	}
	if c.isOutbox() || s.Channel == OutboxChannel {
		return c.isOutbox() && s.Channel == OutboxChannel
	}
	// An observer consumes with no group.
	consumes := s.Group != "" || s.HandlerLatency.Count > 0
	switch c {
	case Published, PublishErrors:
		return s.Counts[Published]+s.Counts[PublishErrors] > 0
	case Subscribes, Unsubscribes, Missed, Paused, Waiting:
		return s.Message == ""
	case Encryptions, Decryptions, Postponed:
		return false
	case ValidationErrors:
		return true
	case Skipped, DeadLetters:
		return consumes
	}
	return consumes && s.Message != ""
}

// All yields the counters that the series [Sample.Has], with their values.
func (s *Sample) All() iter.Seq2[Counter, int64] {
	return func(yield func(Counter, int64) bool) {
		for c := range Counters {
			if s.Has(c) && !yield(c, s.Counts[c]) {
				return
			}
		}
	}
}
