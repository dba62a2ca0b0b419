package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox/pgxbox"
)

func (r *rig) compareRelays() {
	costs := measure.Best(*rounds, 2, func(contender int) measure.Cost {
		return []func() measure.Cost{r.relayBacklog, r.forwardBacklog}[contender]()
	})
	fmt.Printf("relay of %d events: outbox %.0f/s, Watermill %.0f/s, %.1fx\n", *events, costs[0].Rate(), costs[1].Rate(), costs[1].Wall/costs[0].Wall)
}

// relayBacklog times a relay from its start until the stream has a whole backlog.
func (r *rig) relayBacklog() measure.Cost {
	batch := make([]bus.Outgoing[orders.Order, bus.None, bus.None], *events)
	for i := range batch {
		batch[i].Payload = sample(i)
	}
	must.Do(r.box.Transact(ctx, func(ctx context.Context, _ pgx.Tx) error {
		_, err := r.pub.SendKeyedBatch(ctx, batch)
		return err
	}))
	var running *bus.Running
	cost := r.timeArrival("orders.keyed", func() { running = must.Get(r.bus.Subscribe(ctx, r.box.Relay())) })
	must.Do(running.Stop(ctx))
	return cost
}

// timeArrival returns the cost of each event of the backlog that start sets moving to a subject.
func (r *rig) timeArrival(subject string, start func()) measure.Cost {
	stream := must.Get(r.js.Stream(ctx, must.Get(r.js.StreamNameBySubject(ctx, subject))))
	must.Do(stream.Purge(ctx))
	deadline := time.Now().Add(5 * time.Minute)
	return measure.Func(func() {
		start()
		for must.Get(stream.Info(ctx)).State.Msgs < uint64(*events) {
			if time.Now().After(deadline) {
				panic("the backlog did not arrive")
			}
			time.Sleep(10 * time.Millisecond)
		}
	}).Per(*events)
}

// latency times single events from the call of Commit to the handler, at about 40 a second.
// The relay has a box of its own, as on another instance, so no writer wakes it.
func (r *rig) latency() {
	arrived := make(chan time.Time)
	handler := orders.TakeKeyed(func(context.Context, orders.OrderChangedEvent) error {
		arrived <- time.Now()
		return nil
	}, bus.Group(fmt.Sprint("latency", time.Now().Unix())), bus.DeliverNew())
	running := must.Get(r.bus.Subscribe(ctx, must.Get(pgxbox.Open(ctx, r.pool)).Relay(), handler))
	const warmUp, n = 10, 400
	var times []time.Duration
	for i := range warmUp + n {
		tx := must.Get(r.pool.Begin(ctx))
		must.Get(r.pub.SendKeyed(ctx, sample(i), r.box.In(tx)))
		committing := time.Now()
		must.Do(tx.Commit(ctx))
		select {
		case at := <-arrived:
			times = append(times, at.Sub(committing).Round(100*time.Microsecond))
		case <-time.After(time.Minute):
			panic("an event did not arrive")
		}
		time.Sleep(time.Duration(i*7919%35000) * time.Microsecond) // uneven, so as not to fall in step with the polls
	}
	must.Do(running.Stop(ctx))
	times = times[warmUp:]
	slices.Sort(times)
	fmt.Printf("commit to handler: median %v, p99 %v\n", times[n/2], times[n*99/100])
}

func (r *rig) idle() {
	running := must.Get(r.bus.Subscribe(ctx, r.box.Relay()))
	time.Sleep(7 * time.Second)
	const seconds = 10
	before := r.queries.Load()
	time.Sleep(seconds * time.Second)
	fmt.Printf("idle relay: %.1f queries/s\n", float64(r.queries.Load()-before)/seconds)
	must.Do(running.Stop(ctx))
}

// burdened measures again with a million delayed events, and a transaction that keeps deleted rows from being vacuumed.
func (r *rig) burdened() {
	r.exec(`INSERT INTO evgen_delayed (due_at, key_hash, address_hash, shard, id_digest, event)
		SELECT 32503680000000 + n, n, 0, n % 16, int8send(n), '' FROM generate_series(1::bigint, 1000000) n`)
	r.exec("CHECKPOINT")
	long := must.Get(r.pool.Begin(ctx))
	must.Get(r.pub.SendPlain(ctx, sample(0), r.box.In(long)))
	cost := measure.Best(*rounds, 1, func(int) measure.Cost { return r.relayBacklog() })[0]
	fmt.Printf("with a million delayed events, an open transaction and up to %d dead rows:\n  relay %.0f/s\n  ", *rounds**events, cost.Rate())
	r.latency()
	must.Do(long.Rollback(ctx))
}
