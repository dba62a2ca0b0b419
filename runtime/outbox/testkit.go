package outbox

import (
	"context"
	"time"
)

// This file has what package bustest asks of a relay.

// Busy reports whether events could be sent now, and hurries the relay if so.
func (r *relay) Busy(ctx context.Context) (bool, error) {
	const statement = `SELECT (SELECT count(*) FROM evgen_outbox o WHERE {free})
		+ (SELECT count(*) FROM evgen_delayed WHERE due_at <= {now})
		+ (SELECT count(*) FROM evgen_outbox_refused WHERE outbox_id NOT IN (SELECT id FROM evgen_outbox))`
	var n int64
	err := r.tables.query(ctx, into(&n), statement)
	if n > 0 {
		r.hurry.Store(true)
		r.tables.wakeRelay()
	}
	return n > 0, err
}

// NextDue returns how long it is until the first delayed event, or limit if that is sooner.
func (r *relay) NextDue(ctx context.Context, limit time.Duration) (time.Duration, error) {
	milliseconds := limit.Milliseconds()
	err := r.tables.query(ctx, into(&milliseconds), "SELECT due_at - {now} FROM evgen_delayed ORDER BY due_at LIMIT 1")
	if milliseconds >= limit.Milliseconds() {
		return limit, err
	}
	return time.Duration(max(milliseconds, 0)) * time.Millisecond, err
}

// Skip brings every delayed event closer by d.
func (r *relay) Skip(ctx context.Context, d time.Duration) error {
	// A time is stored rounded up, and the database's clock is read rounded down.
	_, err := r.tables.exec(ctx, "UPDATE evgen_delayed SET due_at = due_at - ?", d.Milliseconds()+2)
	return err
}
