package outbox

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// tables is the part of a box that does not depend on its type of transaction.
type tables struct {
	settings
	*statements
	db       Executor
	transact func(ctx context.Context, f func(Executor) error) error

	// written tells an idle relay of this process that an event may soon be committed.
	written chan struct{}
	// turn queues this process's transactions on SQLite, whose own waiting is by sleeps and unfair.
	turn chan struct{}
	// writing has the transactions that a goroutine writes to, each with a channel that closes when it is done.
	writing sync.Map
	// inboxRecords counts those made since old ones were last removed, at the Unix time inboxCleaned.
	inboxRecords, inboxCleaned atomic.Int64
}

func newTables(db Executor, d Dialect, s settings) *tables {
	t := &tables{settings: s, statements: newStatements(d, s.prefix), db: db, written: make(chan struct{}, 1)}
	if d == SQLite {
		t.turn = make(chan struct{}, 1)
	}
	return t
}

// awaitTurn waits until this process may write, where the database has one writer at a time.
func (t *tables) awaitTurn(ctx context.Context) (release func(), err error) {
	if t.turn == nil {
		return func() {}, nil
	}
	select {
	case t.turn <- struct{}{}:
		return func() { <-t.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// exec runs one of the package's statements outside any transaction.
func (t *tables) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	release, err := t.awaitTurn(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	return t.db.Exec(ctx, t.sql(statement), args...)
}

func (t *tables) query(ctx context.Context, each func(Row) error, statement string, args ...any) error {
	return t.db.Query(ctx, each, t.sql(statement), args...)
}

// prepare checks the version of the tables, and creates them if they are missing and that is allowed.
func (t *tables) prepare(ctx context.Context) error {
	if t.kind == MySQL {
		if err := t.checkAutocommit(ctx); err != nil {
			return err
		}
	}
	version, err := t.version(ctx)
	if version == 0 && t.create {
		if err := t.createAll(ctx); err != nil {
			return fmt.Errorf("create the tables: %w", err)
		}
		version, err = t.version(ctx)
	}
	switch {
	case err != nil:
		return fmt.Errorf("read %soutbox_version: %w; if the tables are missing, pass outbox.CreateTables or run the SQL of outbox.Schema", t.prefix, err)
	case version != tablesVersion:
		return fmt.Errorf("%soutbox_version says %d, and this evgen reads the tables of version %d", t.prefix, version, tablesVersion)
	}
	return nil
}

func (t *tables) version(ctx context.Context) (version int, err error) {
	err = t.query(ctx, into(&version), "SELECT coalesce(max(version), 0) FROM evgen_outbox_version")
	return version, err
}

func (t *tables) createAll(ctx context.Context) error {
	run := func(on Executor, statements []string) error {
		for _, statement := range statements {
			if _, err := on.Exec(ctx, t.expand(statement)); err != nil {
				return err
			}
		}
		return nil
	}
	if t.dialect.lockSchema == "" {
		return run(t.db, t.dialect.schema)
	}
	return t.transact(ctx, func(tx Executor) error {
		return run(tx, append([]string{t.dialect.lockSchema}, t.dialect.schema...))
	})
}

// deleteSent removes rows of the outbox.
func (t *tables) deleteSent(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	if t.kind == PostgreSQL {
		_, err := t.exec(ctx, "SELECT evgen_outbox_delete(?::text::bigint[])", postgresArray(ids))
		return err
	}
	release, err := t.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return t.deleteByID(ctx, t.db, "evgen_outbox", ids)
}

func (t *tables) deleteByID(ctx context.Context, on Executor, table string, ids []int64) (err error) {
	if t.kind == PostgreSQL {
		_, err = on.Exec(ctx, t.sql("DELETE FROM "+table+" WHERE id = ANY (?::text::bigint[])"), postgresArray(ids))
	} else {
		_, err = on.Exec(ctx, t.expand(fmt.Sprintf(t.dialect.deleteFrom, table, joinNumbers(ids))))
	}
	return err
}

// wakeRelay does not block.
func (t *tables) wakeRelay() {
	select {
	case t.written <- struct{}{}:
	default:
	}
}
