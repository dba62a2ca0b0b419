package providertest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

var failureTests = []test{
	{name: "BusDeadLetters", run: busDeadLetters},
	{name: "BusAmbiguous", run: busAmbiguous},
	{name: "BusUndecryptable", run: busUndecryptable},
	{name: "BusCrashed", run: busCrashed},
	{name: "BusBystander", run: busBystander},
	{name: "BusReplay", run: busReplay},
	{name: "BusSizeLimit", run: busSizeLimit},
}

// inject publishes body to d's channel, as a program that does not use evgen would.
func (f *fixture) inject(d steps, body string, headers ...provider.Header) {
	f.Helper()
	f.provision(f.p, &d.Channel.Spec)
	m := f.message(&d.Channel.Spec, body)
	m.Headers = headers
	f.send(m)
}

func busDeadLetters(f *fixture) {
	d := f.keyed()
	var done ledger
	i := f.consume(d, "g", func(ctx context.Context, e stepEvent) error {
		switch e.Payload.Text {
		case "permanent":
			return bus.Permanent(errFailed)
		case "failing":
			return errFailed
		case "panicking":
			panic(errFailed)
		}
		return done.handle(ctx, e)
	}, bus.MaxDeliver(3), bus.ContinueAfterDeadLetter())

	type outcome struct {
		reason   provider.Reason
		attempts int
	}
	want := map[string]outcome{
		`{"key":`:                          {provider.ReasonMalformed, 1},
		`{"key":"key","n":-1}`:             {provider.ReasonInvalid, 1},
		`{"key":"key","text":"permanent"}`: {provider.ReasonPermanent, 1},
		`{"key":"key","text":"failing"}`:   {provider.ReasonExhausted, 3},
		`{"key":"key","text":"panicking"}`: {provider.ReasonExhausted, 3},
	}
	for body := range want {
		f.inject(d, body)
	}
	if f.caps.Headers {
		want[`{"key":"key"}`] = outcome{provider.ReasonUnknown, 1}
		f.inject(d, `{"key":"key"}`,
			provider.Header{Name: f.caps.AttributePrefix + "specversion", Value: "1.0"},
			provider.Header{Name: f.caps.AttributePrefix + "type", Value: "step.unheard-of"})
	}
	// None of them holds up its key for good.
	f.inject(d, `{"key":"key","n":1}`)
	f.handled(&done, 1)

	for _, l := range i.awaitLetters(len(want)) {
		body := string(l.Message.Body)
		if got := (outcome{l.Reason, l.Attempts}); got != want[body] || l.Group != groupOf(d, "g") || l.Error == "" || l.DeadAt.IsZero() {
			f.Errorf("%s: got %+v, want %+v", body, l, want[body])
		}
	}
	purged, err := i.DeadLetters(bus.DeadLetterFilter{Reason: provider.ReasonExhausted}).Purge(f.ctx)
	f.must(err)
	i.awaitLetters(len(want) - 2)
	if purged != 2 {
		f.Errorf("%d letters were purged, want 2", purged)
	}
}

func (i *instance) expectLetter(reason provider.Reason) {
	i.f.Helper()
	if l := i.awaitLetters(1)[0]; l.Reason != reason {
		i.f.Errorf("got a dead letter for being %s (%s), want %s", l.Reason, l.Error, reason)
	}
}

func (f *fixture) never(_ context.Context, e stepEvent) error {
	f.Errorf("the handler was given %+v", e)
	return nil
}

func busAmbiguous(f *fixture) {
	d := define(f.describe(false), stepMessage(bus.Def{Type: "step.taken"}), stepMessage(bus.Def{Type: "step.undone"}))
	i := f.consume(d, "g", f.never)
	f.inject(d, `{"n":1}`)
	i.expectLetter(provider.ReasonAmbiguous)
}

// wrongKeys takes every body for ciphertext, and can open none.
type wrongKeys struct{ bus.Keys }

func (wrongKeys) Sealed([]byte) bool { return true }

func (wrongKeys) Open([]byte) ([]byte, string, string, error) {
	return nil, "", "", errors.New("authentication failed")
}

func busUndecryptable(f *fixture) {
	d := define(f.describe(false), stepMessage(bus.Def{Type: "step.taken", Encrypt: true}))
	i := f.instance(bus.WithKeys(wrongKeys{}))
	i.start(d.Subscribe(groupOf(d, "g"), f.never))
	f.inject(d, "\x00\xff")
	i.expectLetter(provider.ReasonUndecryptable)
}

