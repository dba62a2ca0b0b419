package outbox

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// transaction is a [core.Sink].
type transaction[Tx any] struct {
	tx       Tx
	executor Executor
	tables   *tables
	// failure is the first error of Store. Nothing is stored after it, so that a batch has no gap.
	failure atomic.Pointer[error]
}

func (b *Box[Tx]) wrap(tx Tx) *transaction[Tx] {
	return &transaction[Tx]{tx: tx, executor: b.driver.In(tx), tables: b.tables}
}

func (t *transaction[Tx]) Store(ctx context.Context, events []core.Stored) error {
	if err := t.earlierFailure(); err != nil {
		return err
	}
	err := t.write(ctx, func(tx Executor) error { return t.tables.store(ctx, tx, events) })
	if err != nil {
		err = fmt.Errorf("outbox: %w", err)
		t.failure.Store(&err)
	}
	return err
}

func (t *transaction[Tx]) earlierFailure() error {
	if err := t.failure.Load(); err != nil {
		return fmt.Errorf("an earlier event of the transaction could not be stored: %w", *err)
	}
	return nil
}

// write runs statements that must not take effect once the database has ended the transaction.
func (t *transaction[Tx]) write(ctx context.Context, statements func(Executor) error) error {
	if t.tables.kind != MySQL {
		return t.whileOpen(ctx, func() error { return statements(t.executor) })
	}
	release := t.excludeOtherWrites()
	defer release()
	return t.tables.writeWithMarker(ctx, t.executor, statements)
}

// whileOpen calls write if the database still has the transaction open. MySQL rolls one back at a deadlock,
// and SQLite at an interrupt or a full disk. Both then commit each further statement by itself.
func (t *transaction[Tx]) whileOpen(ctx context.Context, write func() error) error {
	if t.tables.kind == PostgreSQL {
		return write() // it refuses all statements after one that has failed
	}
	release := t.excludeOtherWrites()
	defer release()
	check := checkOpenOnMySQL
	if t.tables.kind == SQLite {
		check = checkOpenOnSQLite
	}
	if err := check(ctx, t.executor); err != nil {
		return err
	}
	return write()
}

// excludeOtherWrites waits for the other goroutines that write to the transaction, since the failure of one may end it.
func (t *transaction[Tx]) excludeOtherWrites() (release func()) {
	if !reflect.ValueOf(t.tx).Comparable() {
		return func() {}
	}
	done := make(chan struct{})
	for {
		other, busy := t.tables.writing.LoadOrStore(t.tx, done)
		if !busy {
			break
		}
		<-other.(chan struct{})
	}
	return func() {
		t.tables.writing.Delete(t.tx)
		close(done)
	}
}

var errEnded = errors.New("the database has ended the transaction, as it does after a deadlock: roll back and start again")

// checkOpenOnMySQL sets a savepoint, which outside a transaction is gone at once. Only MariaDB has a variable that tells.
func checkOpenOnMySQL(ctx context.Context, tx Executor) error {
	if _, err := tx.Exec(ctx, "SAVEPOINT evgen"); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "RELEASE SAVEPOINT evgen")
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", errEnded, err)
	}
	return err
}

// checkOpenOnSQLite begins a transaction, which fails within another.
func checkOpenOnSQLite(ctx context.Context, tx Executor) error {
	ctx = context.WithoutCancel(ctx) // neither statement waits, and the second must follow the first
	_, err := tx.Exec(ctx, "BEGIN")
	if err == nil {
		_, err = tx.Exec(ctx, "ROLLBACK")
		return errors.Join(errEnded, err)
	}
	if strings.Contains(err.Error(), "within a transaction") {
		return nil
	}
	return err
}
