package main

import (
	"context"

	"github.com/evgen-dev/evgen/examples/shop/payments"
)

// paymentService keeps a ledger. A customer's balance is the sum of their entries.
type paymentService struct {
	service
	pub *payments.Publisher
}

func (s *paymentService) start(ctx context.Context, dir, url string) (err error) {
	const tables = `CREATE TABLE ledger (customer TEXT, order_id TEXT, cents INTEGER);
		INSERT INTO ledger VALUES ('ada', NULL, 5000)`
	if err := s.open(ctx, dir, "payments", tables); err != nil {
		return err
	}
	s.bus, err = payments.Connect(ctx, payments.ServerLocal.At(url))
	if err != nil {
		return err
	}
	s.pub = payments.NewPublisher(s.bus)
	_, err = s.bus.Subscribe(ctx, s.box.Relay(), payments.Settle(s, s.box.Once()))
	return err
}

// OnOrderPlaced takes the money if it is there. Without box.Once, a repeated event would take it twice.
func (s *paymentService) OnOrderPlaced(ctx context.Context, e payments.OrderPlacedEvent) error {
	order := e.Payload
	paid, err := s.change(ctx, "INSERT INTO ledger SELECT ?1, ?2, -?3 WHERE (SELECT sum(cents) FROM ledger WHERE customer = ?1) >= ?3",
		order.Customer, order.OrderID, order.Cents)
	if !paid {
		return err
	}
	_, err = s.pub.ReportPayment(ctx, payments.OrderRef{OrderID: order.OrderID})
	return err
}

// OnOrderCancelled refunds a payment that came too late.
func (s *paymentService) OnOrderCancelled(ctx context.Context, e payments.OrderCancelledEvent) error {
	_, err := s.change(ctx, "INSERT INTO ledger SELECT customer, order_id, -cents FROM ledger WHERE order_id = ?", e.Payload.OrderID)
	return err
}

func (s *paymentService) balance(ctx context.Context, customer string) (cents int64, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT sum(cents) FROM ledger WHERE customer = ?", customer).Scan(&cents)
	return cents, err
}
