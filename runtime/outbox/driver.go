package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Driver adapts a database client whose transactions have the type Tx.
type Driver[Tx any] interface {
	// Pool runs statements outside any transaction, and In within one.
	Pool() Executor
	In(tx Tx) Executor
	Begin(ctx context.Context) (Tx, error)
	Commit(ctx context.Context, tx Tx) error
	// Rollback is also called after Commit, and then does nothing.
	Rollback(ctx context.Context, tx Tx)
}

// Executor runs SQL.
type Executor interface {
	// Exec returns the number of rows that were changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Query calls each for every row, and stops at its first error.
	Query(ctx context.Context, each func(Row) error, query string, args ...any) error
}

// Row is one row of a result.
type Row interface {
	Scan(dest ...any) error
}

// into returns the callback of a query that has at most one row.
func into(dest ...any) func(Row) error {
	return func(r Row) error { return r.Scan(dest...) }
}

// appendTo returns the callback of a query that has one number in each row.
func appendTo(numbers *[]int64) func(Row) error {
	return func(r Row) error {
		var n int64
		err := r.Scan(&n)
		*numbers = append(*numbers, n)
		return err
	}
}

type sqlDriver struct{ db *sql.DB }

func (d sqlDriver) Pool() Executor                             { return sqlPool{sqlExecutor{d.db}, d.db} }
func (d sqlDriver) In(tx *sql.Tx) Executor                     { return sqlExecutor{tx} }
func (d sqlDriver) Begin(ctx context.Context) (*sql.Tx, error) { return d.db.BeginTx(ctx, nil) }
func (d sqlDriver) Commit(_ context.Context, tx *sql.Tx) error { return tx.Commit() }

func (d sqlDriver) Rollback(_ context.Context, tx *sql.Tx) {
	_ = tx.Rollback() // if it fails, the connection is dropped, which rolls back too
}

type sqlExecutor struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (e sqlExecutor) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := e.on.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (e sqlExecutor) Query(ctx context.Context, each func(Row) error, query string, args ...any) error {
	rows, err := e.on.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

type sqlPool struct {
	sqlExecutor
	db *sql.DB
}

// queryUncommitted is Query that also sees the rows of open transactions.
func (p sqlPool) queryUncommitted(ctx context.Context, each func(Row) error, query string, args ...any) error {
	tx, err := p.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadUncommitted})
	if err != nil {
		return err
	}
	err = sqlExecutor{tx}.Query(ctx, each, query, args...)
	return errors.Join(err, tx.Rollback())
}

// checkBusyTimeout refuses a SQLite database whose writers would fail whenever the relay writes.
func checkBusyTimeout(ctx context.Context, db *sql.DB) error {
	var milliseconds int
	if err := db.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&milliseconds); err != nil {
		return fmt.Errorf("outbox: read SQLite's busy_timeout: %w", err)
	}
	if milliseconds == 0 && db.Stats().MaxOpenConnections != 1 {
		return errors.New("outbox: SQLite needs a busy timeout, since the relay writes too: with modernc.org/sqlite, end the file's name with ?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_txlock=immediate")
	}
	return nil
}
