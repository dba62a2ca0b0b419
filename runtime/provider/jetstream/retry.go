package jetstream

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// The server times a retry, but counts only deliveries, which a restart raises
// too. So the number of failures is kept in the companion until the message is acked.

// parallelReads bounds the reads of a companion that one caller has in flight.
const parallelReads = 128

// retryable is a delivery of a group that has a companion and no order.
type retryable struct{ *delivery }

var _ provider.Retrier = retryable{}

// Retry implements [provider.Retrier].
func (d retryable) Retry(delay time.Duration, failures int) {
	s := d.session
	msg := &nats.Msg{Subject: d.recordSubject("retry"), Data: []byte(strconv.Itoa(failures))}
	err := s.p.try(s.lease, func(ctx context.Context) error {
		_, err := s.home.put(ctx, msg)
		return err
	})
	if err != nil && s.lease.Err() == nil {
		s.p.log.Warn("nats: could not store an event's number of failures, so it gets an extra attempt", "error", err)
	}
	d.redeliverAfter(delay)
}

func (d *delivery) redeliverAfter(delay time.Duration) {
	d.settle(fmt.Sprintf(`%s {"delay":%d}`, ackRedeliver, delay))
}

// loadFailures reads the failures of some redelivered messages, and lets those be handed over.
func (s *session) loadFailures() {
	n := min(len(s.redelivered), parallelReads)
	var reading sync.WaitGroup
	for _, d := range s.redelivered[:n] {
		reading.Go(d.loadFailures)
	}
	reading.Wait()
	s.waiting = append(s.waiting, s.redelivered[:n]...)
	s.redelivered = slices.Delete(s.redelivered, 0, n)
	if len(s.redelivered) > 0 {
		signal(s.wake)
	}
}

// loadFailures leaves the count at zero if it cannot be read, which only allows more attempts.
func (d *delivery) loadFailures() {
	s := d.session
	_ = s.p.try(s.lease, func(ctx context.Context) error {
		stored, err := s.home.read(ctx, d.recordSubject("retry"))
		if err == nil && len(stored.Data) > 0 {
			d.in.Failures, err = strconv.Atoi(string(stored.Data))
			d.records = append(d.records, record{stored.Subject, stored.Sequence})
		}
		return err
	})
}