func busCrashed(f *fixture) {
	f.need(f.broker.CountsDeliveries, "delivery count")
	d := f.keyed()
	s := f.subscription(&d.Channel.Spec, "g")
	s.Ordered = true
	// Each of these stands for a process that died while it handled the event.
	for crash := range 4 {
		r := f.subscribe(s)
		if crash == 0 {
			f.inject(d, `{"key":"key"}`)
		}
		counter, ok := r.next().(provider.CrashCounter)
		f.need(ok, "crash count")
		_, err := counter.RaiseCrashCount(f.ctx)
		f.must(err)
		r.quit()
	}
	f.consume(d, "g", f.never, bus.MaxDeliver(1)).expectLetter(provider.ReasonCrashed)
}

// busBystander has an event wait for its retry each time that its process ends.
func busBystander(f *fixture) {
	f.need(f.broker.CountsDeliveries, "delivery count")
	d := f.keyed()
	for run := range 7 { // it is watched from the third, and four crashes would convict it
		i := f.consume(d, "g", func(context.Context, stepEvent) error { return errFailed }, bus.MaxDeliver(2), bus.Backoff(time.Hour))
		if run == 0 {
			i.emit(d, step{Key: "key"})
		}
		f.eventually("a failed attempt", func() bool { return i.Metrics().Total().Counts[metrics.Retried] > 0 })
		i.quit()
	}
	var l ledger
	i := f.consume(d, "g", l.handle, bus.MaxDeliver(2))
	f.handled(&l, 0)
	i.awaitLetters(0)
}

// untilFixed refuses every event for good, until fixed is set.
func untilFixed(fixed *atomic.Bool, l *ledger) handler {
	return func(ctx context.Context, e stepEvent) error {
		if !fixed.Load() {
			return bus.Permanent(errFailed)
		}
		return l.handle(ctx, e)
	}
}

func (i *instance) replayAll(want int) {
	i.f.Helper()
	n, err := i.DeadLetters(bus.DeadLetterFilter{}).Replay(i.f.ctx)
	i.f.must(err)
	if n != want {
		i.f.Fatalf("%d letters were replayed, want %d", n, want)
	}
}

func busReplay(f *fixture) {
	d := f.keyed()
	var fixed atomic.Bool
	var replayed, bystander ledger
	f.consume(d, "bystander", bystander.handle)
	i := f.consume(d, "failing", untilFixed(&fixed, &replayed))
	receipt := i.emit(d, step{Key: "a", N: 1})
	i.awaitLetters(1)

	// A replay that fails is a dead letter again.
	i.replayAll(1)
	i.awaitLetters(1)
	fixed.Store(true)
	i.replayAll(1)
	f.handled(&replayed, 1)
	if e := replayed.all()[0]; f.caps.Headers && e.ID != receipt.ID || e.Attempt != 1 {
		f.Errorf("event %s was replayed as %+v", receipt.ID, e.Meta)
	}
	i.awaitLetters(0)
	i.emit(d, step{Key: "a", N: 2})
	f.handled(&replayed, 1, 2)
	f.handled(&bystander, 1, 2)
}

func busSizeLimit(f *fixture) {
	f.needWaiting()
	d := f.keyed()
	var fixed atomic.Bool
	var done ledger
	i := f.consume(d, "g", untilFixed(&fixed, &done))
	// Two events of each size share a key, so that one is a dead letter and the other waits behind it.
	accepted := 0
	// The text of a time varies in length, which would put only one of the two over the limit.
	now := bus.WithTime(time.Now())
	text := func(b []byte) string { return base64.StdEncoding.EncodeToString(b)[:len(b)] }
	largest := f.largest(func(body []byte) error {
		s := step{Key: fmt.Sprintf("%02d", accepted), Text: text(body)}
		_, err := d.Publish(f.ctx, i.Bus, s, now)
		if err == nil {
			accepted++
			_, second := d.Publish(f.ctx, i.Bus, s, now)
			f.must(second)
		}
		return err
	})
	i.awaitLetters(accepted)
	i.awaitWaiting(accepted)
	fixed.Store(true)
	i.replayAll(accepted)
	f.eventually("the replays", func() bool { return done.len() >= 2*accepted })
	if want := text(largest); !slices.ContainsFunc(done.all(), func(e stepEvent) bool { return e.Payload.Text == want }) {
		f.Errorf("the event at the limit, with %d bytes of text, did not come back whole", len(want))
	}
}
