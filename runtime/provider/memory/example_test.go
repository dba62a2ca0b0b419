package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// Two buses on one broker: the second finds what the first published before it closed.
func Example() {
	ctx := context.Background()
	greeted := bus.Define[string](bus.Def{Type: "guest.greeted"})
	broker := memory.NewBroker(memory.Limits{})

	first := bus.New(broker.Connect())
	if _, err := greeted.Publish(ctx, first, "hello"); err != nil {
		log.Fatal(err)
	}
	first.Close(ctx)

	second := bus.New(broker.Connect())
	defer second.Close(ctx)
	_, err := second.Subscribe(ctx, greeted.Subscribe("printer", func(_ context.Context, e bus.Event[string, bus.None, bus.None]) error {
		fmt.Println(e.Position.Sequence, e.Payload)
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	if err := broker.WaitIdle(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: 1 hello
}
