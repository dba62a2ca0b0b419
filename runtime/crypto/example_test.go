package crypto_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func Example() {
	keys, err := crypto.NewKeyring(crypto.NewKey("2027-01"))
	if err != nil {
		log.Fatal(err)
	}
	b := bus.New(memory.New(), bus.WithKeys(keys))
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	pinSet := bus.Define[string](bus.Def{Type: "pin.set", Encrypt: true})
	if _, err := pinSet.Publish(ctx, b, "1234"); err != nil {
		log.Fatal(err)
	}
	err = b.Run(ctx, pinSet.Subscribe("cards", func(ctx context.Context, e bus.Event[string, bus.None, bus.None]) error {
		fmt.Println(e.Payload, "travelled as", bus.Received(ctx).Wire.ContentType)
		stop()
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	// Output: 1234 travelled as application/vnd.evgen.encrypted
}
