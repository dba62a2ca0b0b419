package outbox_test

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/dbtest"
)

// MySQL rolls back the whole transaction of a deadlock's victim, and then commits each further statement by itself.
func testDeadlockLeavesNoEvent(r *sqlRig) {
	// Each key has its row in the table of locks, as in a service that has run for a while.
	keys := []string{"mine", "theirs", "free"}
	for _, key := range keys {
		r.write(key, 1)
	}

	// The victim is the transaction that has written less.
	survivor := r.begin()
	must(publishBatch(r.Context(), r.bus, changes(500, 1), r.box.In(survivor)))
	r.publish(survivor, "theirs", 1)
	victim := r.begin()
	r.publish(victim, "mine", 1)
	survived := make(chan error, 1)
	go func() {
		_, err := changed.Publish(r.Context(), r.bus, change{Key: "mine"}, r.box.In(survivor))
		survived <- err
	}()
	events := changes(600, 1)
	for i := range events {
		events[i].Payload.Key = "free"
	}
	events[0].Payload.Key = "theirs"
	if _, err := publishBatch(r.Context(), r.bus, events, r.box.In(victim)); err == nil {
		r.Fatal("the batch met no deadlock")
	}
	if _, err := changed.Publish(r.Context(), r.bus, change{Key: "free"}, r.box.In(victim)); err == nil {
		r.Error("a publish after the deadlock succeeded")
	}
	r.rollback(victim)
	r.ok(<-survived)
	r.rollback(survivor)
	if n := r.rows("outbox") - len(keys); n != 0 {
		r.Errorf("%d events are left of transactions that were rolled back", n)
	}
}

// interrupter rolls a transaction back before one of the box's statements, as a deadlock on another goroutine does.
type interrupter struct {
	outbox.Driver[*sql.Tx]
	// left counts down the statements before the rollback.
	left int
}

func (i *interrupter) In(tx *sql.Tx) outbox.Executor { return interrupted{i.Driver.In(tx), i} }

type interrupted struct {
	outbox.Executor
	by *interrupter
}

func (i interrupted) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	if i.by.left == 0 {
		must(i.Executor.Exec(ctx, "ROLLBACK"))
	}
	i.by.left--
	return i.Executor.Exec(ctx, query, args...)
}

func testRollbackAtEachStatement(r *sqlRig) {
	waiting := r.write("waiting", 1, outbox.After(time.Hour))
	driver := &interrupter{Driver: r.driver}
	box := must(outbox.New(r.Context(), driver, outbox.MySQL, outbox.Prefix(r.prefix)))
	for name, write := range map[string]func(*sql.Tx) error{
		"publish": func(tx *sql.Tx) error {
			_, err := changed.Publish(r.Context(), r.bus, change{Key: "a"}, box.In(tx))
			return err
		},
		"batch": func(tx *sql.Tx) error {
			_, err := publishBatch(r.Context(), r.bus, changes(7, 2), box.In(tx))
			return err
		},
		"delay": func(tx *sql.Tx) error {
			_, err := changed.Publish(r.Context(), r.bus, change{Key: "a"}, box.In(tx), outbox.After(time.Hour))
			return err
		},
		"cancel": func(tx *sql.Tx) error {
			_, err := box.Cancel(r.Context(), tx, waiting)
			return err
		},
	} {
		for before := 0; ; before++ {
			driver.left = before
			tx := r.begin()
			r.exec(r.driver.In(tx), "SET sql_mode = ''") // where most errors are only warnings
			err := write(tx)
			r.rollback(tx)
			if r.rows("outbox") != 0 || r.rows("delayed") != 1 {
				r.Fatalf("%s took effect after a rollback before its statement %d", name, before)
			}
			if driver.left >= 0 {
				r.ok(err)
				break
			}
			if err == nil || !strings.Contains(err.Error(), "has ended the transaction") {
				r.Errorf("%s with a rollback before its statement %d: %v", name, before, err)
			}
		}
	}
	r.write("a", 1)
	if n := r.rows("outbox_locks WHERE slot < 0"); n != 0 {
		r.Errorf("%d markers are left", n)
	}
}

func testNoAutocommit(r *sqlRig, server *dbtest.Server) {
	separator := "?"
	if strings.Contains(server.DSN, "?") {
		separator = "&"
	}
	db := openDB(r.T, server.Driver, server.DSN+separator+"autocommit=0")
	_, openErr := outbox.Open(r.Context(), db, outbox.MySQL, outbox.Prefix(r.prefix))

	// The transaction is from another pool than the box's.
	tx := must(db.BeginTx(r.Context(), nil))
	_, publishErr := changed.Publish(r.Context(), r.bus, change{Key: "a"}, r.box.In(tx))
	r.commit(tx)
	for _, err := range []error{openErr, publishErr} {
		if err == nil || !strings.Contains(err.Error(), "add autocommit=1") {
			r.Errorf("got %v, want a refusal that names the fix", err)
		}
	}
	if n := r.rows("outbox"); n != 0 {
		r.Errorf("%d events were stored", n)
	}
}

// An open transaction keeps deleted rows from being purged. This one holds the lowest id too.
func testDeadRowsOnMySQL(r *sqlRig) {
	const dead = 4000
	long := r.begin()
	r.number(r.driver.In(long), "SELECT count(*) FROM t_effects")
	r.publish(long, "long", 1)
	events := changes(dead, 100)
	for i := range events {
		events[i].Payload.Padding = strings.Repeat("x", 2000) // so that they fill about 600 pages
	}
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, events, r.box.In(tx)))
	r.commit(tx)
	r.start(r.bus, r.box.Relay())
	r.expectInOrder(dead)

	status := func(name string) (n int) {
		r.ok(r.driver.Pool().Query(r.Context(), func(row outbox.Row) error { return row.Scan(&name, &n) }, "SHOW GLOBAL STATUS LIKE '"+name+"'"))
		return n
	}
	version := 0
	r.await("polls that read few pages", func() bool {
		version++
		r.write("ticker", version)
		pages := status("Innodb_buffer_pool_read_requests")
		queries := status("Com_select")
		time.Sleep(300 * time.Millisecond)
		pages = status("Innodb_buffer_pool_read_requests") - pages
		queries = status("Com_select") - queries
		return queries > 5 && pages/queries < 100
	})
	r.commit(long)
	r.expectInOrder(dead + version + 1)
}
