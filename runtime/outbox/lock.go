package outbox

import (
	"context"
	"slices"
	"strings"
)

// A writer locks an event's key before the event gets its id, and holds the lock until its
// transaction ends. So the ids of one key rise in the order of their commits.

// lockKeys takes its locks in order, so that two calls cannot deadlock. SQLite has one writer at a time, and needs none.
func (t *tables) lockKeys(ctx context.Context, tx Executor, keys []int64) error {
	switch {
	case len(keys) == 0 || t.kind == SQLite:
		return nil
	case t.kind == MySQL:
		return t.lockOnMySQL(ctx, tx, keys)
	}
	return t.lockOnPostgres(ctx, tx, keys)
}

// mysqlLockSlots bounds the table whose rows stand for keys. MySQL has no other lock that ends with a transaction.
const mysqlLockSlots = 1 << 20

func (t *tables) lockOnMySQL(ctx context.Context, tx Executor, keys []int64) error {
	for i := range keys {
		keys[i] %= mysqlLockSlots
	}
	slices.Sort(keys)
	values := strings.ReplaceAll(joinNumbers(slices.Compact(keys)), ",", "), (")
	_, err := tx.Exec(ctx, t.expand("INSERT INTO evgen_outbox_locks (slot) VALUES ("+values+") ON DUPLICATE KEY UPDATE slot = slot"))
	return err
}

// PostgreSQL's advisory locks are cheap, but fill a small table that the whole server shares. Row
// locks have no limit, but cost a write. So a key has one of each:
//
//   - A transaction takes advisory locks for its first 64 keyed events, which is its share of
//     that table under the server's defaults.
//   - After that it is large, and shows this by holding the advisory lock {large} in shared mode.
//     For each key it waits until nobody has the advisory lock, and then takes the row lock.
//   - Whoever has taken a key's advisory lock takes the row lock too, if any transaction is large.
//
// The row is in evgen_inbox. Its digest is the key's hash, which is shorter than an event's
// digest, and its handled_at is the negated id of the transaction. The relay removes it later.
const (
	// countAndIsSmall counts one keyed event as a dot, which is cheaper than a number. It is true until the transaction is large.
	countAndIsSmall = `length(set_config('evgen.locks', left(concat(current_setting('evgen.locks', true), '.'), 65), true)) <= 64`
	// noOtherIsLarge can also be false because another writer asks at the same instant, which only costs a row lock.
	noOtherIsLarge = `CASE WHEN pg_try_advisory_lock({large}) THEN pg_advisory_unlock({large}) ELSE false END`

	// postgresLockAndInsert stores one event, or nothing if its key needs the row lock.
	postgresLockAndInsert = `INSERT INTO evgen_outbox (key_hash, shard, event, stored_at)
		SELECT ?::bigint, ?::int, ?::bytea, {now}
		WHERE CASE WHEN ` + countAndIsSmall + ` THEN pg_advisory_xact_lock(?::bigint) IS NOT NULL AND ` + noOtherIsLarge + ` ELSE false END`

	// postgresLockAdvisory returns whether the keys need no row locks. A large transaction does not wait
	// for the advisory lock of a key whose row it holds, since that lock's holder waits for the row.
	postgresLockAdvisory = `SELECT bool_and(CASE
		WHEN ` + countAndIsSmall + ` THEN pg_advisory_xact_lock(k) IS NOT NULL AND ` + noOtherIsLarge + `
		WHEN pg_advisory_xact_lock_shared({large}) IS NULL THEN false
		WHEN pg_try_advisory_lock_shared(k) THEN pg_advisory_unlock_shared(k) IS NULL
		WHEN (SELECT handled_at FROM evgen_inbox WHERE digest = int8send(k)) = -txid_current() THEN false
		ELSE pg_advisory_xact_lock(k) IS NULL
		END) FROM unnest(?::text::bigint[]) k`

	postgresLockRows = `INSERT INTO evgen_inbox AS i (digest, handled_at)
		SELECT int8send(k), -txid_current() FROM unnest(?::text::bigint[]) k
		ON CONFLICT (digest) DO UPDATE SET handled_at = excluded.handled_at WHERE i.handled_at <> excluded.handled_at`

	postgresDeleteLockRows = `DELETE FROM evgen_inbox WHERE digest = ANY (ARRAY(
		SELECT digest FROM evgen_inbox WHERE handled_at < 0 ORDER BY handled_at LIMIT 1000 FOR UPDATE SKIP LOCKED))`
)

func (t *tables) lockOnPostgres(ctx context.Context, tx Executor, keys []int64) error {
	slices.Sort(keys)
	list := postgresArray(slices.Compact(keys))
	var done bool
	err := tx.Query(ctx, into(&done), t.sql(postgresLockAdvisory), list)
	if err != nil || done {
		return err
	}
	_, err = tx.Exec(ctx, t.sql(postgresLockRows), list)
	return err
}

// deleteLockRows removes the rows that PostgreSQL's finished transactions had locked.
func (t *tables) deleteLockRows(ctx context.Context) error {
	if t.kind != PostgreSQL {
		return nil
	}
	for {
		n, err := t.exec(ctx, postgresDeleteLockRows)
		if err != nil || n < 1000 {
			return err
		}
	}
}
