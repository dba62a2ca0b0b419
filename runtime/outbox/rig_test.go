package outbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "modernc.org/sqlite"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/outbox/pgxbox"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/dbtest"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func TestSQLite(t *testing.T) {
	t.Parallel()
	runSuite(t, outbox.SQLite, onSQLite)
}

func onSQLite(t *testing.T, opts ...outbox.Option) (*outbox.Box[*sql.Tx], error) {
	return outbox.Open(t.Context(), openSQLite(t), outbox.SQLite, opts...)
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	t.Run("sql", func(t *testing.T) { runSuite(t, outbox.PostgreSQL, onServer(server, outbox.PostgreSQL)) })
	t.Run("pgx", func(t *testing.T) {
		runSuite(t, outbox.PostgreSQL, func(t *testing.T, opts ...outbox.Option) (*outbox.Box[pgx.Tx], error) {
			pool := must(pgxpool.New(t.Context(), server.DSN+"&pool_max_conns=24"))
			t.Cleanup(pool.Close)
			return pgxbox.Open(t.Context(), pool, opts...)
		})
	})
}

func TestMariaDB(t *testing.T) { runOnMySQLDialect(t, dbtest.StartMariaDB) }
func TestMySQL(t *testing.T)   { runOnMySQLDialect(t, dbtest.StartMySQL) }

func runOnMySQLDialect(t *testing.T, start func(settings ...string) (*dbtest.Server, error)) {
	t.Parallel()
	server, err := start("innodb-flush-log-at-trx-commit=2", "sync-binlog=0", "max-connections=500")
	dbtest.Require(t, err)
	t.Cleanup(server.Close)
	runSuite(t, outbox.MySQL, onServer(server, outbox.MySQL))
	for name, test := range map[string]func(*sqlRig){
		"DeadlockLeavesNoEvent":   testDeadlockLeavesNoEvent,
		"DeadRowsAreNotReadAgain": testDeadRowsOnMySQL,
		"RollbackAtEachStatement": testRollbackAtEachStatement,
		"NoAutocommit":            func(r *sqlRig) { testNoAutocommit(r, server) },
	} {
		t.Run(name, func(t *testing.T) { test(newRig(t, outbox.MySQL, onServer(server, outbox.MySQL))) })
	}
}

func startPostgres(t *testing.T) *dbtest.Server {
	server, err := dbtest.StartPostgres("fsync=off", "max_connections=200", "max_prepared_transactions=1")
	dbtest.Require(t, err)
	t.Cleanup(server.Close)
	return server
}

