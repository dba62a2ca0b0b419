package main

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

const (
	chaosKeys    = 1000
	chaosWorkers = 3
	chaosBatch   = 250
	// maxLead is how far the publisher runs ahead: more than a consumer holds, and
	// little enough that it is still publishing when a fault comes.
	maxLead = 6000
	// downtime is the least time for which a restarted node is away.
	downtime = 300 * time.Millisecond
	// outageTime is the least time for which an outage lasts.
	outageTime = 2 * time.Second
)

// chaosFault is one step of the schedule.
type chaosFault struct {
	killWorkers, restartNode bool
	// outage makes every handler fail for a while, during which the other faults come.
	outage bool
	// join adds a worker, and leave stops one with SIGTERM.
	join, leave bool
	// loseNode kills a node for good, if the broker is a cluster.
	loseNode bool
}

// The schedule follows progress and not the clock, so that each fault meets work
// in flight however fast the machine is.
var schedule = []chaosFault{
	{killWorkers: true},
	{outage: true},
	{killWorkers: true},
	{restartNode: true},
	{join: true},
	{killWorkers: true, outage: true},
	{killWorkers: true, restartNode: true},
	{join: true, leave: true},
	{killWorkers: true},
	{loseNode: true},
	{killWorkers: true},
}

// chaosRun is the state of the chaos scenario on one broker.
type chaosRun struct {
	*trial
	events int
	killer bool
	random *rand.Rand
	// firstNode is the node to restart first, where the nodes take turns.
	firstNode int
	// allowed is how many events may have been published by now.
	allowed atomic.Int64

	kills, restarts, lostNodes int
}

func chaos(flags *flag.FlagSet) func(*trial) {
	events := flags.Int("events", 50_000, "events on each broker")
	killer := flags.Bool("killer", false, "add an event that kills each process that handles it; singling it out takes a further minute")
	seed := flags.Uint64("seed", 1, "decides which nodes die, and which further consumers die with the one at work")
	return func(t *trial) {
		r := &chaosRun{trial: t, events: *events, killer: *killer, random: rand.New(rand.NewPCG(*seed, 0))}
		r.firstNode = int(*seed % uint64(t.broker.Nodes()))
		r.play()
	}
}

func (r *chaosRun) play() {
	defer func() {
		r.report("events", r.events)
		r.report("kills", r.kills)
		r.report("restarts", r.restarts)
		r.report("lostNodes", r.lostNodes)
	}()
	r.replaceWorkers()
	stopPurging := r.pub.keepPurging()
	waitForPublisher := r.background(r.publishAll)
	interval := r.events / (len(schedule) + 2)
	lead := min(maxLead, interval)
	for i, fault := range schedule {
		r.require("the next fault to fall due", func() bool {
			done := r.ledger.count()
			r.allow(done + lead)
			return done >= (i+1)*interval
		})
		// The fault must also meet publishes in flight.
		r.allowed.Add(int64(lead / 2))
		r.sleep(pollInterval)
		r.inflict(fault)
	}
	r.allow(r.events)
	waitForPublisher()
	r.finish()
	stopPurging()
}

// finish waits for the last events. Without healthy ones beside them, those that
// always fail would be taken for an outage, and never use up their attempts.
func (r *chaosRun) finish() {
	stop := r.pub.flow(200 * time.Millisecond)
	open := func() int { return r.ledger.open(r.events) }
	r.requireWhile(open, "every event to be handled or purged", func() bool {
		r.sleep(250 * time.Millisecond)
		return open() == 0
	})
	stop()
}

func (r *chaosRun) allow(events int) { r.allowed.Store(max(r.allowed.Load(), int64(events))) }

func (r *chaosRun) inflict(fault chaosFault) {
	r.log.Info("inflicting a fault", "fault", fault, "handled", r.ledger.count())
	if fault.outage {
		r.turnOn(downstreamDown)
		defer r.turnOff(downstreamDown)
		r.watch(outageTime)
	}
	if fault.leave {
		r.endWorker(r.busyWorker(), syscall.SIGTERM)
	}
	if fault.join {
		r.launchWorker(behavior{})
	}
	if fault.killWorkers {
		busy := r.busyWorker()
		for _, w := range slices.Clone(r.workers) {
			if w == busy || r.random.IntN(2) == 0 {
				r.endWorker(w, syscall.SIGKILL)
				r.kills++
			}
		}
	}
	if fault.restartNode {
		node := r.busyNode(r.firstNode + r.restarts)
		r.killNode(node)
		r.sleep(downtime)
		must.Do(r.broker.Restart(node))
		r.log.Info("restarted a node", "node", node)
		r.restarts++
	}
	if fault.loseNode && r.broker.Nodes() > 1 {
		r.killNode(r.busyNode(r.firstNode + r.restarts))
		r.lostNodes++
	}
	r.replaceWorkers()
}

func (r *chaosRun) replaceWorkers() {
	for len(r.workers) < chaosWorkers {
		r.launchWorker(behavior{})
	}
}

func (r *chaosRun) publishAll() {
	for first := 0; first < r.events; first += chaosBatch {
		for int64(first) > r.allowed.Load() {
			r.sleep(2 * time.Millisecond)
		}
		batch := r.pub.events(min(chaosBatch, r.events-first), chaosKeys)
		for i := range batch {
			batch[i].Fate = string(r.fateOf(first + i))
		}
		// A few go alone, so that both ways to publish meet the faults.
		alone := min(5, len(batch))
		for _, e := range batch[:alone] {
			r.pub.publish(e)
		}
		r.pub.publish(batch[alone:]...)
	}
}

// fateOf spreads the fates over the events. The divisors are primes, so that every key gets its share.
func (r *chaosRun) fateOf(number int) fate {
	// Using up the default attempts takes 30 seconds, so the events that do come first.
	early := number < 2*chaosKeys
	switch {
	case r.killer && number == chaosKeys/2:
		return kills
	case early && number%401 == 7:
		return failsAlways
	case early && number%409 == 11:
		return panicsAlways
	case number%1009 == 13:
		return malformed
	case number%1013 == 17:
		return invalid
	case number%1019 == 19:
		return refused
	case number%101 == 23:
		return failsOnce
	case number%499 == 29:
		return panicsOnce
	}
	return healthy
}
