package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/evgen-dev/evgen/examples/shop/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
)

// orderService leads the saga. An order is placed, and then either confirmed and shipped, or cancelled.
type orderService struct {
	service
	pub *orders.Publisher
}

func (s *orderService) start(ctx context.Context, dir, url string) (err error) {
	if err := s.open(ctx, dir, "orders", "CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT)"); err != nil {
		return err
	}
	s.bus, err = orders.Connect(ctx, orders.ServerLocal.At(url))
	if err != nil {
		return err
	}
	s.pub = orders.NewPublisher(s.bus)
	_, err = s.bus.Subscribe(ctx, s.box.Relay(),
		orders.NotePayment(s.confirm, s.box.Once()),
		orders.ExpireOrder(s.expire, s.box.Once()),
		orders.NoteParcel(s.finish, s.box.Once()))
	return err
}

// place commits the row, the event and the deadline together.
func (s *orderService) place(ctx context.Context, order orders.Order, timeToPay time.Duration) error {
	return s.box.Transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO orders VALUES (?, 'placed')", order.OrderID); err != nil {
			return err
		}
		if _, err := s.pub.PlaceOrder(ctx, order); err != nil {
			return err
		}
		_, err := s.pub.SetDeadline(ctx, orders.OrderRef{OrderID: order.OrderID}, outbox.After(timeToPay), bus.WithID(deadlineOf(order.OrderID)))
		return err
	})
}

func deadlineOf(orderID string) string { return "deadline-" + orderID }

// confirm leaves alone an order that was cancelled first. Payments refunds that one.
func (s *orderService) confirm(ctx context.Context, e orders.PaymentTakenEvent) error {
	changed, err := s.change(ctx, "UPDATE orders SET status = 'confirmed' WHERE id = ? AND status = 'placed'", e.Payload.OrderID)
	if !changed {
		return err
	}
	if _, err := s.box.Cancel(ctx, s.box.Tx(ctx), deadlineOf(e.Payload.OrderID)); err != nil {
		return err
	}
	_, err = s.pub.ConfirmOrder(ctx, e.Payload)
	return err
}

// expire checks the status, since the deadline may have been on its way when the payment came.
func (s *orderService) expire(ctx context.Context, e orders.PaymentOverdueEvent) error {
	changed, err := s.change(ctx, "UPDATE orders SET status = 'cancelled' WHERE id = ? AND status = 'placed'", e.Payload.OrderID)
	if !changed {
		return err
	}
	_, err = s.pub.CancelOrder(ctx, e.Payload)
	return err
}

func (s *orderService) finish(ctx context.Context, e orders.ParcelShippedEvent) error {
	_, err := s.change(ctx, "UPDATE orders SET status = 'shipped' WHERE id = ?", e.Payload.OrderID)
	return err
}

// awaitEnd looks at an order, as a customer would, until it is shipped or cancelled.
func (s *orderService) awaitEnd(ctx context.Context, id string) (status string, err error) {
	for err == nil && status != "shipped" && status != "cancelled" {
		time.Sleep(20 * time.Millisecond)
		err = s.db.QueryRowContext(ctx, "SELECT status FROM orders WHERE id = ?", id).Scan(&status)
	}
	return status, err
}
