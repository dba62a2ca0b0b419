package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// apply is a handler with an effect on the database, which also publishes.
func (r *rig[Tx]) apply(ctx context.Context, e changeEvent) error {
	if _, err := r.driver.In(r.box.Tx(ctx)).Exec(ctx, fmt.Sprintf("INSERT INTO %seffects VALUES ('%s', 1)", r.prefix, e.Payload)); err != nil {
		return err
	}
	_, err := followed.Publish(ctx, (*bus.Bus)(core.BusOf(bus.Received(ctx))), e.Payload)
	return err
}

var repeats atomic.Int32

// deliver publishes an event that the broker does not drop as a repeat.
func (r *rig[Tx]) deliver(key string, version int) {
	c := change{Key: key, Version: version}
	must(changed.Publish(r.Context(), r.bus, c, bus.WithID(c.String()), bus.WithDedupID(fmt.Sprint(repeats.Add(1)))))
}

// expectEffects waits until the handlers are done. Each effect must have come with one event in the outbox.
func (r *rig[Tx]) expectEffects(want int) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	r.ok(r.broker.WaitIdle(ctx))
	if effects, events := r.rows("effects"), r.rows("outbox"); effects != want || events != want {
		r.Fatalf("%d effects and %d events in the outbox, want %d", effects, events, want)
	}
}

func testInboxSkipsRepeats[Tx any](r *rig[Tx]) {
	r.start(r.bus, changed.Subscribe("g", r.apply, r.box.Once()), changed.Subscribe("other", r.apply, r.box.Once()))
	r.deliver("a", 1)
	r.deliver("a", 1)
	r.deliver("a", 2)
	r.expectEffects(4)
	r.await("the count of repeats", func() bool { return r.gauge(metrics.Skipped) == 2 && r.gauge(metrics.Handled) == 4 })
}

// The first handler stands still in its transaction, as on a frozen instance, while the repeat arrives.
func testInboxRace[Tx any](r *rig[Tx]) {
	for round, outcome := range []error{nil, bus.Permanent(errors.New("failed"))} {
		var entered, calls atomic.Int32
		count := bus.Interceptor{Handle: func(next bus.HandleFunc) bus.HandleFunc {
			return func(ctx context.Context, h *bus.Handling) error {
				entered.Add(1)
				return next(ctx, h)
			}
		}}
		thawed, thaw := context.WithCancel(r.Context())
		running := r.start(r.bus, changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
			err := r.apply(ctx, e)
			if calls.Add(1) > 1 || err != nil {
				return err
			}
			<-thawed.Done()
			return outcome
		}, r.box.Once(), bus.Unordered(), bus.Intercept(count)))
		r.deliver("a", round)
		r.deliver("a", round)
		r.await("both attempts", func() bool { return entered.Load() == 2 && calls.Load() > 0 })
		time.Sleep(200 * time.Millisecond)
		thaw()
		r.expectEffects(round + 1)
		r.ok(running.Stop(r.Context()))
	}
}

func testInboxRollsBack[Tx any](r *rig[Tx]) {
	r.start(r.bus, changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		r.ok(r.box.Transact(ctx, func(ctx context.Context, _ Tx) error { return r.apply(ctx, e) }))
		switch e.Attempt {
		case 1:
			must(followed.Publish(ctx, r.bus, change{Key: "direct"}, outbox.Direct()))
			return errors.New("failed")
		case 2:
			panic("failed")
		}
		return nil
	}, r.box.Once(), bus.Backoff(time.Millisecond)))
	r.deliver("a", 1)
	r.expectEffects(1)
	if n := len(r.messages()); n != 2 {
		r.Errorf("the broker has %v, want only the cause and the direct event", r.events())
	}
}

// An interceptor that calls the handler again, or hides its error, must not commit a failed call.
func testInboxAndInterceptors[Tx any](r *rig[Tx]) {
	twice := bus.Interceptor{Handle: func(next bus.HandleFunc) bus.HandleFunc {
		return func(ctx context.Context, h *bus.Handling) error {
			_ = next(ctx, h)
			_ = next(ctx, h)
			return nil
		}
	}}
	var calls atomic.Int32
	r.start(r.bus, changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		r.ok(r.apply(ctx, e))
		if calls.Add(1) == 2 {
			return nil
		}
		return errors.New("failed")
	}, r.box.Once(), bus.Intercept(twice)))
	r.deliver("a", 1)
	r.deliver("a", 2)
	r.expectEffects(1)
}

func testInboxReplay[Tx any](r *rig[Tx]) {
	var fixed atomic.Bool
	r.start(r.bus, changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		if err := r.apply(ctx, e); err != nil || fixed.Load() {
			return err
		}
		return bus.Permanent(errors.New("a bug"))
	}, r.box.Once(), bus.ContinueAfterDeadLetter()))
	r.deliver("a", 1)
	r.deliver("a", 1)
	r.expectEffects(0)
	fixed.Store(true)
	if n := must(r.bus.DeadLetters(bus.DeadLetterFilter{}).Replay(r.Context())); n != 2 {
		r.Fatalf("%d were replayed", n)
	}
	r.expectEffects(1)
}

