package outbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// On MySQL, a deadlock on another goroutine of the caller can end the transaction between any two of the box's
// statements, and the next would commit by itself. So the box first inserts a marker: a row of the table of locks, with a
// negative slot, which a rollback removes. Each statement that stores or cancels an event fails if the marker is gone.

const (
	// noGuard is what {guard} stands for in MySQL's statements until a [guarded] replaces it.
	noGuard = "0 /* guard */"
	// markerGuard is 0 while the marker exists. Otherwise it overflows, an error that neither IGNORE nor sql_mode hides.
	markerGuard = "(9223372036854775807 + (NOT EXISTS (SELECT 1 FROM evgen_outbox_locks WHERE slot = %d)) - 9223372036854775807)"
)

// With autocommit=0 a new transaction follows a rollback unnoticed, and the relay's own statements are never committed.
var errNoAutocommit = errors.New("MySQL's autocommit is off: add autocommit=1 to the connection string, and begin transactions with BeginTx")

// guarded is a transaction whose statements check for a marker.
type guarded struct {
	Executor
	guard string
}

func (g guarded) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	return g.Executor.Exec(ctx, strings.Replace(query, noGuard, g.guard, 1), args...)
}

// writeWithMarker calls write, whose statements with a {guard} take effect within tx or not at all.
func (t *tables) writeWithMarker(ctx context.Context, tx Executor, write func(Executor) error) error {
	slot := -1 - rand.Int32N(math.MaxInt32)
	inserted, err := tx.Exec(ctx, t.expand(fmt.Sprintf("INSERT INTO evgen_outbox_locks (slot) SELECT %d FROM DUAL WHERE @@autocommit", slot)))
	if err != nil {
		return err
	}
	if inserted == 0 {
		return errNoAutocommit
	}
	// If the transaction is open now, it was open for the marker too.
	err = checkOpenOnMySQL(ctx, tx)
	if err == nil {
		err = write(guarded{tx, t.expand(fmt.Sprintf(markerGuard, slot))})
	}
	deleted, deleteErr := tx.Exec(context.WithoutCancel(ctx), t.expand(fmt.Sprintf("DELETE FROM evgen_outbox_locks WHERE slot = %d", slot)))
	switch {
	case deleteErr == nil && deleted == 0:
		return errors.Join(errEnded, err)
	case err != nil:
		return err
	}
	return deleteErr
}

func (t *tables) checkAutocommit(ctx context.Context) error {
	var on bool
	if err := t.query(ctx, into(&on), "SELECT @@autocommit = 1"); err != nil {
		return fmt.Errorf("read MySQL's autocommit: %w", err)
	}
	if !on {
		return errNoAutocommit
	}
	return nil
}