func openDB(t *testing.T, driver, dsn string) *sql.DB {
	db := must(sql.Open(driver, dsn))
	db.SetMaxIdleConns(16)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func openSQLite(t *testing.T) *sql.DB {
	return openDB(t, "sqlite", filepath.Join(t.TempDir(), "db")+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)")
}

type opener[Tx any] func(*testing.T, ...outbox.Option) (*outbox.Box[Tx], error)

func onServer(s *dbtest.Server, d outbox.Dialect) opener[*sql.Tx] {
	return func(t *testing.T, opts ...outbox.Option) (*outbox.Box[*sql.Tx], error) {
		return outbox.Open(t.Context(), openDB(t, s.Driver, s.DSN), d, opts...)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type change struct {
	Key     string `json:"key"`
	Version int    `json:"version"`
	Padding string `json:"padding,omitempty"`
}

func (c change) String() string { return fmt.Sprint(c.Key, c.Version) }

type changeEvent = bus.Event[change, bus.None, bus.None]

var (
	changed  = bus.Define[change](bus.Def{Type: "thing.changed", Key: "/key"})
	followed = bus.Define[change](bus.Def{Type: "thing.followed", Key: "/key"})
)

// rig is one test's tables, broker and bus.
type rig[Tx any] struct {
	*testing.T
	dialect outbox.Dialect
	prefix  string
	box     *outbox.Box[Tx]
	driver  outbox.Driver[Tx]
	broker  *memory.Broker
	bus     *bus.Bus
	link    *link

	mu sync.Mutex
	// sent has each publish that the broker took, repeats included.
	sent []provider.Outgoing
}

var prefixes atomic.Int32

func newRig[Tx any](t *testing.T, d outbox.Dialect, open opener[Tx], opts ...outbox.Option) *rig[Tx] {
	r := &rig[Tx]{T: t, dialect: d, prefix: fmt.Sprintf("t%d_", prefixes.Add(1)), broker: memory.New().Broker()}
	r.box = must(open(t, append([]outbox.Option{outbox.Prefix(r.prefix), outbox.CreateTables(), outbox.LeaseFor(2 * time.Second)}, opts...)...))
	r.driver = outbox.DriverOf(r.box)
	r.exec(r.driver.Pool(), "CREATE TABLE t_effects (name VARCHAR(50), n INTEGER)")
	r.bus, r.link = r.newBus()
	return r
}

// link is a bus's connection to the broker, which a test can break.
type link struct {
	*memory.Provider
	// before is called before each publish, and with nil before each ping. Its error is theirs.
	before atomic.Pointer[func(*provider.Outgoing) error]
	record func(*provider.Outgoing)
	count  atomic.Int32
}

func (l *link) intercept(f func(*provider.Outgoing) error) { l.before.Store(&f) }
func (l *link) restore()                                   { l.intercept(func(*provider.Outgoing) error { return nil }) }
func (l *link) Ping(context.Context) error                 { return (*l.before.Load())(nil) }

func (l *link) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	if m.Channel.Transient {
		return l.Provider.Publish(ctx, m)
	}
	if err := (*l.before.Load())(m); err != nil {
		return provider.Position{}, err
	}
	position, err := l.Provider.Publish(context.WithoutCancel(ctx), m)
	if err == nil {
		l.count.Add(1)
		l.record(m)
	}
	return position, err
}

func (r *rig[Tx]) newBus(opts ...bus.Option) (*bus.Bus, *link) {
	l := &link{Provider: r.broker.Connect(), record: func(m *provider.Outgoing) {
		r.mu.Lock()
		defer r.mu.Unlock()
		out := *m
		out.Message = m.Clone()
		r.sent = append(r.sent, out)
	}}
	l.restore()
	b := bus.New(l, append(opts, bus.WithLogger(slog.New(slog.NewTextHandler(r.Output(), nil))))...)
	r.Cleanup(func() { r.ok(b.Close(context.Background())) })
	return b, l
}

func (r *rig[Tx]) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig[Tx]) needsConcurrentWriters() {
	if r.dialect == outbox.SQLite {
		r.Skip("SQLite has one writer at a time")
	}
}

func (r *rig[Tx]) start(b *bus.Bus, subs ...bus.Subscription) *bus.Running {
	return must(b.Subscribe(r.Context(), subs...))
}

func (r *rig[Tx]) begin() Tx {
	tx := must(r.driver.Begin(r.Context()))
	r.Cleanup(func() { r.rollback(tx) })
	return tx
}

func (r *rig[Tx]) commit(tx Tx)   { r.ok(r.driver.Commit(r.Context(), tx)) }
func (r *rig[Tx]) rollback(tx Tx) { r.driver.Rollback(r.Context(), tx) }

func (r *rig[Tx]) publish(tx Tx, key string, version int, opts ...bus.PublishOption) string {
	return must(changed.Publish(r.Context(), r.bus, change{Key: key, Version: version}, append(opts, r.box.In(tx))...)).ID
}

// write commits one event.
func (r *rig[Tx]) write(key string, version int, opts ...bus.PublishOption) (id string) {
	r.ok(r.box.Transact(r.Context(), func(_ context.Context, tx Tx) error {
		id = r.publish(tx, key, version, opts...)
		return nil
	}))
	return id
}

// exec and number take SQL in which the tables have the prefix t_.
func (r *rig[Tx]) exec(on outbox.Executor, statement string) {
	must(on.Exec(r.Context(), strings.ReplaceAll(statement, " t_", " "+r.prefix)))
}

func (r *rig[Tx]) number(on outbox.Executor, query string) (n int) {
	r.ok(on.Query(r.Context(), func(row outbox.Row) error { return row.Scan(&n) }, strings.ReplaceAll(query, " t_", " "+r.prefix)))
	return n
}

func (r *rig[Tx]) rows(table string) int {
	return r.number(r.driver.Pool(), "SELECT count(*) FROM t_"+table)
}

func (r *rig[Tx]) await(what string, holds func() bool) {
	r.Helper()
	for started := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(started) > 2*time.Minute {
			r.Fatalf("still waiting for %s; the broker has %.300v", what, fmt.Sprint(r.events()))
		}
	}
}

