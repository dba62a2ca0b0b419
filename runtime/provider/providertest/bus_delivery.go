package providertest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
)

var deliveryTests = []test{
	{name: "BusEnvelope", run: busEnvelope},
	{name: "BusGroups", run: busGroups},
	{name: "BusRetries", run: busRetries},
	{name: "BusOrderThroughRetries", run: busOrderThroughRetries},
	{name: "BusOrderThroughInstances", run: busOrderThroughInstances},
	{name: "BusDrain", run: busDrain},
	{name: "BusShutdownTimeout", run: busShutdownTimeout},
	{name: "BusServerRestart", run: busServerRestart, restarts: true},
}

func busEnvelope(f *fixture) {
	d := f.keyed()
	var got ledger
	f.consume(d, "g", got.handle)
	// No broker carries this text in a header as it is.
	const awkward = " żółć\r\n100% \"sure\" "
	sent := step{Key: awkward, N: 1, Text: awkward}
	at := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	receipt := f.instance().emit(d, sent, bus.WithSummary(awkward), bus.WithActor("user", awkward), bus.WithCorrelationID("chain"), bus.WithTime(at))
	f.handled(&got, 1)

	e := got.all()[0]
	if e.Payload != sent || e.Type != d.Message.Name() || e.EntityID != awkward || e.Attempt != 1 {
		f.Errorf("got %+v", e)
	}
	if f.caps.Headers && (e.ID != receipt.ID || e.Summary != awkward || e.Actor.ID != awkward || e.CorrelationID != "chain" || !e.Time.Equal(at) || e.Source != "evgentest") {
		f.Errorf("the envelope of %s came as %+v", receipt.ID, e.Envelope)
	}
}

func busGroups(f *fixture) {
	d := f.keyed()
	var billing, shipping, observed ledger
	f.consume(d, "billing", billing.handle)
	f.consume(d, "shipping", shipping.handle)
	f.consume(d, "", observed.handle, bus.Observe())
	publisher := f.instance()
	for n := range 3 {
		publisher.emit(d, step{Key: "a", N: n})
	}
	for _, l := range []*ledger{&billing, &shipping, &observed} {
		f.handled(l, 0, 1, 2)
	}
}

// busRetries has no key, so that a provider that can defer does.
func busRetries(f *fixture) {
	d := define(f.describe(false), stepMessage(bus.Def{Type: "step.taken"}))
	var tried ledger
	i := f.consume(d, "g", func(_ context.Context, e stepEvent) error {
		defer tried.add(e)
		switch tried.len() {
		case 0:
			return errFailed
		case 1:
			panic(errFailed)
		}
		return nil
	})
	i.emit(d, step{})
	f.eventually("three attempts", func() bool { return tried.len() >= 3 })
	time.Sleep(glance)
	var attempts []int
	for _, e := range tried.all() {
		attempts = append(attempts, e.Attempt)
	}
	if !slices.Equal(attempts, []int{1, 2, 3}) {
		f.Errorf("the attempts were %v", attempts)
	}
	i.awaitLetters(0)
}

var keys = []string{"a", "b", "c", "d", "e"}

// emitRounds publishes, for each key, the numbers from and so on up to but without end.
func (i *instance) emitRounds(d steps, from, end int) {
	i.f.Helper()
	for n := from; n < end; n++ {
		for _, key := range keys {
			i.emit(d, step{Key: key, N: n})
		}
	}
}

// handledInOrder waits until each key has reached end. An event may be handled
// again, but none for the first time before all that precede it.
func (f *fixture) handledInOrder(l *ledger, end int) {
	f.Helper()
	f.eventually("every key's last event", func() bool {
		next := map[string]int{}
		for _, e := range l.all() {
			switch s := e.Payload; {
			case s.N > next[s.Key]:
				f.Fatalf("key %s: %d was handled before %d", s.Key, s.N, next[s.Key])
			case s.N == next[s.Key]:
				next[s.Key]++
			}
		}
		return !slices.ContainsFunc(keys, func(key string) bool { return next[key] < end })
	})
}

// flaky fails the first attempt at every third event.
func flaky(l *ledger) handler {
	var failed sync.Map
	return func(ctx context.Context, e stepEvent) error {
		if _, before := failed.LoadOrStore(e.Payload, true); !before && e.Payload.N%3 == 0 {
			return errFailed
		}
		return l.handle(ctx, e)
	}
}

