package broker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func ExampleBroker_Route() {
	ctx := context.Background()
	b, err := broker.New(ctx, broker.Config{Triggers: []broker.Trigger{{
		Name:   "large-orders",
		Filter: broker.Filter{Type: broker.Prefix("order."), Data: map[string]broker.Condition{"total": {Min: "1000"}}},
		Sink: broker.SinkFunc(func(_ context.Context, e *broker.Event) error {
			fmt.Printf("%s got %s\n", e.Trigger, e.Payload)
			return nil
		}),
	}}})
	if err != nil {
		log.Fatal(err)
	}
	e := &bus.RawEvent{Payload: []byte(`{"total":1200}`)}
	e.Type = "order.created"
	result, err := b.Route(ctx, e)
	fmt.Printf("%+v %v\n", result, err)
	// Output:
	// large-orders got {"total":1200}
	// {Matched:1 Delivered:1 Failed:0} <nil>
}

func ExampleBroker_Attach() {
	type signup struct{ Name string }
	signedUp := bus.Define[signup](bus.Def{Type: "user.signedUp"})

	ctx, b := context.Background(), bus.New(memory.New())
	defer b.Close(ctx)
	triggers, err := broker.New(ctx, broker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := triggers.Attach(ctx, b, "mailer", &signedUp.Channel.Channel); err != nil {
		log.Fatal(err)
	}

	names := make(chan string)
	greet := bus.On(signedUp.Channel, signedUp.Message, func(_ context.Context, e bus.Event[signup, bus.None, bus.None]) error {
		names <- e.Payload.Name
		return nil
	})
	if err := triggers.Add(ctx, broker.Trigger{Name: "greet", Filter: broker.Filter{Entity: broker.Exact("user")}, Sink: broker.Handle(greet)}); err != nil {
		log.Fatal(err)
	}
	if _, err := signedUp.Publish(ctx, b, signup{Name: "Ada"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("Welcome,", <-names)
	// Output: Welcome, Ada
}
