package main

import (
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// compareWrites times transactions of one event each. The bare INSERT is given
// the finished bytes, while the outbox validates and encodes its order too.
func (r *rig) compareWrites() {
	store := func(tx pgx.Tx, i int) { must.Get(r.pub.SendKeyed(ctx, sample(i), r.box.In(tx))) }
	r.write(1, 1, store)
	var record []byte
	must.Do(r.pool.QueryRow(ctx, "SELECT event FROM evgen_outbox").Scan(&record))
	r.exec("CREATE TABLE bare (id bigserial PRIMARY KEY, event bytea)")
	insert := func(tx pgx.Tx, _ int) { must.Get(tx.Exec(ctx, "INSERT INTO bare (event) VALUES ($1)", record)) }

	for _, writers := range []int{1, 32} {
		const n = 3200
		costs := measure.Best(2**rounds, 2, func(contender int) measure.Cost {
			r.exec("TRUNCATE evgen_outbox, bare")
			return measure.Func(func() { r.write(writers, n, []func(pgx.Tx, int){store, insert}[contender]) }).Per(n)
		})
		fmt.Printf("write, %2d writers, %d bytes: outbox %.0f/s, bare INSERT %.0f/s, cost %.2fx\n",
			writers, len(record), costs[0].Rate(), costs[1].Rate(), costs[0].Wall/costs[1].Wall)
	}
	r.exec("TRUNCATE evgen_outbox, bare")
}

func (r *rig) write(writers, n int, write func(tx pgx.Tx, i int)) {
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			for i := writer; i < n; i += writers {
				tx := must.Get(r.pool.Begin(ctx))
				write(tx, i)
				must.Do(tx.Commit(ctx))
			}
		})
	}
	wg.Wait()
}
