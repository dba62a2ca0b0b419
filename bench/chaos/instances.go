package main

import (
	"flag"
	"syscall"
	"time"
)

// The scenarios in this file stop, freeze and add the instances of a group.

func failover(flags *flag.FlagSet) func(*trial) {
	signal := choiceFlag(flags, "signal", "what ends an instance", "kill", "term")
	times := flags.Int("times", 3, "how many times the working instance of three is ended")
	work := flags.Duration("work", 5*time.Millisecond, "how long a handler takes")
	backlog := flags.Int("backlog", 0, "events that wait at the start")
	return func(t *trial) {
		t.pub.publish(t.pub.events(*backlog, 1000)...)
		for range 3 {
			t.startWorker(behavior{Work: *work})
		}
		stop := t.pub.flow(10 * time.Millisecond)
		// With a backlog, the signals are spread over it.
		between := max(300, *backlog/(*times+2))
		var takeovers []time.Duration
		for range *times {
			t.requireHandled(between)
			from := time.Now()
			t.endWorker(t.busyWorker(), signals[*signal])
			t.requireHandled(100)
			if *backlog == 0 {
				// On Kafka the other partitions go on meanwhile, so progress alone shows no takeover.
				t.requireCaughtUp()
			}
			takeovers = append(takeovers, time.Since(from).Round(100*time.Millisecond))
			t.startWorker(behavior{Work: *work})
		}
		stop()
		t.report("takeovers", takeovers)
	}
}

func zombie(flags *flag.FlagSet) func(*trial) {
	length := flags.Duration("for", 0, "the least time for which the consumer is frozen; it stays so until another has done its work")
	return func(t *trial) {
		t.pub.publish(t.pub.events(6000, 100)...)
		frozen := t.startWorker(behavior{Work: 20 * time.Millisecond})
		t.requireHandled(200)
		// A freeze between the bus's check of its lease and the handler's first line is
		// nobody's fault. So the freeze comes when every handler is known to be running.
		t.turnOn(blocked(frozen.id))
		t.requireQuiet()
		frozen.Signal(syscall.SIGSTOP)
		from := time.Now()
		t.startWorker(behavior{})
		t.requireCaughtUp()
		t.report("takeover", time.Since(from).Round(time.Second))
		// The other instance's acks need a moment too.
		t.watch(max(*length-time.Since(from), 3*time.Second))

		t.turnOff(blocked(frozen.id))
		woke := time.Now()
		frozen.Signal(syscall.SIGCONT)
		t.watch(5 * time.Second)
		t.pub.publish(t.pub.events(500, 100)...)
		t.requireCaughtUp()
		stale := 0
		for _, e := range t.ledger.since(woke, started) {
			if e.Worker == frozen.id && e.repeat {
				stale++
			}
		}
		t.report("staleStarts", stale)
		if stale > 0 {
			t.fail("the consumer that woke started %d handlers for events that were handled already", stale)
		}
	}
}

// requireQuiet waits for a second in which nothing is added to the ledger.
func (t *trial) requireQuiet() {
	t.require("the handlers to block", func() bool {
		before := len(t.ledger.all())
		t.sleep(time.Second)
		return len(t.ledger.all()) == before
	})
}

func restarts(flags *flag.FlagSet) func(*trial) {
	signal := choiceFlag(flags, "signal", "what ends an instance", "term", "kill")
	times := flags.Int("times", 6, "how many restarts")
	shutdown := flags.Duration("shutdown", 0, "a shorter shutdown timeout, so that more restarts fit")
	work := flags.Duration("work", time.Second, "how long a handler takes")
	life := flags.Duration("life", 300*time.Millisecond, "from a process's first event to its signal")
	blip := flags.Duration("blip", 3*time.Second, "a downstream outage after the restarts")
	timed := flags.Bool("timed", true, "check how long a stop takes, and the rate afterwards")
	return func(t *trial) {
		// Handlers of 20 ms could do this many a second: 16 at once with keys, and one without.
		backlog := 10_000
		ideal := 800
		if t.channel == plainChannel {
			backlog = 1000
			ideal = 50
		}
		t.pub.publish(t.pub.events(backlog, 500)...)
		startWorking := func(b behavior) *worker {
			w := t.launchWorker(b)
			t.require("a handler to start", func() bool { return t.ledger.has(w.id, started) })
			return w
		}
		var slowestStop time.Duration
		for range *times {
			w := startWorking(behavior{Work: *work, Shutdown: *shutdown})
			t.watch(*life)
			slowestStop = max(slowestStop, t.endWorker(w, signals[*signal]))
		}
		from := time.Now()
		startWorking(behavior{Work: 20 * time.Millisecond})
		rate := t.rate(2 * time.Second)
		t.report("slowestStop", slowestStop)
		t.report("firstAttempt", t.ledger.since(from, started)[0].Attempt)
		t.report("rate", rate)
		t.report("deadAfterRestarts", t.pub.deadCount())
		if *timed && slowestStop > *work+2*time.Second {
			t.fail("a stop took %v, and a handler takes %v", slowestStop, *work)
		}
		if *timed && rate < ideal/2 {
			t.fail("%d events a second were handled after the restarts, and %d could be", rate, ideal)
		}
		if *signal == "term" {
			t.checkAttempts()
		}
		// Events whose attempts the restarts have used up now become dead letters.
		t.turnOn(downstreamDown)
		t.watch(*blip)
		t.turnOff(downstreamDown)
	}
}

// checkAttempts fails if an event has been charged with more attempts than its handler has had calls.
func (t *trial) checkAttempts() {
	calls := map[int]int{}
	for _, e := range t.ledger.since(time.Time{}, started) {
		calls[e.Number]++
		if e.Attempt > calls[e.Number] {
			t.fail("event %d was at attempt %d on call %d of its handler", e.Number, e.Attempt, calls[e.Number])
			return
		}
	}
}

func scaleOut(flags *flag.FlagSet) func(*trial) {
	backlog := flags.Int("backlog", 120_000, "events that wait at the start; they must outlast the measuring")
	return func(t *trial) {
		const wantedGain = 2.5
		b := behavior{Work: 5 * time.Millisecond}
		t.pub.publish(t.pub.events(*backlog, 1000)...)
		t.startWorker(b)
		t.requireHandled(500)
		one := t.rate(4 * time.Second)
		t.startWorker(b)
		t.startWorker(b)
		t.watch(7 * time.Second)

		from := time.Now()
		three := t.rate(4 * time.Second)
		active := map[int]bool{}
		for _, e := range t.ledger.since(from, handled) {
			active[e.Worker] = true
		}
		t.report("one", one)
		t.report("three", three)
		t.report("active", len(active))
		if float64(three) < wantedGain*float64(one) {
			t.fail("three instances handle %d events a second, and one handles %d", three, one)
		}
	}
}
