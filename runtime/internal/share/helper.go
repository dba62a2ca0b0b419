package share

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// helping is a session, as the helper sees it.
type helping struct {
	id, holder     string
	sent, received uint64
	// start is the zero of the session's stamps.
	start time.Time
	lease *providerkit.Lease
	// closing says that the instance takes no more work.
	closing bool
	changed chan<- struct{}

	// mu guards results, which handlers' goroutines add to.
	mu      sync.Mutex
	results []result
}

var errSessionEnded = errors.New("the instance that lent the event is out of reach")

// maxResults keeps a report below any broker's limit, even if each result has an error.
const maxResults = 100

func (s *Sharer) heardCall(m *message) {
	// Should this instance be the next holder, the caller's loans may run for a lease after its next tick.
	s.engine.HoldBack(time.Now().Add(leaseTime + 2*tick))
	if h := s.helping; h != nil && h.holder == m.From && h.lease.Err() == nil {
		return
	}
	s.stopHelping()
	if load := s.engine.Load(); !load.Open || load.Holder || s.listen(s.life, s.address) != nil {
		return
	}
	h := &helping{id: rand.Text(), holder: m.From, start: time.Now(), changed: s.changed}
	h.lease = providerkit.NewLease(s.life, h.start.Add(leaseTime))
	s.helping = h
	s.report(true)
}

func (s *Sharer) heardGoodbye(m *message) {
	s.engine.HoldBack(time.Time{})
	if s.helping != nil && s.helping.holder == m.From {
		s.stopHelping()
	}
}

func (s *Sharer) heardWork(m *message) {
	h := s.helping
	if h == nil || h.id != m.Session {
		return
	}
	h.received++
	if m.Serial != h.received || !h.lease.Renew(h.start.Add(m.Stamp+leaseTime)) {
		s.stopHelping()
		return
	}
	for _, l := range m.Loans {
		s.engine.Borrow(&borrowed{session: h, loan: l})
	}
	if m.Recall {
		s.engine.ReturnLoans()
	}
}

func (s *Sharer) tickHelper() {
	// An instance that has become the holder has the same events from the broker.
	if h := s.helping; h != nil && (h.lease.Err() != nil || s.engine.Load().Holder) {
		s.stopHelping()
	}
	s.report(true)
}

// stopHelping cancels the handlers of the session's loans.
func (s *Sharer) stopHelping() {
	if s.helping != nil {
		s.helping.lease.End(errSessionEnded)
		s.helping = nil
	}
}

// report sends the results so far, and reports whether there were any. With always set it sends even if there are none.
func (s *Sharer) report(always bool) bool {
	h := s.helping
	if h == nil {
		return false
	}
	h.mu.Lock()
	results := h.results
	h.results = nil
	h.mu.Unlock()
	had := len(results) > 0
	for ; always || len(results) > 0; always = false {
		n := min(len(results), maxResults)
		h.sent++
		m := &message{Kind: kindReport, Session: h.id, Serial: h.sent, Stamp: time.Since(h.start), Results: results[:n]}
		if load := s.engine.Load(); load.Open && !h.closing {
			m.Slots = load.Slots
		}
		if !s.send(h.holder, m) {
			s.stopHelping()
			break
		}
		results = results[n:]
	}
	return had
}

func (h *helping) add(r result) {
	h.mu.Lock()
	h.results = append(h.results, r)
	h.mu.Unlock()
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

// borrowed is an [engine.Loan].
type borrowed struct {
	session *helping
	loan
}

func (b *borrowed) Message() *provider.Incoming { return b.event }
func (b *borrowed) Lease() context.Context      { return b.session.lease }
func (b *borrowed) Ack()                        {}
func (b *borrowed) Report(r engine.Result)      { b.session.add(resultOf(b.ID, r)) }
func (b *borrowed) Return()                     { b.session.add(result{ID: b.ID, Returned: true}) }