func (r *rig[Tx]) awaitEmpty() {
	r.Helper()
	r.await("an empty outbox", func() bool { return r.rows("outbox") == 0 })
}

func (r *rig[Tx]) messages() []provider.Outgoing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.sent)
}

// events returns what the broker took, without repeats of an id.
func (r *rig[Tx]) events() []change {
	var all []change
	seen := map[string]bool{}
	for _, m := range r.messages() {
		if c, err := changed.Message.Decode(m.Body); err == nil && !seen[m.DedupID] {
			all = append(all, c.(change))
		}
		seen[m.DedupID] = true
	}
	return all
}

// expect waits for as many events as want names, as in "a1 b1", and compares.
func (r *rig[Tx]) expect(want string) {
	r.Helper()
	r.await(want, func() bool { return len(r.events()) >= len(strings.Fields(want)) })
	if got := fmt.Sprint(r.events()); got != "["+want+"]" {
		r.Fatalf("the broker has %s, want [%s]", got, want)
	}
}

// expectInOrder waits for n events, and checks that each key's versions count up from 1.
func (r *rig[Tx]) expectInOrder(n int) {
	r.Helper()
	r.await("all events", func() bool { return len(r.messages()) >= n && len(r.events()) >= n })
	r.awaitEmpty()
	events := r.events()
	last := map[string]int{}
	for _, e := range events {
		if e.Version != last[e.Key]+1 {
			r.Fatalf("key %s has version %d after %d", e.Key, e.Version, last[e.Key])
		}
		last[e.Key] = e.Version
	}
	if len(events) != n {
		r.Fatalf("the broker has %d events, want %d", len(events), n)
	}
}

// runSuite runs every test of a box, each on tables of its own.
func runSuite[Tx any](t *testing.T, d outbox.Dialect, open opener[Tx]) {
	tests := map[string]func(*rig[Tx]){
		"CommitAndRollback":        testCommitAndRollback[Tx],
		"Batch":                    testBatch[Tx],
		"Delete":                   testDelete[Tx],
		"BadPublishes":             testBadPublishes[Tx],
		"Encrypted":                testEncrypted[Tx],
		"LateCommit":               testLateCommit[Tx],
		"OlderTransactionLaterRow": testOlderTransactionLaterRow[Tx],
		"CommitOrder":              testCommitOrder[Tx],
		"ManyWritersAndRelays":     testManyWritersAndRelays[Tx],
		"FrozenRelay":              testFrozenRelay[Tx],
		"BrokerOutage":             testBrokerOutage[Tx],
		"SlowBroker":               testSlowBroker[Tx],
		"Refused":                  testRefused[Tx],
		"UnreadableRow":            testUnreadableRow[Tx],
		"ChangedDocument":          testChangedDocument[Tx],
		"StopSendsWhatIsLeft":      testStopSendsWhatIsLeft[Tx],
		"Delay":                    testDelay[Tx],
		"CancelRacesWithRelay":     testCancelRacesWithRelay[Tx],
		"OpenCancelHoldsUpNothing": testOpenCancelHoldsUpNothing[Tx],
		"InboxSkipsRepeats":        testInboxSkipsRepeats[Tx],
		"InboxRace":                testInboxRace[Tx],
		"InboxRollsBack":           testInboxRollsBack[Tx],
		"InboxAndInterceptors":     testInboxAndInterceptors[Tx],
		"InboxReplay":              testInboxReplay[Tx],
		"InboxAfterASwap":          testInboxAfterASwap[Tx],
		"InboxRefusesTwoHandlers":  testInboxRefusesTwoHandlers[Tx],
		"CommitOrderOfManyKeys":    testCommitOrderOfManyKeys[Tx],
		"EndedTransaction":         testEndedTransaction[Tx],
		"InboxBatch":               testInboxBatch[Tx],
		"InboxForgets":             testInboxForgets[Tx],
		"InboxRefusesWhatItCannot": testInboxRefusesWhatItCannot[Tx],
		"Kit":                      testKit[Tx],
	}
	// The tests mostly wait, so several run at once, whatever -parallel says.
	var wg sync.WaitGroup
	running := make(chan struct{}, 8)
	for name, test := range tests {
		running <- struct{}{}
		wg.Go(func() {
			defer func() { <-running }()
			t.Run(name, func(t *testing.T) { test(newRig(t, d, open)) })
		})
	}
	wg.Wait()
}
