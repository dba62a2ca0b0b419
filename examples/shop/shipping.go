package main

import (
	"context"

	"github.com/evgen-dev/evgen/examples/shop/shipping"
)

// shippingService sends a parcel for each confirmed order.
type shippingService struct {
	service
	pub *shipping.Publisher
}

func (s *shippingService) start(ctx context.Context, dir, url string) (err error) {
	if err := s.open(ctx, dir, "shipping", "CREATE TABLE parcels (order_id TEXT)"); err != nil {
		return err
	}
	s.bus, err = shipping.Connect(ctx, shipping.ServerLocal.At(url))
	if err != nil {
		return err
	}
	s.pub = shipping.NewPublisher(s.bus)
	_, err = s.bus.Subscribe(ctx, s.box.Relay(), shipping.Ship(s.ship, s.box.Once()))
	return err
}

func (s *shippingService) ship(ctx context.Context, e shipping.OrderConfirmedEvent) error {
	if _, err := s.change(ctx, "INSERT INTO parcels VALUES (?)", e.Payload.OrderID); err != nil {
		return err
	}
	_, err := s.pub.ReportParcel(ctx, e.Payload)
	return err
}
