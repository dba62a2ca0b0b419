package outbox_test

import (
	"context"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/outbox"
)

const manyKeys = 1100

// beginLarge returns a transaction that has published for more keys than PostgreSQL gives advisory locks to.
func (r *rig[Tx]) beginLarge(name string) Tx {
	events := changes(manyKeys, manyKeys)
	for i := range events {
		events[i].Payload.Key = fmt.Sprint(name, i, "v")
	}
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, events, r.box.In(tx)))
	return tx
}

// expectWait starts f, and fails if it does not wait for a lock. The channel closes when f returns.
func (r *rig[Tx]) expectWait(f func()) <-chan struct{} {
	r.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
		r.Fatal("a writer did not wait for the key that another transaction holds")
	case <-time.After(500 * time.Millisecond):
	}
	return done
}

func testCommitOrderOfManyKeys[Tx any](r *rig[Tx]) {
	if r.dialect != outbox.PostgreSQL {
		r.Skip("only PostgreSQL locks in another way for many keys")
	}
	earlier := r.begin()
	r.publish(earlier, "a", 1)
	large := r.beginLarge("large")

	// The large transaction waits for a small one.
	done := r.expectWait(func() { r.publish(large, "a", 3) })
	r.publish(earlier, "a", 2)
	r.commit(earlier)
	<-done

	// A small one waits for the large one, which can still use the key. Other keys do not wait.
	r.publish(large, "b", 1)
	done = r.expectWait(func() { r.write("b", 3) })
	r.write("c", 1)
	r.publish(large, "b", 2)
	r.commit(large)
	<-done

	r.start(r.bus, r.box.Relay())
	r.expectInOrder(manyKeys + 7)
}

// The database rolls back by itself, as MySQL does at a deadlock and SQLite at an interrupt, and the caller goes on.
func testEndedTransaction[Tx any](r *rig[Tx]) {
	if r.dialect == outbox.PostgreSQL {
		r.Skip("PostgreSQL refuses all statements after one that has failed")
	}
	waiting := r.write("waiting", 1, outbox.After(time.Hour))
	err := r.box.Transact(r.Context(), func(ctx context.Context, tx Tx) error {
		r.exec(r.driver.In(tx), "ROLLBACK")
		if _, err := changed.Publish(ctx, r.bus, change{Key: "a"}, r.box.In(tx)); err == nil {
			r.Error("a publish succeeded")
		}
		if _, err := changed.Publish(ctx, r.bus, change{}, r.box.In(tx), outbox.After(time.Hour)); err == nil {
			r.Error("a delayed publish succeeded")
		}
		if _, err := r.box.Cancel(ctx, tx, waiting); err == nil {
			r.Error("a cancel succeeded")
		}
		return nil
	})
	if err == nil {
		r.Error("the commit succeeded")
	}
	if r.rows("outbox") != 0 || r.rows("delayed") != 1 {
		r.Errorf("%d events in the outbox and %d delayed, want 0 and 1", r.rows("outbox"), r.rows("delayed"))
	}
}
