package outbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/dbtest"
)

type sqlRig = rig[*sql.Tx]

func TestPostgreSQLInOperation(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	for name, test := range map[string]func(*sqlRig){
		"DeadRowsAreNotReadAgain": testDeadRowsAreNotReadAgain,
		"WritersShareNoLock":      testWritersShareNoLock,
		"ManyKeysInOneCommit":     testManyKeysInOneCommit,
		"TwoLargeTransactions":    testTwoLargeTransactions,
		"RestoredDump":            testRestoredDump,
	} {
		t.Run(name, func(t *testing.T) { test(newRig(t, outbox.PostgreSQL, onServer(server, outbox.PostgreSQL))) })
	}
	t.Run("InstancesStartTogether", func(t *testing.T) {
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				if _, err := onServer(server, outbox.PostgreSQL)(t, outbox.Prefix("together_"), outbox.CreateTables()); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	})
	t.Run("LimitedRightsAndACrash", func(t *testing.T) { testLimitedRightsAndACrash(t, server) })
}

// An open transaction keeps deleted rows from being vacuumed. This one has published too.
func testDeadRowsAreNotReadAgain(r *sqlRig) {
	const dead = 20_000
	long := r.begin()
	r.publish(long, "long", 1)
	r.start(r.bus, r.box.Relay())
	for part := range dead / 1000 {
		events := changes(1000, 100)
		for i := range events {
			events[i].Payload.Version += part * 10
		}
		tx := r.begin()
		must(publishBatch(r.Context(), r.bus, events, r.box.In(tx)))
		r.commit(tx)
	}
	r.expectInOrder(dead)

	// The server counts the index entries that are read, and publishes the count up to ten seconds late.
	read := func() int {
		return r.number(r.driver.Pool(), "SELECT sum(idx_tup_read)::bigint FROM pg_stat_user_indexes WHERE relname = '"+r.prefix+"outbox'")
	}
	polls := func() int {
		return r.number(r.driver.Pool(), "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = '"+r.prefix+"outbox_transaction'")
	}
	readBefore := read()
	pollsBefore := polls()
	version := 0
	r.await("some hundred polls", func() bool {
		version++
		r.write("ticker", version)
		return polls() > pollsBefore+600
	})
	if each := (read() - readBefore) / (polls() - pollsBefore); each > dead/10 {
		r.Errorf("a poll reads %d rows, with %d dead ones in the table", each, dead)
	}
	r.commit(long)
	r.expectInOrder(dead + version + 1)
}

// NOTIFY would take a lock on the whole cluster as the transaction commits. A prepared transaction
// refuses to hold a NOTIFY, so this one shows that there is none, and that other keys do not wait.
func testWritersShareNoLock(r *sqlRig) {
	r.start(r.bus, r.box.Relay())
	tx := r.begin()
	r.publish(tx, "a", 1)
	r.exec(r.driver.In(tx), "PREPARE TRANSACTION 'writer'")
	r.write("b", 1)
	r.expect("b1")
	r.exec(r.driver.Pool(), "COMMIT PREPARED 'writer'")
	r.expect("b1 a1")
}

// A lock for each of these keys would not fit in the server's lock table.
func testManyKeysInOneCommit(r *sqlRig) {
	const n = 40_000
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, changes(n, n), r.box.In(tx)))
	if locks := r.number(r.driver.In(tx), "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"); locks > 65 {
		r.Errorf("the transaction holds %d advisory locks", locks)
	}
	r.commit(tx)
	r.start(r.bus, r.box.Relay())
	r.expectInOrder(n)
	r.await("the rows of the locks to be removed", func() bool { return r.rows("inbox") == 0 })
}

func testTwoLargeTransactions(r *sqlRig) {
	first := r.beginLarge("first")
	second := r.beginLarge("second")
	r.publish(first, "a", 1)
	done := r.expectWait(func() { r.publish(second, "a", 3) })
	r.publish(first, "a", 2)
	r.commit(first)
	<-done
	r.commit(second)
	r.start(r.bus, r.box.Relay())
	r.expectInOrder(2*manyKeys + 3)
}

// After a restore into another cluster, the rows' transaction ids may lie in its future or its past.
func testRestoredDump(r *sqlRig) {
	for version := 1; version <= 3; version++ {
		r.write("a", version)
	}
	r.exec(r.driver.Pool(), "UPDATE t_outbox SET transaction_id = CASE id WHEN 2 THEN 3 ELSE 9000000000 - id END")
	r.write("a", 4)
	r.start(r.bus, r.box.Relay())
	r.expect("a1 a2 a3 a4")
	r.write("a", 5)
	r.expect("a1 a2 a3 a4 a5")
}

// The tables come from the printed SQL, and the user has the rights that the manual lists.
func testLimitedRightsAndACrash(t *testing.T, server *dbtest.Server) {
	must(openDB(t, server.Driver, server.DSN).Exec(fixture("postgres") + `
		CREATE USER app;
		GRANT SELECT ON evgen_outbox_version TO app;
		GRANT SELECT, INSERT, DELETE ON evgen_outbox TO app;
		GRANT SELECT, INSERT, UPDATE, DELETE ON evgen_outbox_leases, evgen_outbox_refused, evgen_delayed, evgen_inbox TO app`))
	r := rigOn(t, openDB(t, server.Driver, strings.Replace(server.DSN, "postgres@", "app@", 1)), outbox.PostgreSQL)
	r.start(r.bus, r.box.Relay(), changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		_, err := followed.Publish(ctx, r.bus, change{Key: "b", Version: e.Payload.Version}, outbox.After(time.Millisecond))
		return err
	}, r.box.Once()))
	r.write("a", 1)
	r.expect("a1 b1")

	server.Crash()
	r.await("Health to fail", func() bool { return strings.Contains(fmt.Sprint(r.bus.Health(r.Context())), "outbox: ") })
	r.ok(server.Start())
	r.await("Health to recover", func() bool { return r.bus.Health(r.Context()) == nil })
	r.await("a write, once the pool has dropped its dead connections", func() bool {
		return r.box.Transact(r.Context(), func(ctx context.Context, _ *sql.Tx) error {
			_, err := changed.Publish(ctx, r.bus, change{Key: "a", Version: 2})
			return err
		}) == nil
	})
	r.expect("a1 b1 a2 b2")
}
