package outbox_test

import (
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/outbox"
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
