package outbox

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"
)

// The limits of what a relay holds at once. MariaDB plans a list of 1,000 ids badly.
const (
	minBatchRows = 16
	maxBatchRows = 900
	batchBytes   = 16 << 20
)

// batch gathers the rows of a query.
type batch struct {
	rows []row
	size int
}

var errFull = errors.New("the batch is full")

func (b *batch) add(r row) error {
	b.rows = append(b.rows, r)
	b.size += len(r.record)
	if b.size >= batchBytes {
		return errFull
	}
	return nil
}

// scan adds a row whose columns are id, key_hash, shard and event.
func (b *batch) scan(result Row) error {
	var r row
	if err := result.Scan(&r.id, &r.keyHash, &r.shard, &r.record); err != nil {
		return err
	}
	return b.add(r)
}

func ignoreFull(err error) error {
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}

// cursor reads a relay's rows in the order of their ids. It never passes over a row that
// commits late. It only spares the database the deleted rows that it still keeps, so it is
// not stored, and a new one is always right.
type cursor interface {
	// read returns up to limit rows. It returns them again unless they are deleted or advance is called.
	read(ctx context.Context, limit int) (batch, error)
	// advance says that each row of the last read has been deleted, or is held up by a refused event.
	advance()
}

func (t *tables) newCursor(relay int64) cursor {
	if t.kind == PostgreSQL {
		return &snapshotCursor{tables: t, relay: relay}
	}
	return &floorCursor{tables: t, relay: relay}
}

// snapshotCursor is PostgreSQL's. It remembers the snapshot of its last read. The next read goes back
// to the first row of any transaction that has committed since, and open transactions delay nothing.
type snapshotCursor struct {
	tables        *tables
	relay         int64
	current, next snapshotPosition
}

// snapshotPosition says that the rows before fromID which the snapshot could see are done.
type snapshotPosition struct {
	fromID   int64
	snapshot sql.NullString
}

func (c *snapshotCursor) read(ctx context.Context, limit int) (batch, error) {
	// The join gives the snapshot where there is no row.
	const statement = `SELECT txid_current_snapshot()::text, coalesce(id, 0), coalesce(key_hash, 0), coalesce(shard, 0), event
		FROM (SELECT) one LEFT JOIN evgen_outbox_poll(?, ?, ?::text::txid_snapshot, ?) ON true`
	var b batch
	err := c.tables.query(ctx, func(result Row) error {
		var r row
		if err := result.Scan(&c.next.snapshot, &r.id, &r.keyHash, &r.shard, &r.record); err != nil || r.id == 0 {
			return err
		}
		return b.add(r)
	}, statement, c.relay, c.current.fromID, c.current.snapshot, limit)
	c.next.fromID = math.MaxInt64
	if b.isFull(limit) {
		c.next.fromID = b.rows[len(b.rows)-1].id + 1
	}
	return b, ignoreFull(err)
}

func (c *snapshotCursor) advance() { c.current = c.next }

func (b *batch) isFull(limit int) bool { return len(b.rows) == limit || b.size >= batchBytes }

// floorCursor reads the rows from a floor up, and by their ids the few that are left below it. On MySQL it finds
// those now and then, by a read that sees open transactions too. SQLite keeps no deleted rows, so there the floor stays zero.
type floorCursor struct {
	tables *tables
	relay  int64
	floor  int64
	below  []int64
	// highest is the highest id read so far, and settled what that was at raisedAt. An INSERT
	// writes its row a moment after it takes its id, so the floor stays behind settled.
	highest, settled int64
	raisedAt         time.Time
}

const (
	raiseFloorEvery = 2 * time.Second
	maxBelowFloor   = 500
)

func (c *floorCursor) read(ctx context.Context, limit int) (batch, error) {
	var b batch
	if err := c.raiseFloor(ctx); err != nil {
		return b, err
	}
	statement := c.tables.expand("SELECT id, key_hash, shard, event FROM evgen_outbox o WHERE " + c.mayExist() + " AND {owned} AND {free} ORDER BY id LIMIT ?")
	err := c.tables.db.Query(ctx, b.scan, statement, c.floor, c.relay, limit)
	if n := len(b.rows); n > 0 {
		c.highest = max(c.highest, b.rows[n-1].id)
	}
	return b, ignoreFull(err)
}

// mayExist returns the condition for the ids that may still have a row. Its argument is the floor.
func (c *floorCursor) mayExist() string {
	if len(c.below) == 0 {
		return "id >= ?"
	}
	return "(id IN (" + joinNumbers(c.below) + ") OR id >= ?)"
}

func (c *floorCursor) raiseFloor(ctx context.Context) error {
	pool, ok := c.tables.db.(sqlPool)
	if !ok || c.tables.kind != MySQL || c.floor >= c.highest || time.Since(c.raisedAt) < raiseFloorEvery {
		return nil
	}
	var left []int64
	statement := c.tables.expand("SELECT id FROM evgen_outbox WHERE " + c.mayExist() + " AND id < ? ORDER BY id LIMIT ?")
	if err := pool.queryUncommitted(ctx, appendTo(&left), statement, c.floor, c.settled, maxBelowFloor+1); err != nil {
		return err
	}
	c.floor = c.settled
	if len(left) > maxBelowFloor {
		c.floor = left[maxBelowFloor]
	}
	c.below = left[:min(len(left), maxBelowFloor)]
	c.settled = c.highest
	c.raisedAt = time.Now()
	return nil
}

func (c *floorCursor) advance() {}
