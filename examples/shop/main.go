// Shop runs orders, payments and shipping as a saga with a timeout. Each service has its own
// document and its own SQLite database, and they talk through an embedded NATS server.
//
//	go run ./examples/shop
package main

//go:generate go tool evgen generate orders.asyncapi.yaml --out orders
//go:generate go tool evgen generate payments.asyncapi.yaml --out payments
//go:generate go tool evgen generate shipping.asyncapi.yaml --out shipping

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/evgen-dev/evgen/examples/shop/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server, err := natstest.Start()
	if err != nil {
		return err
	}
	defer server.Close()
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var desk orderService
	var bank paymentService
	var depot shippingService
	defer func() { err = errors.Join(err, desk.close(ctx), bank.close(ctx), depot.close(ctx)) }()
	if err := errors.Join(desk.start(ctx, dir, server.URL()), bank.start(ctx, dir, server.URL()), depot.start(ctx, dir, server.URL())); err != nil {
		return err
	}

	// Ada has 50.00, so she cannot pay for her second order, and its deadline passes.
	for _, step := range []struct {
		order     orders.Order
		timeToPay time.Duration
	}{
		{orders.Order{OrderID: "tea", Customer: "ada", Cents: 2450}, 15 * time.Minute},
		{orders.Order{OrderID: "teapot", Customer: "ada", Cents: 9900}, time.Second},
	} {
		if err := desk.place(ctx, step.order, step.timeToPay); err != nil {
			return err
		}
		status, err := desk.awaitEnd(ctx, step.order.OrderID)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %s\n", step.order.OrderID, status)
	}

	balance, err := bank.balance(ctx, "ada")
	if err != nil {
		return err
	}
	stats, err := desk.box.Stats(ctx)
	fmt.Fprintf(out, "ada has %d cents left, and %d deadlines are open\n", balance, stats.Delayed)
	return err
}

// service is what each of the three has.
type service struct {
	db  *sql.DB
	box *outbox.Box[*sql.Tx]
	bus *bus.Bus
}

// open creates a database with the service's own tables and the outbox's.
func (s *service) open(ctx context.Context, dir, name, tables string) (err error) {
	s.db, err = sql.Open("sqlite", filepath.Join(dir, name)+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_txlock=immediate")
	if err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, tables); err != nil {
		return err
	}
	s.box, err = outbox.Open(ctx, s.db, outbox.SQLite, outbox.CreateTables())
	return err
}

func (s *service) close(ctx context.Context) (err error) {
	if s.bus != nil {
		err = s.bus.Close(ctx)
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	return err
}

// change runs a statement in a handler's transaction, and reports whether it changed a row.
func (s *service) change(ctx context.Context, statement string, args ...any) (bool, error) {
	result, err := s.box.Tx(ctx).ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}
