package providertest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// These tests are of what the bus builds on a provider's dead letters: events that wait in the broker.
var waitingTests = []test{
	{name: "BusWaitBehindLetter", run: busWaitBehindLetter},
	{name: "BusReplayWhileStopped", run: busReplayWhileStopped},
	{name: "BusHotKey", run: busHotKey},
}

func (f *fixture) needWaiting() {
	_, stores := f.p.Provider.(provider.DeadLetterStore)
	f.need(stores && f.caps.Groups && f.caps.Order, "durable dead letters")
}

// awaitWaiting waits until n events wait in the broker.
func (i *instance) awaitWaiting(n int) {
	i.f.Helper()
	i.awaitWaitingBetween(n, n)
}

func (i *instance) awaitWaitingBetween(least, most int) {
	i.f.Helper()
	seen := 0
	fits := func() bool { return least <= seen && seen <= most }
	defer func() {
		if !fits() {
			i.f.Logf("%d events waited at the last look, want %d to %d", seen, least, most)
		}
	}()
	i.f.eventually("the events that wait", func() bool {
		lines, err := i.DeadLetters(bus.DeadLetterFilter{}).Waiting(i.f.ctx)
		i.f.must(err)
		total := 0
		for _, line := range lines {
			total += line.Events
		}
		seen = total
		return fits()
	})
}

// refusingFirst refuses each key's first event for good, until fixed is set.
func refusingFirst(fixed *atomic.Bool, l *ledger) handler {
	return func(ctx context.Context, e stepEvent) error {
		if e.Payload.N == 0 && e.Payload.Key != "healthy" && !fixed.Load() {
			return bus.Permanent(errFailed)
		}
		return l.handle(ctx, e)
	}
}

// busWaitBehindLetter has several keys and instances, so that on a broker with
// partitions the releases must find the instances that hold them.
func busWaitBehindLetter(f *fixture) {
	f.needWaiting()
	d := f.keyed()
	var fixed atomic.Bool
	var done ledger
	h := refusingFirst(&fixed, &done)
	first := f.consume(d, "g", h)
	operator := f.instance()
	operator.emitRounds(d, 0, 3)
	operator.awaitLetters(len(keys))
	operator.awaitWaiting(2 * len(keys))
	first.quit()

	f.consume(d, "g", h)
	f.consume(d, "g", h)
	operator.emitRounds(d, 3, 5)
	operator.emit(d, step{Key: "healthy"})
	// The second instance may take over an event that is stored but not yet acked, and store it again.
	operator.awaitWaitingBetween(4*len(keys), 6*len(keys))
	f.eventually("the healthy key's event", func() bool { return done.len() > 0 })
	if i := slices.IndexFunc(done.all(), func(e stepEvent) bool { return e.Payload.Key != "healthy" }); i >= 0 {
		f.Fatalf("%+v was handled before its key's dead letter", done.all()[i].Payload)
	}

	fixed.Store(true)
	operator.replayAll(len(keys))
	operator.emitRounds(d, 5, 7)
	f.handledInOrder(&done, 7)
	operator.awaitLetters(0)
	operator.awaitWaiting(0)
}

// busReplayWhileStopped replays one letter and purges another while the group is down, with later events in its backlog.
func busReplayWhileStopped(f *fixture) {
	f.needWaiting()
	d := f.keyed()
	var fixed atomic.Bool
	var done ledger
	h := refusingFirst(&fixed, &done)
	first := f.consume(d, "g", h)
	operator := f.instance()
	operator.emit(d, step{Key: "replayed", N: 0})
	operator.emit(d, step{Key: "purged", N: 0})
	operator.emit(d, step{Key: "purged", N: 1})
	letters := operator.awaitLetters(2)
	operator.awaitWaiting(1)
	first.quit()

	operator.emit(d, step{Key: "replayed", N: 1})
	for _, l := range letters {
		one := operator.DeadLetters(bus.DeadLetterFilter{ID: l.ID})
		act := one.Replay
		if string(l.Message.Body) == `{"key":"purged","n":0}` {
			act = one.Purge
		}
		_, err := act(f.ctx)
		f.must(err)
	}
	fixed.Store(true)
	f.consume(d, "g", h)
	f.eventually("three events", func() bool { return done.len() >= 3 })
	byKey := map[string][]int{}
	for _, e := range done.all() {
		byKey[e.Payload.Key] = append(byKey[e.Payload.Key], e.Payload.N)
	}
	if !slices.Equal(byKey["replayed"], []int{0, 1}) || !slices.Equal(byKey["purged"], []int{1}) {
		f.Errorf("handled %v", byKey)
	}
}

// busHotKey has a failing key with more events than a consumer may hold. The instance that set them aside stops, and the next must find them.
func busHotKey(f *fixture) {
	f.needWaiting()
	const events = 60
	d := f.keyed()
	var fixed atomic.Bool
	var hot, others ledger
	h := func(ctx context.Context, e stepEvent) error {
		if e.Payload.Key != "hot" {
			return others.handle(ctx, e)
		}
		if !fixed.Load() {
			return errFailed
		}
		return hot.handle(ctx, e)
	}
	opts := []bus.SubscribeOption{bus.MaxAckPending(16), bus.Backoff(time.Hour)}
	first := f.consume(d, "g", h, opts...)
	publisher := f.instance()
	for n := range events {
		publisher.emit(d, step{Key: "hot", N: n})
	}
	publisher.emitRounds(d, 0, 2)
	f.handledInOrder(&others, 2)
	publisher.awaitWaiting(events)
	first.quit()

	fixed.Store(true)
	f.consume(d, "g", h, opts...)
	want := make([]int, events)
	for n := range want {
		want[n] = n
	}
	f.handled(&hot, want...)
	publisher.awaitWaiting(0)
}
