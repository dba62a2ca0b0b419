package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/outbox"
)

func (r *rig[Tx]) cancel(id string) (cancelled bool) {
	r.ok(r.box.Transact(r.Context(), func(ctx context.Context, tx Tx) (err error) {
		cancelled, err = r.box.Cancel(ctx, tx, id)
		return err
	}))
	return cancelled
}

func testDelay[Tx any](r *rig[Tx]) {
	due := time.Now().Add(1500 * time.Millisecond).Truncate(time.Millisecond)
	r.write("a", 1)
	r.write("a", 3, outbox.At(due.Add(time.Millisecond)))
	id := r.write("a", 2, outbox.At(due))
	r.write("a", 2, outbox.At(due), bus.WithID(id))
	r.write("much later", 1, outbox.After(time.Hour))
	if !r.cancel(r.write("cancelled", 1, outbox.At(due))) {
		r.Error("Cancel did not find the event")
	}
	tx := r.begin()
	must(r.box.Cancel(r.Context(), tx, id))
	r.publish(tx, "rolled back", 1, outbox.At(due))
	r.rollback(tx)
	if stats := must(r.box.Stats(r.Context())); stats.Delayed != 3 {
		r.Errorf("got %+v", stats)
	}

	problems := make(chan error, 1)
	r.start(r.bus, changed.Subscribe("g", func(_ context.Context, e changeEvent) error {
		switch {
		case e.ID != id:
		case time.Now().Before(due) || !e.Time.Equal(due):
			problems <- fmt.Errorf("the event for %v came at %v with the time %v", due, time.Now(), e.Time)
		default:
			problems <- nil
		}
		return nil
	}), r.box.Relay())
	r.expect("a1 a2 a3")
	r.ok(<-problems)
	if r.cancel(id) {
		r.Error("an event was cancelled after it was sent")
	}
}

func testCancelRacesWithRelay[Tx any](r *rig[Tx]) {
	const n = 200
	events := changes(n, n)
	for i := range events {
		events[i].Options = []bus.PublishOption{outbox.After(0), bus.WithID(events[i].Payload.Key)}
	}
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, events, r.box.In(tx)))
	r.commit(tx)
	outcomes := map[string]int{}
	for i, e := range events {
		if i == 5 {
			r.start(r.bus, r.box.Relay())
		}
		if r.cancel(e.Payload.Key) {
			outcomes[e.Payload.Key]++
		}
	}
	r.awaitEmpty()
	for _, e := range r.events() {
		outcomes[e.Key]++
	}
	for _, e := range events {
		if count := outcomes[e.Payload.Key]; count != 1 {
			r.Errorf("%s was cancelled or sent %d times", e.Payload.Key, count)
		}
	}
}

func testOpenCancelHoldsUpNothing[Tx any](r *rig[Tx]) {
	r.needsConcurrentWriters()
	id := r.write("a", 1, outbox.After(0))
	r.write("b", 1, outbox.After(0))
	tx := r.begin()
	must(r.box.Cancel(r.Context(), tx, id))
	r.start(r.bus, r.box.Relay())
	r.expect("b1")
	r.rollback(tx)
	r.expect("b1 a1")
}

func testKit[Tx any](r *rig[Tx]) {
	k := bustest.New(r.T, changed.Channel.Document())
	// Each event sets off the next, ten minutes later.
	k.Start(r.box.Relay(), changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		_, err := changed.Publish(ctx, k.Bus, change{Key: "a", Version: e.Payload.Version + 1}, outbox.After(10*time.Minute))
		return err
	}, r.box.Once()))
	k.Deliver(change{Key: "a"})
	k.FailNextPublish(errors.New("down")) // the relay tries again
	for _, step := range []struct {
		advance time.Duration
		want    int
	}{{5 * time.Minute, 0}, {5 * time.Minute, 1}, {25 * time.Minute, 3}} {
		k.Advance(step.advance)
		if got := len(bustest.Published[change](k)); got != step.want {
			r.Fatalf("%d events were published, want %d", got, step.want)
		}
	}
}
