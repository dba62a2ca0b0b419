package main

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// notifier implements orders.NotifyCustomerHandler. A new message in the document adds a method to that
// interface, so the build fails until it is handled here.
type notifier struct {
	// orderID is the order of this run. A real server may hold those of others.
	orderID string
	lines   chan string
}

func (n notifier) OnOrderCreated(_ context.Context, e orders.OrderCreatedEvent) error {
	n.report(e.Meta, "%s ordered for %.2f %s in %s", e.Actor.ID, e.Payload.Total, e.Payload.Currency, e.Params.Region)
	return nil
}

func (n notifier) OnOrderCancelled(_ context.Context, e orders.OrderCancelledEvent) error {
	n.report(e.Meta, "%s cancelled it: %s", e.Source, e.Payload.Reason.Or("no reason"))
	return nil
}

func (n notifier) book(_ context.Context, e orders.PaymentCompletedEvent) error {
	switch method := e.Payload.Method.Value.(type) {
	case *orders.Card:
		n.report(e.Meta, "%s was paid with the card ending in %s", e.Headers.Tenant, method.Last4)
	case *orders.Transfer:
		n.report(e.Meta, "%s was paid by transfer", e.Headers.Tenant)
	}
	return nil
}

func (n notifier) report(e bus.Meta, format string, args ...any) {
	if e.EntityID == n.orderID {
		n.lines <- e.Type + ": " + fmt.Sprintf(format, args...)
	}
}
