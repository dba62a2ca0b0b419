package outbox

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// lease is one relay's share of the shards.
//
// The table has a slot for each shard, and one for each live relay, whose number is the
// relay's name. Leases divide the work and keep duplicates rare, but order does not rest on
// them: any relay sends an event only after the broker has the earlier ones of its key.
type lease struct {
	tables    *tables
	relay     int64
	renewedAt time.Time
}

func newLease(t *tables) *lease {
	return &lease{tables: t, relay: shards + rand.Int64N(math.MaxInt32-shards)}
}

func (l *lease) isDue() bool { return time.Since(l.renewedAt) > l.tables.lease/4 }

// renew keeps the relay's slots, and takes or gives up shards until it has its fair share. It reports whether it took any.
func (l *lease) renew(ctx context.Context) (took bool, err error) {
	t := l.tables
	started := time.Now()
	if _, err := t.exec(ctx, "UPDATE evgen_outbox_leases SET expires_at = {now} + ? WHERE owner = ?", t.lease.Milliseconds(), l.relay); err != nil {
		return false, err
	}
	owners, err := l.read(ctx)
	if err != nil {
		return false, err
	}
	relays, err := l.countRelays(ctx, owners)
	if err != nil {
		return false, err
	}
	var mine, free []int64
	for shard := range int64(shards) {
		switch owners[shard] {
		case l.relay:
			mine = append(mine, shard)
		case 0:
			free = append(free, shard)
		}
	}
	fair := (shards + relays - 1) / relays
	for _, shard := range mine[min(fair, len(mine)):] {
		if _, err := t.exec(ctx, "DELETE FROM evgen_outbox_leases WHERE slot = ? AND owner = ?", shard, l.relay); err != nil {
			return false, err
		}
	}
	wanted := min(max(fair-len(mine), 0), len(free))
	for _, shard := range free[:wanted] {
		if err := l.take(ctx, shard); err != nil {
			return true, err
		}
	}
	l.renewedAt = started
	return wanted > 0, nil
}

// read returns the owner of each live slot, and frees those that have expired.
func (l *lease) read(ctx context.Context) (map[int64]int64, error) {
	owners := map[int64]int64{}
	expired := false
	err := l.tables.query(ctx, func(result Row) error {
		var number, owner, left int64
		err := result.Scan(&number, &owner, &left)
		if left > 0 {
			owners[number] = owner
		} else {
			expired = true
		}
		return err
	}, "SELECT slot, owner, expires_at - {now} FROM evgen_outbox_leases")
	if err == nil && expired {
		_, err = l.tables.exec(ctx, "DELETE FROM evgen_outbox_leases WHERE expires_at <= {now}")
	}
	return owners, err
}

// countRelays counts those that are live, and makes sure that this one is among them.
func (l *lease) countRelays(ctx context.Context, owners map[int64]int64) (int, error) {
	relays := 1
	for number := range owners {
		if number >= shards && number != l.relay {
			relays++
		}
	}
	if owners[l.relay] != 0 {
		return relays, nil
	}
	return relays, l.take(ctx, l.relay)
}

// take does nothing if another relay was quicker.
func (l *lease) take(ctx context.Context, slot int64) error {
	const statement = "{insert new} INTO evgen_outbox_leases (slot, owner, expires_at) VALUES (?, ?, {now} + ?) {unless present}"
	_, err := l.tables.exec(ctx, statement, slot, l.relay, l.tables.lease.Milliseconds())
	return err
}

// resign gives the relay's shards to the others.
func (l *lease) resign(ctx context.Context) error {
	l.renewedAt = time.Time{}
	_, err := l.tables.exec(ctx, "DELETE FROM evgen_outbox_leases WHERE owner = ?", l.relay)
	return err
}
