package kafka_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func ExampleDial() {
	cluster, err := kafkatest.Start(kafkatest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	ctx := context.Background()
	p, err := kafka.Dial(ctx, provider.Config{Hosts: cluster.Hosts()})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(ctx)

	orders := &provider.Channel{Name: "orders", Address: "orders", Bindings: provider.Bindings{kafkabinding.Channel{Partitions: 1}}}
	for range 2 {
		position, err := p.Publish(ctx, &provider.Outgoing{
			Channel: orders,
			Message: provider.Message{Address: "orders", Key: "o-1", Body: []byte("{}")},
		})
		fmt.Println(position.Sequence, err)
	}
	// Output:
	// 0 <nil>
	// 1 <nil>
}
