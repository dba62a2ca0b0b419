package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
)

// outage tells a failure of what the handler depends on from the fault of an event.
//
// A failing event is a witness of an outage until a call that started after its
// own has succeeded; then it is faulty. Two witnesses pause the engine, and get
// their attempts back. It then tries one event at a time until one succeeds.
// Only the first event of a key runs, so two witnesses are of two keys.
type outage struct {
	enabled bool
	// lastGoodStart is the latest start of a call that succeeded.
	lastGoodStart uint64
	witnesses     map[*history]struct{}
	// withBroker counts further witnesses, whose retry the broker is timing.
	withBroker int
	// firstBadStart is the earliest start of a witness's call.
	firstBadStart uint64
	// overtaken is the arrival of the event that ended a pause. Until the events that
	// caused the pause succeed too, it was a false alarm: a run of bad events. Those of
	// the run that fail later are faulty, although no success may follow them.
	overtaken uint64
	// expired says that the outage has outlasted its limit, so that failures count again.
	expired bool
	// crowded says that the last pause was ended because faulty events filled the room.
	crowded bool

	paused bool
	since  time.Time
	cause  error
	// announced says that the pause has lasted long enough to be reported.
	announced bool
	probes    probes
}

// probes are the calls that a paused engine makes.
type probes struct {
	count int
	// waited sums the waits between them, also those that a test's clock skipped.
	waited time.Duration
	due    bool
	// newestTried is the latest arrival that was picked for being the newest. samples counts the other picks.
	newestTried uint64
	samples     int
	// pending is the wait that is running, and stop ends it. serial tells its timer from earlier ones.
	pending time.Duration
	stop    func() bool
	serial  int
}

const (
	witnessesToPause = 2
	// fewestToCrowd keeps a small MaxPending from being filled by the odd failure just before an outage.
	fewestToCrowd = 8
	// The waits between probes double from the shortest. While an event is held that
	// has never been tried they stay shorter, since that one may well be healthy.
	shortestProbeWait = 10 * time.Millisecond
	untriedProbeWait  = time.Second
	longestProbeWait  = 5 * time.Second
	// probesInOrder is how many probes take the oldest event, before every other one looks further back in the queue.
	probesInOrder = 3
	// announceAfter keeps a few failures in a row out of the log.
	announceAfter = time.Second
)

// explainedByOutage takes a job's failure, and reports whether it costs no attempt.
func (e *Engine) explainedByOutage(j *Job, cause error) bool {
	o := &e.outage
	h := j.history
	if h.firstStart == 0 {
		h.firstStart = j.started
	}
	if !o.enabled || o.expired {
		h.faulty = true
		return false
	}
	if h.firstStart < o.lastGoodStart || j.arrival < o.overtaken {
		h.faulty = true
	}
	if !o.paused && !h.faulty {
		o.addWitness(h)
		if len(o.witnesses)+o.withBroker >= witnessesToPause && (!o.crowded || !e.faultyFillRoom()) {
			e.pauseForOutage()
		}
	}
	if o.paused {
		o.cause = cause
		h.failedInOutage = true
		return true
	}
	if !h.faulty {
		h.refundable++
	}
	return false
}

// faultyFillRoom reports whether events that have failed while others succeeded take half the room.
// A pause would keep them there, and so keep out the healthy event that could end it.
func (e *Engine) faultyFillRoom() bool {
	if !e.underPressure() {
		return false
	}
	var taken room
	for _, list := range []*jobList{&e.waiting, &e.ready} {
		for j := list.Front(); j != nil; j = j.Next() {
			if _, stored := j.Delivery.(*storedEvent); !stored && e.outage.hasFailedAlone(j.history) {
				taken.add(j)
			}
		}
	}
	return taken.events >= fewestToCrowd && e.isHalf(taken)
}

// hasFailedAlone reports whether an event has lost an attempt while others succeeded. h may be nil.
func (o *outage) hasFailedAlone(h *history) bool {
	return h != nil && h.failures > 0 && (h.faulty || h.firstStart < o.lastGoodStart)
}

func (o *outage) addWitness(h *history) {
	if o.witnesses == nil {
		o.witnesses = map[*history]struct{}{}
	}
	if len(o.witnesses)+o.withBroker == 0 || h.firstStart < o.firstBadStart {
		o.firstBadStart = h.firstStart
	}
	o.witnesses[h] = struct{}{}
}

// dismiss forgets an event that has ended.
func (o *outage) dismiss(h *history) { delete(o.witnesses, h) }

// leftWithBroker keeps the testimony of an event whose job ends while the broker times its retry.
func (o *outage) leftWithBroker(h *history) {
	if _, ok := o.witnesses[h]; ok {
		o.withBroker++
	}
}

// returned notes that the broker has delivered such an event again.
func (o *outage) returned() { o.withBroker = max(o.withBroker-1, 0) }

func (e *Engine) pauseForOutage() {
	o := &e.outage
	o.paused = true
	o.crowded = false
	o.since = time.Now()
	o.probes = probes{due: true, serial: o.probes.serial + 1}
	for h := range o.witnesses {
		h.failures -= h.refundable
		h.refundable = 0
		h.failedInOutage = true
	}
}