func busOrderThroughRetries(f *fixture) {
	d := f.keyed()
	var done ledger
	usual := flaky(&done)
	i := f.consume(d, "g", func(ctx context.Context, e stepEvent) error {
		// One key keeps failing until another is through, which it must not hold up.
		if e.Payload.Key == "a" && !slices.ContainsFunc(done.all(), func(e stepEvent) bool { return e.Payload == step{Key: "b", N: 9} }) {
			return errFailed
		}
		return usual(ctx, e)
	}, bus.MaxDeliver(1<<20))
	i.emitRounds(d, 0, 10)
	f.handledInOrder(&done, 10)
	if done.len() != 10*len(keys) {
		f.Errorf("%d events were handled %d times in all", 10*len(keys), done.len())
	}
}

func busOrderThroughInstances(f *fixture) {
	f.need(f.caps.Order, "order across instances")
	d := f.keyed()
	var done ledger
	h := flaky(&done)
	publisher := f.instance()
	running := []*instance{f.consume(d, "g", h), f.consume(d, "g", h)}
	const rounds, each = 3, 7
	for round := range rounds {
		// Each one leaves with a retry waiting and later events held behind it.
		publisher.emitRounds(d, round*each, (round+1)*each)
		running[0].quit()
		running = append(running[1:], f.consume(d, "g", h))
	}
	f.handledInOrder(&done, rounds*each)
	publisher.awaitLetters(0)
}

func busDrain(f *fixture) {
	d := f.keyed()
	followUps := f.keyed()
	var entered, followed, afterwards ledger
	f.consume(followUps, "g", followed.handle)
	release := make(chan struct{})
	i := f.instance()
	i.start(d.Subscribe(groupOf(d, "g"), func(ctx context.Context, e stepEvent) error {
		entered.add(e)
		<-release
		_, err := followUps.Publish(ctx, i.Bus, e.Payload)
		return err
	}))
	publisher := f.instance()
	publisher.emit(d, step{Key: "a", N: 1})
	f.handled(&entered, 1)
	time.AfterFunc(glance, func() { close(release) })
	i.quit()
	f.handled(&followed, 1)

	// The handler finished, so its event is not delivered again.
	f.consume(d, "g", afterwards.handle)
	publisher.emit(d, step{Key: "a", N: 2})
	f.handled(&afterwards, 2)
}

func busShutdownTimeout(f *fixture) {
	f.need(f.caps.Groups, "groups")
	d := f.keyed()
	var entered, done ledger
	stuck := bus.New(f.broker.Connect(f.T), bus.WithShutdownTimeout(time.Second))
	f.Cleanup(func() { stuck.Close(f.ctx) })
	_, err := stuck.Subscribe(f.ctx, d.Subscribe(groupOf(d, "g"), func(ctx context.Context, e stepEvent) error {
		entered.add(e)
		<-ctx.Done()
		return ctx.Err()
	}, bus.AckWait(max(f.broker.AckWait, 2*time.Second))))
	f.must(err)
	f.instance().emit(d, step{Key: "a", N: 1})
	f.handled(&entered, 1)
	if stuck.Close(f.ctx) == nil {
		f.Error("Close cancelled a handler and reported nothing")
	}
	f.consume(d, "g", done.handle, bus.AckWait(max(f.broker.AckWait, 2*time.Second)))
	f.handled(&done, 1)
}

func busServerRestart(f *fixture) {
	f.need(f.broker.Restart != nil, "restart")
	f.need(f.caps.Groups, "groups")
	d := f.keyed()
	var done ledger
	f.consume(d, "g", flaky(&done), bus.AckWait(max(f.broker.AckWait, 2*time.Second)))
	publisher := f.instance()
	publisher.emitRounds(d, 0, 5)

	f.restart()
	f.eventually("a publish after the restart", func() bool {
		_, err := d.Publish(f.ctx, publisher.Bus, step{Key: "probe"}, bus.WithTimeout(5*time.Second))
		return err == nil
	})
	publisher.emitRounds(d, 5, 10)
	f.handledInOrder(&done, 10)
}
