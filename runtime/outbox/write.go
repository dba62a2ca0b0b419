package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// shards is the number of parts that relays share out. It is in the stored format, and in ownedShard.
const shards = 16

// row is an event in the outbox.
type row struct {
	id int64
	// keyHash is random for an event with no key, which so waits for no other.
	keyHash int64
	shard   int64
	record  []byte
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}

func hash(text string) int64 { return int64(binary.BigEndian.Uint64(digest(text)) >> 1) }

func (t *tables) newRow(e *core.Stored) (row, error) {
	record, err := encodeRecord(e)
	if e.EntityID == "" {
		// One relay sends a channel's keyless events, so that they normally stay in order too.
		return row{keyHash: rand.Int64(), shard: hash(e.Origin.Name) % shards, record: record}, err
	}
	keyHash := hash(t.prefix + " " + e.EntityID)
	return row{keyHash: keyHash, shard: keyHash % shards, record: record}, err
}

func (t *tables) store(ctx context.Context, tx Executor, events []core.Stored) error {
	var rows []row
	var keys []int64
	for i := range events {
		e := &events[i]
		r, err := t.newRow(e)
		if err != nil {
			return err
		}
		if !e.Due.IsZero() {
			if err := t.insertDelayed(ctx, tx, e, r); err != nil {
				return err
			}
			continue
		}
		rows = append(rows, r)
		if e.EntityID != "" {
			keys = append(keys, r.keyHash)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	defer t.wakeRelay()
	if t.kind == PostgreSQL && len(rows) == 1 && len(keys) == 1 {
		stored, err := tx.Exec(ctx, t.sql(postgresLockAndInsert), rows[0].keyHash, rows[0].shard, rows[0].record, keys[0])
		if err != nil || stored > 0 {
			return err
		}
	}
	if err := t.lockKeys(ctx, tx, keys); err != nil {
		return err
	}
	return t.insert(ctx, tx, rows)
}

// The limits of one INSERT. Its number of rows is a power of two, since drivers keep each text prepared.
const (
	insertRows  = 256
	insertBytes = 2 << 20
)

func (t *tables) insert(ctx context.Context, tx Executor, rows []row) error {
	for len(rows) > 0 {
		n := insertRows
		for n > 1 && (n > len(rows) || sizeOf(rows[:n]) > insertBytes) {
			n /= 2
		}
		args := make([]any, 0, 3*n)
		for _, r := range rows[:n] {
			args = append(args, r.keyHash, r.shard, r.record)
		}
		statement := "INSERT INTO evgen_outbox (key_hash, shard, event, stored_at) VALUES " + repeatRow("(?, ?, ?, {now} + {guard})", n)
		if _, err := tx.Exec(ctx, t.sql(statement), args...); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func sizeOf(rows []row) int {
	size := 0
	for _, r := range rows {
		size += len(r.record)
	}
	return size
}

func idsOf(rows []row) []int64 {
	ids := make([]int64, len(rows))
	for i, r := range rows {
		ids[i] = r.id
	}
	return ids
}
