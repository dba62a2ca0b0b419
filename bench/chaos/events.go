package main

import (
	"crypto/rand"
	"encoding/base64"
	"flag"
	"fmt"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// In the scenarios of this file the events are the trouble: they are large, or their handlers fail.

func memory(flags *flag.FlagSet) func(*trial) {
	count := flags.Int("count", 2000, "events in the backlog")
	size := flags.Int("size", 256<<10, "bytes in each")
	limit := flags.Int("limit", 256, "MiB of peak resident memory; also the garbage collector's target")
	length := flags.Duration("for", 15*time.Second, "how long the slow consumer runs")
	return func(t *trial) {
		// Random text, so that compression does not shrink the backlog.
		noise := make([]byte, *size*3/4)
		must.Get(rand.Read(noise))
		padding := base64.StdEncoding.EncodeToString(noise)
		events := t.pub.events(*count, 100)
		for i := range events {
			events[i].Padding = padding
		}
		t.pub.publish(events...)

		slow := t.startWorker(behavior{Work: time.Second, MemoryLimit: int64(*limit) << 20})
		t.requireHandled(1)
		t.watch(*length)
		peak := must.Get(slow.PeakMemory()) >> 20
		t.report("backlogMiB", *count*len(padding)>>20)
		t.report("peakMiB", peak)
		if peak > *limit {
			t.fail("the consumer held %d MiB, and may hold %d", peak, *limit)
		}
		t.endWorker(slow, syscall.SIGKILL)
		t.startWorker(behavior{})
	}
}

func poison(*flag.FlagSet) func(*trial) {
	return func(t *trial) {
		t.pub.publish(t.pub.events(100, 100)...)
		t.pub.publish(t.pub.event("poison", kills))
		t.pub.publish(t.pub.events(2000, 100)...)
		t.launchWorker(behavior{Work: 5 * time.Millisecond})
	}
}

func outage(flags *flag.FlagSet) func(*trial) {
	length := flags.Duration("for", time.Minute, "how long every handler fails")
	keys := flags.Int("keys", 1000, "how many keys there are")
	rate := flags.Int("rate", 100, "events a second")
	return func(t *trial) {
		const afterwards = 5 * time.Second
		t.startWorker(behavior{})
		from := time.Now()
		t.turnOn(downstreamDown)
		waitForPublisher := t.background(func() {
			for elapsed := time.Duration(0); elapsed < *length+afterwards; elapsed += time.Second {
				t.sleep(time.Until(from.Add(elapsed)))
				t.pub.publish(t.pub.events(*rate, *keys)...)
			}
		})
		t.watch(*length)
		t.turnOff(downstreamDown)
		ended := time.Now()
		waitForPublisher()
		t.settle()
		t.report("failedCalls", len(t.ledger.since(from, failed)))
		t.report("caughtUpWithin", time.Since(ended).Round(time.Second))
	}
}

func hotKey(flags *flag.FlagSet) func(*trial) {
	const others = 1000
	hot := flags.Int("hot", 5000, "events of the failing key, ahead of 1,000 healthy ones")
	limit := flags.Duration("watch", 10*time.Second, "how long the healthy ones may take")
	return func(t *trial) {
		for range *hot {
			t.pub.publish(t.pub.event("hot", failsUntilFixed))
		}
		t.pub.publish(t.pub.events(others, 100)...)
		t.startWorker(behavior{})
		from := time.Now()
		t.require("the healthy events", func() bool { return t.ledger.count() == others || time.Since(from) > *limit })
		done := t.ledger.count()
		t.report("healthyHandled", done)
		t.report("within", time.Since(from).Round(time.Millisecond))
		if done < others {
			t.fail("%d of %d events of other keys were handled in %v", done, others, *limit)
		}
		t.turnOn(bugFixed)
		// On a slow machine the hot key's first event may have used up its attempts by now.
		t.require("the hot key to recover", func() bool {
			must.Get(t.pub.bus.DeadLetters(bus.DeadLetterFilter{}).Replay(t.ctx))
			t.sleep(time.Second)
			return t.ledger.count() == others+*hot
		})
	}
}

func deadKey(flags *flag.FlagSet) func(*trial) {
	const others = 500
	keys := flags.Int("keys", 1, "keys whose first event is refused")
	instances := flags.Int("instances", 1, "instances after the restart")
	return func(t *trial) {
		publishBadKeys := func(each int, f fate) {
			var events []steps.Step
			for i := range each * *keys {
				events = append(events, t.pub.event(fmt.Sprint("bad-", i%*keys), f))
			}
			t.pub.publish(events...)
		}
		publishOthers := func(total int) {
			t.pub.publish(t.pub.events(others, 50)...)
			t.require("the other keys", func() bool { return t.ledger.count() >= total })
			t.watch(3 * time.Second)
		}
		first := t.startWorker(behavior{})
		publishBadKeys(1, refusedUntilFixed)
		publishBadKeys(19, healthy)
		publishOthers(others)
		t.endWorker(first, syscall.SIGTERM)

		t.turnOn(bugFixed)
		for range *instances {
			t.startWorker(behavior{})
		}
		publishBadKeys(5, healthy)
		publishOthers(2 * others)
		early := t.ledger.count() - 2*others
		t.report("handledPastTheLetter", early)
		if early > 0 {
			t.fail("%d events were handled while an earlier one of their key was a dead letter", early)
		}
		must.Get(t.pub.bus.DeadLetters(bus.DeadLetterFilter{}).Replay(t.ctx))
	}
}
