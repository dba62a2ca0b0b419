// Command outbox times the outbox on PostgreSQL into JetStream, beside Watermill's SQL forwarder and a bare INSERT.
//
//	EVGEN_SERVERS=... go -C bench run ./outbox
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/outbox/pgxbox"
	"github.com/evgen-dev/evgen/runtime/provider/dbtest"
)

var (
	events = flag.Int("events", 20_000, "the size of the backlog that is relayed")
	rounds = flag.Int("rounds", 3, "how many turns each contender gets; its best counts")
	parts  = flag.String("parts", "write,relay,latency,idle,burdened", "what to measure")

	ctx = context.Background()
)

// rig is the servers, with their default settings, and the clients.
type rig struct {
	dsn     string
	pool    *pgxpool.Pool
	queries queryCounter
	js      jetstream.JetStream
	bus     *bus.Bus
	pub     *orders.Publisher
	box     *outbox.Box[pgx.Tx]
}

func main() {
	broker.Serve()
	flag.Parse()
	dir := must.Get(os.MkdirTemp("", "evgen-outbox-"))
	defer os.RemoveAll(dir)
	database := must.Get(dbtest.StartPostgres())
	defer database.Close()
	server := must.Get(broker.StartEmbedded(broker.NATS, dir))
	defer server.Close()

	r := &rig{dsn: database.DSN}
	config := must.Get(pgxpool.ParseConfig(database.DSN + "&pool_max_conns=40"))
	config.ConnConfig.Tracer = &r.queries
	r.pool = must.Get(pgxpool.NewWithConfig(ctx, config))
	r.js = must.Get(jetstream.New(must.Get(nats.Connect(server.URL()))))
	r.bus = must.Get(orders.Connect(ctx, bus.URL(server.URL()), bus.WithoutGroups()))
	r.pub = orders.NewPublisher(r.bus)
	r.box = must.Get(pgxbox.Open(ctx, r.pool, outbox.CreateTables()))

	for _, part := range []struct {
		name string
		run  func()
	}{{"write", r.compareWrites}, {"relay", r.compareRelays}, {"latency", r.latency}, {"idle", r.idle}, {"burdened", r.burdened}} {
		if slices.Contains(strings.Split(*parts, ","), part.name) {
			part.run()
		}
	}
	must.Do(r.bus.Close(ctx))
}

func (r *rig) exec(statement string) { must.Get(r.pool.Exec(ctx, statement)) }

// queryCounter counts every statement of the pool.
type queryCounter struct{ atomic.Int64 }

func (c *queryCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (*queryCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// samples are orders of about 1.5 KB, each with its own key.
var samples = func() (all [1000]orders.Order) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range all {
		o := &all[i]
		*o = orders.Order{
			OrderID: fmt.Sprintf("%08x-7d1c-4b6e-9a30-%012x", random.Uint32(), i), CustomerID: "customer-17",
			Status: orders.OrderStatusPlaced, Currency: "EUR", Total: 24.5, PlacedAt: time.Now(),
		}
		for range 15 {
			line := orders.Line{SKU: fmt.Sprintf("GRD-%04d", random.IntN(1e4)), Name: fmt.Sprintf("garden hose %016x", random.Uint64()), Quantity: 2, UnitPrice: 12.25}
			o.Lines = append(o.Lines, line)
		}
	}
	return all
}()

func sample(i int) orders.Order { return samples[i%len(samples)] }
