package websocket_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

// A server that answers each message to the connection that sent it, and a client.
func Example() {
	type line = bus.Event[string, bus.None, bus.None]
	ctx := context.Background()
	said := bus.Define[string](bus.Def{Type: "line.said", Address: "/echo"})

	server := websocket.NewServer(websocket.Options{})
	app := bus.New(server)
	_, err := app.Subscribe(ctx, said.Subscribe("echo", func(ctx context.Context, e line) error {
		_, err := said.Publish(ctx, app, strings.ToUpper(e.Payload), bus.WithPeer(e.Peer))
		return err
	}))
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(server)
	defer web.Close()
	defer app.Close(ctx)

	client, err := bus.Connect(ctx, said.Channel.Document(), bus.URL("ws://"+web.Listener.Addr().String()))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close(ctx)
	heard := make(chan string, 1)
	_, err = client.Subscribe(ctx, said.Subscribe("reader", func(_ context.Context, e line) error {
		heard <- e.Payload
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := said.Publish(ctx, client, "hello"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-heard)
	// Output: HELLO
}
