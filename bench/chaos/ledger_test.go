package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestMain(m *testing.M) {
	serveChildren()
	os.Exit(m.Run())
}

func TestJudge(t *testing.T) {
	// Even and odd events have a key each, and the last one is poison.
	fates := []fate{healthy, healthy, failsOnce, healthy, refused}
	rightLetters := letters{4: provider.ReasonPermanent}
	for _, c := range []struct {
		name    string
		handled []int
		dead    letters
		want    string
		faults  int
	}{
		{"clean", []int{1, 3, 0, 2}, rightLetters, "lost=0 reordered=0 duplicates=0 dead=1", 0},
		{"repeated late", []int{0, 1, 2, 3, 0}, rightLetters, "lost=0 reordered=0 duplicates=1 dead=1", 0},
		{"not handled", []int{1, 2, 3}, rightLetters, "lost=1 reordered=0 duplicates=0 dead=1", 1},
		{"overtaken", []int{2, 0, 1, 3}, rightLetters, "lost=0 reordered=1 duplicates=0 dead=1", 1},
		{"poison dropped", []int{0, 1, 2, 3}, nil, "lost=1 reordered=0 duplicates=0 dead=0", 1},
		{"poison handled", []int{0, 1, 2, 3, 4}, rightLetters, "lost=0 reordered=0 duplicates=0 dead=1", 1},
		{"healthy but dead", []int{1, 2, 3}, letters{0: provider.ReasonExhausted, 4: provider.ReasonPermanent}, "lost=0 reordered=0 duplicates=0 dead=2", 1},
		{"wrong reason", []int{0, 1, 2, 3}, letters{4: provider.ReasonCrashed}, "lost=0 reordered=0 duplicates=0 dead=1", 1},
		{"stray letter", []int{0, 1, 2, 3}, letters{-1: provider.ReasonUnknown, 4: provider.ReasonPermanent}, "lost=0 reordered=0 duplicates=0 dead=2", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLedger(filepath.Join(t.TempDir(), ledgerFile))
			defer l.close()
			for number, f := range fates {
				l.record(entry{Action: confirmed, Number: number, Fate: f})
			}
			for _, number := range c.handled {
				l.record(entry{Action: handled, Number: number, Key: strconv.Itoa(number % 2)})
			}
			if v := l.judge(c.dead); v.String() != c.want || len(v.faults) != c.faults {
				t.Errorf("got %v with the faults %q, want %s with %d", v, v.faults, c.want, c.faults)
			}
		})
	}
}

func TestPurgedLettersAreJudged(t *testing.T) {
	l := newLedger(filepath.Join(t.TempDir(), ledgerFile))
	defer l.close()
	for number, f := range []fate{refused, healthy} {
		l.record(entry{Action: confirmed, Number: number, Fate: f})
		l.record(entry{Action: purged, Number: number, Reason: provider.ReasonPermanent})
	}
	want := []string{"event 1 is healthy, and is a dead letter (permanent)"}
	if v := l.judge(nil); v.lost != 0 || !slices.Equal(v.faults, want) {
		t.Errorf("got %v with the faults %q", v, v.faults)
	}
}

// A worker that acks before its work is done loses events when it stops, and a whole run must say so.
func TestRunNoticesLoss(t *testing.T) {
	const events = 20
	run := &trial{settings: settings{channel: keyedChannel, patience: 2 * time.Minute}, kind: broker.NATS, dir: t.TempDir()}
	v := run.run(t.Context(), func(run *trial) {
		careless := run.startWorker(behavior{AckFirst: true, Work: time.Hour})
		run.pub.publish(run.pub.events(events, events)...)
		run.require("the handlers to start", func() bool { return len(run.ledger.since(time.Time{}, started)) >= events })
		run.endWorker(careless, syscall.SIGTERM)

		run.startWorker(behavior{})
		run.pub.publish(run.pub.event("later", healthy))
		run.require("a later event", func() bool { return run.ledger.count() > 0 })
		run.patience = time.Second
	})
	if v.lost != events || !slices.Contains(v.faults, "event 0 is neither handled nor a dead letter") {
		t.Errorf("got %v with the faults %q, want lost=%d", v, v.faults, events)
	}
}