// noteSuccess takes a successful call as evidence that what the handler depends on works.
func (e *Engine) noteSuccess(j *Job) {
	o := &e.outage
	o.lastGoodStart = max(o.lastGoodStart, j.started)
	if j.behind != nil {
		j.behind.followsSuccess = true
	}
	recovered := j.history != nil && j.history.failedInOutage
	if recovered {
		o.overtaken = 0
	}
	// A call that was already running when the failures began says nothing about them.
	if j.started < o.firstBadStart || !o.paused && !o.expired && len(o.witnesses)+o.withBroker == 0 {
		return
	}
	clear(o.witnesses)
	o.withBroker = 0
	o.expired = false
	if !o.paused {
		return
	}
	if !recovered {
		o.overtaken = max(o.overtaken, j.arrival)
	}
	if o.announced {
		e.Logger.Info("events succeed again, so the group has resumed", "paused", time.Since(o.since).Round(time.Millisecond))
	}
	e.endPause()
}

// endPause lets the events that failed go first, since they tell a recovery from a false alarm.
func (e *Engine) endPause() {
	o := &e.outage
	o.paused = false
	o.probes.cancel()
	storingHadStopped := !e.mayStoreInOutage()
	e.lines.setAsideInOutage = 0
	if o.announced {
		o.announced = false
		e.Series.Add(metrics.Paused, -1)
	}
	for j, older := e.ready.Back(), e.ready.Len(); older > 0; older-- {
		previous := j.Previous()
		if j.history != nil && j.history.failedInOutage {
			e.ready.Remove(j)
			e.ready.PushFront(j)
		}
		j = previous
	}
	if storingHadStopped {
		e.advanceLines()
	}
	e.wakeWorker()
}

// takeProbe returns the ready job to try now, or nil.
func (e *Engine) takeProbe() *Job {
	p := &e.outage.probes
	if !p.due {
		return nil
	}
	e.dropLapsed()
	if e.ready.Len() == 0 {
		e.endEmptyPause()
		return nil
	}
	untried := slices.DeleteFunc(e.ready.All(), func(j *Job) bool { return j.history != nil })
	probe := e.ready.Front()
	longest := longestProbeWait
	if len(untried) > 0 {
		longest = untriedProbeWait
		if p.count >= probesInOrder && (p.count-probesInOrder)%2 == 0 {
			probe = p.likeliestHealthy(untried)
		} else if at := slices.IndexFunc(untried, func(j *Job) bool { return j.followsSuccess }); at >= 0 {
			probe = untried[at] // its key has just worked
		}
	}
	e.scheduleProbe(min(shortestProbeWait<<min(p.count, 16), longest))
	p.count++
	return probe
}

// likeliestHealthy picks among jobs that were never tried, in case there is only a run of bad events.
// That is the newest. If a newer one has failed, the healthy may lie between two runs, so it samples them all.
func (p *probes) likeliestHealthy(untried []*Job) *Job {
	newest := slices.MaxFunc(untried, func(a, b *Job) int { return cmp.Compare(a.arrival, b.arrival) })
	if newest.arrival > p.newestTried {
		p.newestTried = newest.arrival
		return newest
	}
	// Steps of the golden ratio spread any number of samples evenly.
	_, fraction := math.Modf(0.5 + float64(p.samples)*math.Phi)
	p.samples++
	return untried[int(fraction*float64(len(untried)))]
}

// endEmptyPause ends a pause that has no event left to try, as when another instance has taken over.
func (e *Engine) endEmptyPause() {
	if e.scheduled > 0 || e.held > 0 || e.lines.scanner.working {
		return
	}
	if e.outage.announced {
		e.Logger.Info("this instance holds no failing event any more, so it is no longer paused")
	}
	e.endPause()
}

// hastenProbe shortens the wait for the next probe, since an event has come that was never tried.
func (e *Engine) hastenProbe() {
	if p := &e.outage.probes; !p.due && p.pending > untriedProbeWait {
		e.scheduleProbe(untriedProbeWait)
	}
}

func (e *Engine) scheduleProbe(wait time.Duration) {
	p := &e.outage.probes
	p.cancel()
	p.due = false
	p.pending = wait
	serial := p.serial
	p.stop = e.Clock.AfterFunc(wait, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if serial == p.serial && !e.halted {
			e.probeIsDue()
		}
	})
}

func (p *probes) cancel() {
	p.serial++
	if p.stop != nil {
		p.stop()
	}
}

func (e *Engine) probeIsDue() {
	o := &e.outage
	o.probes.due = true
	o.probes.waited += o.probes.pending
	lasted := max(o.probes.waited, time.Since(o.since))
	switch {
	case lasted >= e.OutageLimit:
		e.Logger.Error("the outage has outlasted its limit, so failures cost attempts again", "limit", e.OutageLimit, "error", o.cause)
		o.expired = true
		e.endPause()
	case lasted >= announceAfter && e.faultyFillRoom():
		o.crowded = true
		e.endPause()
	case lasted >= announceAfter && !o.announced:
		e.Logger.Warn("events fail across keys and none succeeds, so the group is paused; it tries one at a time, and spends no attempts", "error", o.cause)
		o.announced = true
		e.Series.Add(metrics.Paused, 1)
	}
	if o.paused {
		e.endEmptyPause()
	}
	e.watchPressure()
	e.wakeWorker()
}
