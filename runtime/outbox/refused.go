package outbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"
)

// A refused event stays in the outbox, and a row in evgen_outbox_refused holds up its key. The key is
// free once the event has left the outbox, whether it was sent after all, discarded or deleted by hand.

// Refusal is an event that the broker would not take. It is tried again at least once a minute.
type Refusal struct {
	// Row is its id in the outbox table.
	Row int64
	// EventID and Channel are empty if the row cannot be read.
	EventID, Channel string
	// Reason is the error of the latest try.
	Reason string
	Since  time.Time
}

const fromRefused = " FROM evgen_outbox_refused r JOIN evgen_outbox o ON o.id = r.outbox_id"

// Refused returns the first 1,000 refused events, oldest first.
func (b *Box[Tx]) Refused(ctx context.Context) ([]Refusal, error) {
	var all []Refusal
	err := b.tables.query(ctx, func(result Row) error {
		var r Refusal
		var since int64
		err := result.Scan(&r.Row, &r.EventID, &r.Channel, &r.Reason, &since)
		r.Since = time.UnixMilli(since)
		all = append(all, r)
		return err
	}, "SELECT outbox_id, event_id, channel, reason, refused_at"+fromRefused+" ORDER BY outbox_id LIMIT 1000")
	if err != nil {
		return nil, fmt.Errorf("outbox: list refused events: %w", err)
	}
	return all, nil
}

// Discard deletes a refused event for good, so that the later events of its key are sent.
func (b *Box[Tx]) Discard(ctx context.Context, r Refusal) error {
	var found int64
	err := b.tables.query(ctx, into(&found), "SELECT outbox_id"+fromRefused+" WHERE outbox_id = ?", r.Row)
	if err == nil && found == 0 {
		err = errors.New("it is not a refused event")
	}
	if err == nil {
		err = b.tables.deleteSent(ctx, []int64{r.Row})
	}
	if err != nil {
		return fmt.Errorf("outbox: discard row %d: %w", r.Row, err)
	}
	return nil
}

func (r *relay) refuse(ctx context.Context, failed []failedRow) error {
	if len(failed) == 0 {
		return nil
	}
	const statement = `{insert new} INTO evgen_outbox_refused (key_hash, shard, outbox_id, event_id, channel, reason, refused_at, retry_at)
		VALUES (?, ?, ?, ?, ?, ?, {now}, {now} + 1000) {unless present}`
	r.hasRefused.Store(true)
	for _, f := range failed {
		_, err := r.tables.exec(ctx, statement, f.keyHash, f.shard, f.id, asText(f.event.EventID), asText(f.event.Origin.Name), asText(f.err.Error()))
		if err != nil {
			return fmt.Errorf("record a refused event: %w", err)
		}
	}
	first := failed[0]
	r.log.Error("events were refused; they stay in the outbox and hold up their keys",
		"count", len(failed), "row", first.id, "event", first.event.EventID, "channel", first.event.Origin.Name, "error", first.err)
	return nil
}

// asText returns what a text column of any database takes.
func asText(s string) string {
	s = s[:min(len(s), 2000)]
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", ""), "?")
}

// freeKeys ends the refusals whose events have left the outbox, and reports whether there were any.
// Only a shard's owner may, since its cursor has passed the rows that were held up.
func (t *tables) freeKeys(ctx context.Context, relay int64) (freed bool, err error) {
	// On MySQL one DELETE would lock what it reads of the outbox, and wait for open transactions.
	var gone []int64
	err = t.query(ctx, appendTo(&gone), "SELECT key_hash FROM evgen_outbox_refused r WHERE {owned} AND (SELECT 1 FROM evgen_outbox o WHERE o.id = r.outbox_id) IS NULL", relay)
	if err != nil {
		return false, err
	}
	for _, keyHash := range gone {
		if _, err := t.exec(ctx, "DELETE FROM evgen_outbox_refused WHERE key_hash = ? AND {owned}", keyHash, relay); err != nil {
			return true, err
		}
	}
	return len(gone) > 0, nil
}

// retryRefused tries again the refused events that are due. It reports whether there may be more.
func (r *relay) retryRefused(ctx context.Context) (more bool, err error) {
	const statement = `SELECT id, key_hash, shard, event FROM evgen_outbox
		WHERE id IN (SELECT outbox_id FROM evgen_outbox_refused WHERE retry_at <= {now} AND {owned}) LIMIT 100`
	var b batch
	err = r.tables.query(ctx, b.scan, statement, r.lease.relay)
	if err := ignoreFull(err); err != nil || len(b.rows) == 0 {
		return false, err
	}
	// One that uses up the time must not always come before the same others.
	rand.Shuffle(len(b.rows), reflect.Swapper(b.rows))
	sent, failed, untried := r.sendWave(ctx, b.rows)
	if err := r.tables.deleteSent(ctx, sent); err != nil {
		return false, err
	}
	if len(sent) > 0 {
		r.log.Info("events that had been refused were sent", "count", len(sent))
	}
	// The wait is as long as the refusal has lasted, up to a minute.
	const postpone = `UPDATE evgen_outbox_refused SET reason = ?,
		retry_at = {now} + CASE WHEN {now} - refused_at > 60000 THEN 60000 ELSE {now} - refused_at END WHERE key_hash = ?`
	for _, f := range failed {
		if _, err := r.tables.exec(ctx, postpone, asText(f.err.Error()), f.keyHash); err != nil {
			return false, err
		}
	}
	return b.isFull(100) || len(untried) > 0, nil
}
