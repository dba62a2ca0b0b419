package jetstream

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// pull asks for as much as there is room for, in few requests.
func (s *session) pull() {
	if s.mustInspect || s.fetching.Err() != nil {
		return
	}
	limit := min(s.window, pullMessages)
	room := limit - s.credit
	s.mu.Lock()
	held := len(s.held)
	full := s.bytes >= provider.MaxPendingBytes
	s.mu.Unlock()
	switch {
	case full && (!s.gathering() || s.fresh && time.Since(s.pulled) < tickEvery):
		return
	case full:
		// What is unacked must still be gathered, but a request may bring a new message instead.
		room = 1 - s.credit
	case !s.gathering():
		room = min(room, s.window-held-s.credit)
	}
	if room <= 0 || s.credit > 0 && room < limit/4 {
		return
	}
	room = min(room, s.puller.batch)
	bytes := min(s.p.pullShare(), s.puller.bytes)
	if s.credit > 0 && (s.credit+room)*s.nextSize > bytes {
		return // the open request may take the whole share
	}
	if s.nextSize > bytes {
		room = 1
		bytes = s.puller.bytes
	}
	if err := s.puller.request(room, bytes); err != nil {
		return // the connection is down
	}
	s.bytesLeft = bytes
	if s.credit > 0 {
		s.bytesLeft = -1
	}
	s.credit += room
	s.pulled = time.Now()
}

// spendCredit accounts for a message of that size.
func (s *session) spendCredit(size int) {
	s.credit = max(s.credit-1, 0)
	s.nextSize = size
	s.bytesLeft -= size
	if s.bytesLeft == 0 {
		s.credit = 0 // the server ends such a request with no notice
	}
}

func (s *session) receiveNotice(msg *nats.Msg) {
	if msg.Subject != s.puller.inbox {
		s.confirmRenewal(msg)
		return
	}
	if err := s.puller.refusal(msg); err != nil {
		s.health.report(err)
		s.forgetRequests()
		return
	}
	n, ended := unfilled(msg)
	if !ended {
		s.forgetRequests()
		return
	}
	s.credit = max(s.credit-n, 0)
	size := leastSizeOfNext(msg)
	s.nextSize = max(s.nextSize, size)
	if size == 0 {
		s.health.working() // otherwise a message shows it, if there is one that fits
	}
}

// forgetRequests gives up on the pull requests, and has the consumer inspected before the next.
func (s *session) forgetRequests() {
	s.credit = 0
	s.mustInspect = true
}
