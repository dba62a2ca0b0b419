package foreign_test

import (
	"context"
	"testing"

	shop "github.com/evgen-dev/evgen/golden/cases/avro"
	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// The key of another program's event is in its payload, which only the registry's schema can read.
func TestCloseDoesNotWaitForASilentRegistry(t *testing.T) {
	asked := make(chan struct{}, 1)
	ended := make(chan error, 1)
	silent := confluent.Config{URL: registrytest.New(t).URL, TokenFunc: func(ctx context.Context) (string, error) {
		asked <- struct{}{}
		<-ctx.Done()
		ended <- ctx.Err()
		return "", ctx.Err()
	}}
	broker := memory.New()
	b := bus.New(broker, bus.WithSchemaRegistry(silent))
	must(b.Subscribe(t.Context(), shop.Book(avroBook{})))
	must(broker.Publish(t.Context(), &provider.Outgoing{
		Channel: &shop.ChannelOrders.Spec,
		Message: provider.Message{Address: "orders", Body: []byte{0, 0, 0, 0, 1, 0}},
	}))

	<-asked
	check(b.Close(t.Context()))
	equal(t, <-ended, context.Canceled)
}
