package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// Once runs a subscription's handler in a transaction, which [Box.Tx] returns. The transaction also
// records the event for the group, so a repeat is skipped, and takes what the handler publishes.
// If the handler fails, all of it is rolled back.
func (b *Box[Tx]) Once() bus.SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Inbox = b.once })
}

func (b *Box[Tx]) once(ctx context.Context, keys []core.InboxKey, handle func(core.Sink, []bool) error) error {
	err := b.transact(ctx, func(tx *transaction[Tx]) error {
		isNew, err := b.tables.record(ctx, tx.executor, keys)
		if err != nil {
			// The text is the database's about a digest, so it may be logged for an encrypted event too.
			return bus.Disclose(fmt.Errorf("outbox: record the event: %w", err))
		}
		return handle(tx, isNew)
	})
	if err == nil {
		b.tables.cleanInbox(ctx, len(keys))
	}
	return err
}

// record reports for each key whether it is new. Where another transaction
// has recorded one and is still open, the database makes it wait for the outcome.
func (t *tables) record(ctx context.Context, tx Executor, keys []core.InboxKey) ([]bool, error) {
	statement := t.sql("{insert new} INTO evgen_inbox (digest, handled_at) VALUES (?, {now}) {unless present}")
	isNew := make([]bool, len(keys))
	for i, key := range keys {
		n, err := tx.Exec(ctx, statement, key[:])
		if err != nil {
			return nil, err
		}
		isNew[i] = n > 0
	}
	return isNew, nil
}

// Up to 1,000 old records are removed after every cleanAfterRecords new ones, or after cleanAfterSeconds.
const (
	cleanAfterRecords = 500
	cleanAfterSeconds = 60
)

// cleanInbox removes old records now and then. Handlers do it, since a service that only consumes runs no relay.
func (t *tables) cleanInbox(ctx context.Context, added int) {
	now := time.Now().Unix()
	if t.inboxRecords.Add(int64(added)) < cleanAfterRecords && now-t.inboxCleaned.Load() < cleanAfterSeconds {
		return
	}
	t.inboxCleaned.Store(now)
	for owed := t.inboxRecords.Swap(0); owed > 0; owed -= cleanAfterRecords {
		n, err := t.exec(ctx, t.dialect.deleteInbox, t.retention.Milliseconds())
		if e := bus.Received(ctx); err != nil && e != nil && ctx.Err() == nil {
			core.BusOf(e).Logger().Warn("could not remove old records from the inbox", "error", err)
		}
		if n == 0 {
			return
		}
	}
}