// A deploy swaps a subscription that has the inbox with one of the same group that has none.
func testInboxAfterASwap[Tx any](r *rig[Tx]) {
	once := changed.Subscribe("g", r.apply, r.box.Once())
	plain := changed.Subscribe("g", func(context.Context, changeEvent) error { return nil })
	for version, subs := range [][]bus.Subscription{{once, plain}, {plain, once}, {once}} {
		instance, _ := r.newBus()
		running := r.start(instance, subs...)
		r.deliver("a", max(version-1, 0))
		r.deliver("a", version)
		r.expectEffects(version + 1)
		r.ok(running.Stop(r.Context()))
	}
}

func testInboxRefusesTwoHandlers[Tx any](r *rig[Tx]) {
	regional := &model.ChannelOf[bus.None]{}
	regional.Spec = provider.Channel{Name: "regional", Address: "things.{region}"}
	regional.Messages = changed.Channel.Messages
	generated.NewDocument("service", []*model.Channel{&regional.Channel}, nil)
	in := func(region ...string) bus.Subscription {
		op := &bus.Operation{Name: "regional", Channel: &regional.Channel, Delivery: bus.Delivery{Group: "g"}}
		where := core.PlanOption(func(p *core.Plan) {
			for _, name := range region {
				p.Where.Set("region", name)
			}
		})
		return bus.Subscribe(op, []bus.Handler{bus.On(regional, changed.Message, r.apply)}, where, r.box.Once())
	}
	once := changed.Subscribe("g", r.apply, r.box.Once())
	for name, subs := range map[string][]bus.Subscription{
		"two subscriptions":     {once, once},
		"two handlers":          {changed.Subscribe("g", r.apply, bus.On(changed.Channel, changed.Message, r.apply), r.box.Once())},
		"overlapping addresses": {in(), in("eu")},
	} {
		_, err := r.bus.Subscribe(r.Context(), subs...)
		if err == nil || !strings.Contains(err.Error(), "its own group") {
			r.Errorf("%s: got %v", name, err)
		}
	}
	r.start(r.bus, in("eu"), in("us"), once)
}

func testInboxBatch[Tx any](r *rig[Tx]) {
	for _, key := range []string{"a", "a", "bad", "b"} {
		r.deliver(key, 1)
	}
	r.deliver("bad", 2)
	handle := func(ctx context.Context, events []changeEvent) error {
		r.box.Tx(ctx)
		errs := make(bus.BatchErrors, len(events))
		for i, e := range events {
			errs[i] = r.apply(bus.BatchContext(ctx, i), e)
			if e.ID == "bad1" {
				errs[i] = bus.Permanent(errors.New("failed"))
			}
		}
		return errs
	}
	op := &bus.Operation{Name: "batch", Channel: &changed.Channel.Channel, Delivery: bus.Delivery{Group: "g"}}
	gather := []bus.Handler{generated.Gather[*changeEvent](changed.Channel, changed.Message)}
	r.start(r.bus, generated.SubscribeBatch(op, gather, handle, r.box.Once(), bus.DeliverAll(), bus.BatchWait(300*time.Millisecond)))
	r.await("the good events", func() bool { return r.rows("effects") >= 2 })
	r.expectEffects(2)
	if n := r.number(r.driver.Pool(), "SELECT count(DISTINCT name) FROM t_effects WHERE name IN ('a1', 'b1')"); n != 2 {
		r.Error("the effects are not those of a1 and b1")
	}
}

func testInboxForgets[Tx any](r *rig[Tx]) {
	day := (24 * time.Hour).Milliseconds()
	for _, age := range []int64{29, 31} {
		r.exec(r.driver.Pool(), fmt.Sprintf("INSERT INTO t_inbox VALUES ('%016d', %d)", age, time.Now().UnixMilli()-age*day))
	}
	r.start(r.bus, changed.Subscribe("g", r.apply, r.box.Once()))
	r.deliver("a", 1)
	r.expectEffects(1)
	oldest := r.number(r.driver.Pool(), "SELECT min(handled_at) FROM t_inbox")
	if days := (time.Now().UnixMilli() - int64(oldest)) / day; r.rows("inbox") != 2 || days != 29 {
		r.Errorf("%d records are left, the oldest of %d days", r.rows("inbox"), days)
	}
}

func testInboxRefusesWhatItCannot[Tx any](r *rig[Tx]) {
	if _, err := r.bus.Subscribe(r.Context(), changed.Subscribe("", r.apply, bus.Observe(), r.box.Once())); err == nil || !strings.Contains(err.Error(), "observer") {
		r.Errorf("an observer: got %v", err)
	}
	other, _ := r.newBus()
	r.start(r.bus, changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		if _, err := followed.Publish(ctx, other, e.Payload); err == nil || !strings.Contains(err.Error(), "another bus") {
			r.Errorf("another bus: got %v", err)
		}
		bus.TakeOver(ctx)(nil)
		return r.apply(ctx, e)
	}, r.box.Once()))
	r.deliver("a", 1)
	r.expectEffects(0)
	r.await("the dead letter", func() bool { return r.gauge(metrics.DeadLetters) == 1 })
}
