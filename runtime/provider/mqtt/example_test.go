package mqtt_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// This example needs Mosquitto installed, so it is compiled and has no checked output.
func Example() {
	server, err := mqtttest.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	ctx := context.Background()
	created := bus.Define[string](bus.Def{Type: "order.created", Address: "shop/orders"})
	b, err := bus.Connect(ctx, created.Channel.Document(), bus.URL(server.URL()))
	if err != nil {
		log.Fatal(err)
	}
	defer b.Close(ctx)

	// The group's session keeps its events from now on, also while it is away.
	billed := make(chan string)
	_, err = b.Subscribe(ctx, created.Subscribe("billing", func(_ context.Context, e bus.Event[string, bus.None, bus.None]) error {
		billed <- e.Payload
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := created.Publish(ctx, b, "order 1"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-billed)
}
