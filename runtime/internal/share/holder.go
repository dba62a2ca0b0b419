package share

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
)

// holder is the part of the instance that holds the group.
type holder struct {
	sessions map[string]*session
	loans    uint64
	// called says that others have heard from this holder, and wait for its goodbye.
	called bool

	// watching says that the load is being measured, since the time at which the engine had made that many calls.
	watching bool
	since    time.Time
	calls    uint64
	// callTime is about how long a handler takes. It is zero unless help is wanted.
	callTime time.Duration
}

// session is one helper, as the holder sees it.
type session struct {
	id, address    string
	sent, received uint64
	stamp          time.Duration
	lastHeard      time.Time
	slots          int
	jobs           map[uint64]lentJob
	// restUntil keeps work from a helper whose call has just failed, in case the fault is its own.
	restUntil time.Time
	// broken says that a message was lost. The helper's lease is left to run out.
	broken bool
}

type lentJob struct {
	job   *engine.Job
	event engine.Event
}

const (
	// shortestCall is the handler's time below which lending costs more than it saves.
	shortestCall = time.Millisecond
	// roundTrip is the delay that a helper's queue of loans is to cover.
	roundTrip = 200 * time.Millisecond
	// A message stays below any broker's limit.
	maxEventBytes   = 64 << 10
	maxMessageBytes = 128 << 10
	eventOverhead   = 1 << 10
	restTime        = time.Second
)

// watchLoad starts to measure an engine that has become busy.
func (s *Sharer) watchLoad() {
	h := &s.holder
	if h.watching {
		return
	}
	if load := s.engine.Load(); load.Busy && load.Holder {
		h.watching = true
		h.since = time.Now()
		h.calls = load.Calls
	}
}

// measure works out how long a handler takes, from how few calls the busy workers have made.
func (h *holder) measure(load engine.Load) {
	elapsed := time.Since(h.since)
	if !h.watching || elapsed < tick/2 {
		return
	}
	h.callTime = elapsed * time.Duration(load.Slots) / time.Duration(max(load.Calls-h.calls, 1))
	h.watching = load.Holder && load.Open && (load.Busy || h.lentJobs() > 0)
	if !h.watching || h.callTime < shortestCall {
		h.callTime = 0
	}
	h.since = time.Now()
	h.calls = load.Calls
}

func (h *holder) lentJobs() int {
	n := 0
	for _, session := range h.sessions {
		n += len(session.jobs)
	}
	return n
}

func (s *Sharer) tickHolder() {
	h := &s.holder
	load := s.engine.Load()
	h.measure(load)
	// The call also tells the next holder how long to wait, so it goes on while any loan is out.
	wantsHelp := h.callTime > 0 || h.lentJobs() > 0
	if wantsHelp && s.listen(s.life, s.address) == nil {
		h.called = s.send(everyone, &message{Kind: kindCall}) || h.called
	}
	for _, session := range h.sessions {
		for _, lent := range session.jobs {
			session.broken = session.broken || lent.job.Delivery.Lease().Err() != nil
		}
		switch {
		case time.Since(session.lastHeard) > leaseTime+tick:
			s.endSession(session)
		case wantsHelp:
			s.sendWork(session, &message{Recall: !load.Open})
		}
	}
}

// endSession takes back the loans of a helper whose lease has ended.
func (s *Sharer) endSession(session *session) {
	delete(s.holder.sessions, session.id)
	for _, lent := range session.jobs {
		s.engine.Reclaim(lent.job)
	}
}

func (s *Sharer) sendWork(session *session, m *message) {
	if session.broken {
		return
	}
	session.sent++
	m.Kind = kindWork
	m.Session = session.id
	m.Serial = session.sent
	m.Stamp = session.stamp
	session.broken = !s.send(session.address, m)
}

// lend gives each helper its share of the ready jobs, and reports whether it sent any.
func (s *Sharer) lend() (sent bool) {
	h := &s.holder
	if h.callTime == 0 || len(h.sessions) == 0 || !h.called {
		return false
	}
	load := s.engine.Load()
	slots := load.Slots
	for _, session := range h.sessions {
		slots += session.slots
	}
	for _, session := range h.sessions {
		if session.broken || time.Now().Before(session.restUntil) || time.Since(session.lastHeard) > leaseTime/2 {
			continue
		}
		queued := int(time.Duration(session.slots) * roundTrip / h.callTime)
		fairShare := (load.Active*session.slots + slots - 1) / slots
		jobs := s.engine.Lend(min(session.slots+queued, fairShare)-len(session.jobs), maxEventBytes)
		sent = s.sendLoans(session, jobs) || sent
	}
	return sent
}

func (s *Sharer) sendLoans(session *session, jobs []*engine.Job) (sent bool) {
	m := new(message)
	size := 0
	for i, j := range jobs {
		if event := s.reader.Lending(j); event == nil {
			s.engine.Reclaim(j)
		} else {
			in := j.Delivery.Message()
			s.holder.loans++
			session.jobs[s.holder.loans] = lentJob{j, event}
			m.Loans = append(m.Loans, loan{ID: s.holder.loans, Nonce: j.Nonce(), Replay: in.Replay, event: in})
			size += len(in.Body) + eventOverhead
		}
		if len(m.Loans) > 0 && (size >= maxMessageBytes || i == len(jobs)-1) {
			s.sendWork(session, m)
			m = new(message)
			size = 0
			sent = true
		}
	}
	return sent
}

func (s *Sharer) heardReport(m *message) {
	session := s.holder.sessions[m.Session]
	if session == nil && m.Serial == 1 {
		session = newSession(m)
		s.holder.sessions[m.Session] = session
	}
	if session == nil {
		return
	}
	session.received++
	session.broken = session.broken || m.Serial != session.received
	// A broken session is renewed no more, so its lease runs from the last stamp that could be echoed.
	if !session.broken {
		session.lastHeard = time.Now()
		session.stamp = m.Stamp
		session.slots = m.Slots
	}
	for _, r := range m.Results {
		s.settle(session, r)
	}
}

func newSession(first *message) *session {
	return &session{id: first.Session, address: first.From, lastHeard: time.Now(), jobs: map[uint64]lentJob{}}
}

func (s *Sharer) settle(session *session, r result) {
	lent, ok := session.jobs[r.ID]
	if !ok {
		return
	}
	delete(session.jobs, r.ID)
	switch {
	case r.Returned:
		s.engine.Reclaim(lent.job)
	case !r.Failed:
		s.engine.Settle(lent.job, engine.Result{Event: lent.event, Skipped: r.Skipped})
	default:
		if r.Reason == "" && !r.Postponed {
			session.restUntil = time.Now().Add(restTime)
		}
		go func() { s.engine.Settle(lent.job, engine.Result{Event: s.reader.Identify(lent.job), Err: r.err()}) }()
	}
}

// leaveAsHolder tells the next holder that it need not wait, if that is so.
func (s *Sharer) leaveAsHolder() {
	h := &s.holder
	if h.called && h.lentJobs() == 0 {
		s.send(everyone, &message{Kind: kindGoodbye})
	}
	for _, session := range h.sessions {
		s.endSession(session)
	}
}
