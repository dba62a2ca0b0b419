// Triggers runs the triggers of ../orders/triggers.yaml, first in memory and then on NATS JetStream. It starts the
// NATS server and the warehouse's web server itself.
//
//	go run ./examples/triggers
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	_ "github.com/evgen-dev/evgen/runtime/provider/memory"
)

func main() {
	if err := runBoth(); err != nil {
		log.Fatal(err)
	}
}

func runBoth() error {
	server, err := natstest.Start()
	if err != nil {
		return err
	}
	defer server.Close()
	for _, url := range []string{"memory://", server.URL()} {
		fmt.Println("on", url)
		if err := run(url, os.Stdout, slog.Default()); err != nil {
			return err
		}
	}
	return nil
}

func run(url string, out io.Writer, logger *slog.Logger) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s := &shop{lines: make(chan string, 16)}
	warehouse := httptest.NewServer(s)
	defer warehouse.Close()
	if err := os.Setenv("WAREHOUSE_URL", warehouse.URL); err != nil {
		return err
	}

	b, err := orders.Connect(ctx, bus.URL(url), bus.WithKeys(crypto.Generate()), bus.WithLogger(logger), bus.WithoutGroups())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close(ctx)) }()
	auditor := bus.Subscribe(&bus.Operation{Name: "auditor", Channel: &orders.ChannelAudit.Channel},
		[]bus.Handler{bus.On(orders.ChannelAudit, orders.MessageOrderCreated, s.audit)}, generated.Mirror("example")...)
	if _, err := b.Subscribe(ctx, orders.Triggers(orders.SinksOf(s)), auditor); err != nil {
		return err
	}

	pub := orders.NewPublisher(b)
	eu := orders.OrdersParams{Region: orders.RegionEU}
	order := orders.Order{
		OrderID: uuid.NewString(), CustomerID: "c-17", Status: orders.OrderStatusPlaced, Currency: "EUR", Total: 1200, PlacedAt: time.Now(),
		Lines: []orders.Line{{SKU: "TEA-0042", Name: "Sencha", Quantity: 100, UnitPrice: 12}},
	}
	small := order
	small.Total = 12
	payment := orders.PaymentCompleted{OrderID: order.OrderID, Method: orders.PaymentCompletedMethod{Value: &orders.Card{Last4: "4242"}}}
	cancelled := orders.OrderCancelled{OrderID: order.OrderID, Reason: event.NotNull("too late")}

	_, replayErr := pub.CreateOrder(ctx, eu, small, bus.WithSource("/replay")) // only log-orders matches this one
	_, orderErr := pub.CreateOrder(ctx, eu, order)
	_, paymentErr := pub.CompletePayment(ctx, orders.PaymentCompletedHeaders{Tenant: "teashop"}, payment)
	_, cancelErr := orders.NewMirror(b, "support").SendOrderCancelled(ctx, eu, cancelled)
	if err := errors.Join(replayErr, orderErr, paymentErr, cancelErr); err != nil {
		return err
	}
	if err := s.print(ctx, out, 6); err != nil {
		return err
	}
	// A service would call b.Run. This program ends, so it lets every trigger catch up first.
	for behind := func(g bus.GroupStats) bool { return g.Lag > 0 }; ; time.Sleep(10 * time.Millisecond) {
		if stats, err := b.Stats(ctx); err != nil || !slices.ContainsFunc(stats.Groups, behind) {
			return err
		}
	}
}
