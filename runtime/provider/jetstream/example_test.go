package jetstream_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

func ExampleNew() {
	ctx := context.Background()
	srv, err := natstest.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	nc, err := nats.Connect(srv.URL(), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()
	p, err := jetstream.New(nc) // an application passes it to bus.New
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close(ctx)

	stats, err := p.ChannelStats(ctx, &provider.Channel{Name: "orders", Address: "shop.orders.{region}"})
	fmt.Println(stats.Resource, stats.Messages, err)
	// Output: EVGEN_SHOP 0 <nil>
}
