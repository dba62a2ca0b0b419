package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// After delays an event by d from now. See [At].
func After(d time.Duration) bus.PublishOption {
	return func(s *core.PublishSettings) { s.Due = time.Now().Add(d) }
}

// At delays an event until t, which becomes the event's time. The publish must be part of a
// transaction. While it waits, a second event with the same id and address is dropped.
func At(t time.Time) bus.PublishOption {
	return func(s *core.PublishSettings) { s.Due = t }
}

// Cancel removes, as part of tx, the delayed event that has an id. If it
// reports true and tx commits, the event is never sent. It reports false if the
// event is on its way already, or if there was none.
func (b *Box[Tx]) Cancel(ctx context.Context, tx Tx, id string) (bool, error) {
	var n int64
	err := b.wrap(tx).write(ctx, func(on Executor) (err error) {
		n, err = on.Exec(ctx, b.tables.sql("DELETE FROM evgen_delayed WHERE id_digest = ? AND {guard} = 0"), digest(id))
		return err
	})
	if err != nil {
		return false, fmt.Errorf("outbox: cancel %s: %w", id, err)
	}
	return n > 0, nil
}

func (t *tables) insertDelayed(ctx context.Context, tx Executor, e *core.Stored, r row) error {
	const statement = `{insert new} INTO evgen_delayed (due_at, key_hash, address_hash, shard, id_digest, event)
		VALUES (?, ?, ?, ? + {guard}, ?, ?) {unless present}`
	due := e.Due.Add(time.Millisecond - 1).UnixMilli() // rounded up, so that it is never early
	_, err := tx.Exec(ctx, t.sql(statement), due, r.keyHash, hash(e.Address), r.shard, digest(e.EventID), r.record)
	return err
}

const fromDue = " FROM evgen_delayed WHERE due_at <= {now} AND {owned} ORDER BY due_at, id LIMIT ? "

// moveDue moves up to limit of a relay's delayed events whose time has come into the
// outbox, and returns how many. The lock on each row decides a race with [Box.Cancel].
func (t *tables) moveDue(ctx context.Context, relay int64, limit int) (int, error) {
	// A look with no transaction is cheaper, and mostly finds nothing.
	var first int64
	if err := t.query(ctx, into(&first), "SELECT id"+fromDue, relay, 1); err != nil || first == 0 {
		return 0, err
	}
	var rows []row
	err := t.transact(ctx, func(tx Executor) error {
		var batch batch
		err := tx.Query(ctx, batch.scan, t.sql(t.dialect.lockDue), relay, limit)
		rows = batch.rows
		if err := ignoreFull(err); err != nil || len(rows) == 0 {
			return err
		}
		if err := t.insert(ctx, tx, rows); err != nil {
			return err
		}
		return t.deleteByID(ctx, tx, "evgen_delayed", idsOf(rows))
	})
	return len(rows), err
}
