// Package pgxbox opens an outbox on pgx's own transactions.
package pgxbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/evgen-dev/evgen/runtime/outbox"
)

// Open is [outbox.Open] for a pgx pool, which stays the caller's to close.
func Open(ctx context.Context, pool *pgxpool.Pool, opts ...outbox.Option) (*outbox.Box[pgx.Tx], error) {
	return outbox.New(ctx, driver{pool}, outbox.PostgreSQL, opts...)
}

type driver struct{ pool *pgxpool.Pool }

func (d driver) Pool() outbox.Executor                       { return executor{d.pool} }
func (d driver) In(tx pgx.Tx) outbox.Executor                { return executor{tx} }
func (d driver) Begin(ctx context.Context) (pgx.Tx, error)   { return d.pool.Begin(ctx) }
func (d driver) Commit(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) }

func (d driver) Rollback(ctx context.Context, tx pgx.Tx) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = tx.Rollback(ctx) // if it fails, the connection is dropped, which rolls back too
}

type executor struct {
	on interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
	}
}

func (e executor) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	tag, err := e.on.Exec(ctx, query, args...)
	return tag.RowsAffected(), err
}

func (e executor) Query(ctx context.Context, each func(outbox.Row) error, query string, args ...any) error {
	rows, err := e.on.Query(ctx, query, args...)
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
