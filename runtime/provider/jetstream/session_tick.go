package jetstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	tickEvery = 250 * time.Millisecond
	// inspectEvery is how often a busy session notes the ack floor, from which a deleted consumer is restored.
	inspectEvery = 10 * time.Second
	// pullGrace is how long after its expiry a pull request counts as lost.
	pullGrace = time.Second
)

// scheduleTick sets the timer. An idle session ticks only if its pull request is lost, or its lease needs renewing.
func (s *session) scheduleTick() {
	ackWait := s.info.Config.AckWait
	next := providerkit.NextBeat(s.ticked, atMost(tickEvery, ackWait/8))
	if s.isIdle() {
		next = s.pulled.Add(s.puller.expiry + pullGrace)
		if renewal := providerkit.NextBeat(s.ticked, ackWait/8); s.lease.expiring != nil && renewal.Before(next) {
			next = renewal
		}
	}
	if !next.Equal(s.nextTick) {
		s.nextTick = next
		s.timer.Reset(time.Until(next))
	}
}

// isIdle reports whether the session does nothing but wait for a pull request.
func (s *session) isIdle() bool {
	if s.credit == 0 || s.busy || s.mustInspect || s.gathering() || s.fetching.Err() != nil {
		return false
	}
	if s.gaps != nil && s.gaps.suspected > 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held) == 0 && len(s.unsent) == 0
}

func (s *session) tick() error {
	s.ticked = time.Now()
	s.nextTick = time.Time{}
	s.renew()
	if s.credit > 0 && time.Since(s.pulled) >= s.puller.expiry+pullGrace {
		// Requests vanish without a word when a consumer moves or is deleted.
		s.forgetRequests()
	}
	if s.fetching.Err() != nil {
		return nil
	}
	if s.gaps != nil && s.gaps.suspected > 0 {
		// After a failure the count stays, for the next tick.
		_ = s.timeout.try(s.lease, s.p, func(ctx context.Context) error { return s.gaps.report(ctx, s.info, s.monitor) })
	}
	if s.mustInspect || s.gathering() || s.busy && time.Since(s.inspected) > inspectEvery {
		return s.refresh()
	}
	return nil
}

// refresh reads the consumer's state, and fails if the session cannot go on.
func (s *session) refresh() error {
	info, err := s.currentInfo(s.lease)
	switch {
	case temporary(err) || errors.Is(err, nats.ErrNoResponders):
		s.health.report(err)
		return nil
	case err != nil:
		return err
	case !info.Created.Equal(s.info.Created):
		return fmt.Errorf("the consumer was replaced: %w", errAgain)
	}
	if s.credit == 0 && !s.mustInspect {
		s.health.working() // the window is full, so no answer to a pull request would show it
	}
	s.info = info
	s.puller = s.p.newPuller(info, s.puller.inbox)
	s.inspected = time.Now()
	s.mustInspect = false
	s.busy = false
	if s.gathering() {
		s.order = newOrder(info)
	}
	return nil
}
