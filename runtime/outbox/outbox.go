// Package outbox commits events together with a database's rows.
//
//	_, err = pub.CreateOrder(ctx, params, order, box.In(tx))     // validated now, sent if tx commits
//	err = b.Run(ctx, box.Relay(), orders.Notify(h, box.Once())) // h runs in a transaction
//
// [Box.In] stores a publish in the caller's transaction, and [Box.Relay] sends what has been
// committed. [After] and [At] delay an event until then or until [Box.Cancel]. [Box.Once] is the
// inbox, which makes an event's effect on the database happen once.
//
// It works on PostgreSQL, MySQL or MariaDB, and SQLite, through database/sql, and links no
// driver. Package pgxbox opens a box on pgx's own transactions.
package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// Box is the outbox, the inbox and the delayed events of one service. Tx is its database's type of transaction.
type Box[Tx any] struct {
	driver Driver[Tx]
	tables *tables
}

// Option configures a box.
type Option func(*settings)

type settings struct {
	prefix    string
	create    bool
	retention time.Duration
	maxAge    time.Duration
	lease     time.Duration
}

// CreateTables makes Open create the tables if they are missing. Without it, run [Schema] in a migration.
func CreateTables() Option { return func(s *settings) { s.create = true } }

// Prefix replaces "evgen_" in the names of the tables. Each service in a shared database needs its own.
func Prefix(prefix string) Option { return func(s *settings) { s.prefix = prefix } }

// InboxRetention sets how long the inbox remembers an event. The default is 30 days.
func InboxRetention(d time.Duration) Option { return func(s *settings) { s.retention = d } }

// MaxAge sets how long an event may wait in the outbox before the bus's Health fails. The default is 5 minutes.
func MaxAge(d time.Duration) Option { return func(s *settings) { s.maxAge = d } }

var validPrefix = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)

func newSettings(d Dialect, opts []Option) (settings, error) {
	s := settings{prefix: "evgen_", retention: 30 * 24 * time.Hour, maxAge: 5 * time.Minute, lease: 10 * time.Second}
	for _, opt := range opts {
		opt(&s)
	}
	switch {
	case dialects[d] == nil:
		return s, fmt.Errorf("outbox: unknown dialect %q: pass outbox.PostgreSQL, outbox.MySQL or outbox.SQLite", d)
	case !validPrefix.MatchString(s.prefix):
		return s, fmt.Errorf("outbox: the prefix %q must start with a letter, and have up to 40 lower-case letters, digits and underscores", s.prefix)
	case s.retention <= 0 || s.maxAge <= 0:
		return s, errors.New("outbox: InboxRetention and MaxAge must be positive")
	}
	return s, nil
}

// Open returns the box in a database, once it has checked the version of its tables. db stays the caller's to close.
func Open(ctx context.Context, db *sql.DB, d Dialect, opts ...Option) (*Box[*sql.Tx], error) {
	if d == SQLite {
		if err := checkBusyTimeout(ctx, db); err != nil {
			return nil, err
		}
	}
	return New(ctx, sqlDriver{db}, d, opts...)
}

// New is [Open] for a client other than database/sql.
func New[Tx any](ctx context.Context, driver Driver[Tx], d Dialect, opts ...Option) (*Box[Tx], error) {
	s, err := newSettings(d, opts)
	if err != nil {
		return nil, err
	}
	b := &Box[Tx]{driver: driver, tables: newTables(driver.Pool(), d, s)}
	b.tables.transact = func(ctx context.Context, f func(Executor) error) error {
		return b.transact(ctx, func(tx *transaction[Tx]) error { return f(tx.executor) })
	}
	if err := b.tables.prepare(ctx); err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return b, nil
}

// In makes a publish, or a batch, part of tx. The event is validated and encrypted now, and
// is sent if tx commits. Like an UPDATE, it locks the event's key until tx ends.
func (b *Box[Tx]) In(tx Tx) bus.PublishOption {
	sink := b.wrap(tx)
	return func(s *core.PublishSettings) { s.Sink = sink }
}

// Direct sends an event at once, although its context has a transaction.
func Direct() bus.PublishOption {
	return func(s *core.PublishSettings) { s.Sink = nil }
}

// Transact runs f in a new transaction, which it commits if f returns nil. What is
// published with f's context is part of the transaction, with no need for [Box.In].
// If ctx has a transaction of the box already, f runs in that one.
func (b *Box[Tx]) Transact(ctx context.Context, f func(ctx context.Context, tx Tx) error) error {
	if t := b.current(ctx); t != nil {
		return f(ctx, t.tx)
	}
	return b.transact(ctx, func(t *transaction[Tx]) error { return f(core.WithSink(ctx, t), t.tx) })
}

func (b *Box[Tx]) transact(ctx context.Context, f func(*transaction[Tx]) error) error {
	release, err := b.tables.awaitTurn(ctx)
	if err != nil {
		return fmt.Errorf("outbox: begin: %w", err)
	}
	defer release()
	tx, err := b.driver.Begin(ctx)
	if err != nil {
		return fmt.Errorf("outbox: begin: %w", err)
	}
	defer b.driver.Rollback(ctx, tx)
	t := b.wrap(tx)
	if lock := b.tables.dialect.lockDatabase; lock != "" {
		if _, err := t.executor.Exec(ctx, b.tables.sql(lock)); err != nil {
			return fmt.Errorf("outbox: begin: %w", err)
		}
	}
	if err := f(t); err != nil {
		return err
	}
	if err := t.earlierFailure(); err != nil {
		return err
	}
	err = t.whileOpen(ctx, func() error { return b.driver.Commit(ctx, tx) })
	if err != nil {
		return fmt.Errorf("outbox: commit: %w", err)
	}
	return nil
}

// Tx returns the transaction of a handler that has [Box.Once], or of [Box.Transact].
// The box commits it or rolls it back. Tx panics if ctx has none.
func (b *Box[Tx]) Tx(ctx context.Context) Tx {
	t := b.current(ctx)
	if t == nil {
		panic("outbox: the context has no transaction of this box: pass box.Once() to the subscription")
	}
	return t.tx
}

// current returns the context's transaction if it is of this box, or else nil.
func (b *Box[Tx]) current(ctx context.Context) *transaction[Tx] {
	if t, ok := core.SinkOf(ctx).(*transaction[Tx]); ok && t.tables == b.tables {
		return t
	}
	return nil
}
