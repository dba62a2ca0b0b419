// Command rotation changes the encryption key again and again while payments
// flow through an embedded NATS server, and checks that none is lost.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

const publishers, rotations, paymentsPerKey = 4, 5, 250

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	server, err := natstest.Start()
	if err != nil {
		return err
	}
	defer server.Close()

	// Two services, each with a keyring of its own.
	first := crypto.NewKey("key-0")
	shop, shopKeys, err := connect(ctx, server.URL(), first)
	if err != nil {
		return err
	}
	defer shop.Close(ctx)
	ledger, ledgerKeys, err := connect(ctx, server.URL(), first)
	if err != nil {
		return err
	}
	defer ledger.Close(ctx)

	const total = publishers * (rotations + 1) * paymentsPerKey
	var seen sync.Map
	arrived := make(chan struct{}, total)
	if _, err := ledger.Subscribe(ctx, orders.NewMirror(ledger, "ledger").OnCompletePayment(func(_ context.Context, e orders.PaymentCompletedEvent) error {
		if _, again := seen.LoadOrStore(e.Payload.OrderID, true); !again {
			arrived <- struct{}{}
		}
		return nil
	})); err != nil {
		return err
	}

	failed := make(chan error, publishers)
	for range publishers {
		go pay(ctx, orders.NewPublisher(shop), total/publishers, failed)
	}
	for n := 1; n <= total; n++ {
		select {
		case <-arrived:
		case err := <-failed:
			return err
		case <-ctx.Done():
			return fmt.Errorf("%d of %d payments arrived", n-1, total)
		}
		if step := publishers * paymentsPerKey; n%step == 0 && n < total {
			old := shopKeys.Active()
			next := crypto.NewKey(fmt.Sprint("key-", n/step))
			// Consumers get a key before publishers use it.
			if err := errors.Join(ledgerKeys.Add(next), shopKeys.Add(next), shopKeys.Activate(next.ID), shopKeys.Retire(old)); err != nil {
				return err
			}
			fmt.Fprintf(out, "after %d payments: %s encrypts, and %s is retired\n", n, next.ID, old)
		}
	}
	fmt.Fprintf(out, "all %d payments arrived, with %d dead letters\n", total, ledger.Metrics().Total().Counts[metrics.DeadLetters])
	return nil
}

func connect(ctx context.Context, url string, key crypto.Key) (*bus.Bus, *crypto.Keyring, error) {
	keys, err := crypto.NewKeyring(key)
	if err != nil {
		return nil, nil, err
	}
	b, err := orders.Connect(ctx, orders.ServerLocal.At(url), bus.WithKeys(keys))
	return b, keys, err
}

func pay(ctx context.Context, pub *orders.Publisher, count int, failed chan<- error) {
	card := orders.PaymentCompletedMethod{Value: &orders.Card{Last4: "4242"}}
	for range count {
		payment := orders.PaymentCompleted{OrderID: uuid.NewString(), Method: card}
		if _, err := pub.CompletePayment(ctx, orders.PaymentCompletedHeaders{Tenant: "acme"}, payment); err != nil {
			failed <- err
			return
		}
	}
}
