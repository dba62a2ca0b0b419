// Orders is a small service made from orders.asyncapi.yaml. It publishes through NATS JetStream, handles what
// arrives, and shows an invalid order being refused.
//
// It runs a NATS server of its own, unless it is given the URL of one:
//
//	go run ./examples/orders [nats://127.0.0.1:4222]
package main

//go:generate go tool evgen generate orders.asyncapi.yaml --triggers triggers.yaml --embed --out orders

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

func main() {
	var url string
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(url, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(url string, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if url == "" {
		server, err := natstest.Start()
		if err != nil {
			return err
		}
		defer server.Close()
		url = server.URL()
	}

	// A real service keeps its keys: see crypto.Load.
	b, err := orders.Connect(ctx, orders.ServerLocal.At(url), bus.WithKeys(crypto.Generate()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close(ctx)) }()

	// The mirror is how another program, here an accounting one, talks to this service.
	accounting := orders.NewMirror(b, "accounting")
	n := notifier{orderID: uuid.NewString(), lines: make(chan string, 16)}
	if _, err := b.Subscribe(ctx, orders.NotifyCustomer(n), accounting.OnCompletePayment(n.book)); err != nil {
		return err
	}
	show := func(_ bus.Receipt, err error) error {
		if err != nil {
			return err
		}
		select {
		case line := <-n.lines:
			_, err = fmt.Fprintln(out, line)
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	pub := orders.NewPublisher(b)
	eu := orders.OrdersParams{Region: orders.RegionEU}
	order := orders.Order{
		OrderID: n.orderID, CustomerID: "c-17", Status: orders.OrderStatusPlaced, Currency: "EUR", Total: 24.5, PlacedAt: time.Now(),
		Lines: []orders.Line{{SKU: "TEA-0042", Name: "Sencha", Quantity: 2, UnitPrice: 12.25}},
	}
	if err := show(pub.CreateOrder(ctx, eu, order, bus.WithActor("user", "c-17"))); err != nil {
		return err
	}
	payment := orders.PaymentCompleted{OrderID: n.orderID, Method: orders.PaymentCompletedMethod{Value: &orders.Card{Last4: "4242"}}}
	if err := show(pub.CompletePayment(ctx, orders.PaymentCompletedHeaders{Tenant: "teashop"}, payment)); err != nil {
		return err
	}
	if err := show(accounting.SendOrderCancelled(ctx, eu, orders.OrderCancelled{OrderID: n.orderID, Reason: event.NotNull("out of stock")})); err != nil {
		return err
	}

	order.Lines[0].Quantity = 0
	_, err = pub.CreateOrder(ctx, eu, order)
	invalid, ok := errors.AsType[*event.ValidationError](err)
	if !ok {
		return errors.Join(errors.New("an order of nothing was not refused as invalid"), err)
	}
	_, err = fmt.Fprintf(out, "refused: %s %s\n", invalid.Pointer, invalid.Message)
	return err
}
