package bus_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type SignUp struct {
	User string `json:"user"`
}

// An event that is in no document can be defined by hand.
func ExampleDefine() {
	signedUp := bus.Define[SignUp](bus.Def{Type: "user.signedUp", Key: "/user"})
	b := bus.New(memory.New())
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	if _, err := signedUp.Publish(ctx, b, SignUp{User: "ada"}); err != nil {
		log.Fatal(err)
	}
	err := b.Run(ctx, signedUp.Subscribe("welcome", func(_ context.Context, e bus.Event[SignUp, bus.None, bus.None]) error {
		fmt.Println(e.EntityType, e.EntityID, e.Action)
		stop()
		return nil
	}))
	fmt.Println(err)
	// Output:
	// user ada signedUp
	// <nil>
}

func ExamplePermanent() {
	signedUp := bus.Define[SignUp](bus.Def{Type: "user.signedUp"})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	b := bus.New(memory.New(), bus.WithLogger(slog.New(slog.DiscardHandler)),
		bus.WithDeadLetterHandler(bus.DeadLetterFunc(func(_ context.Context, l *bus.DeadLetter) error {
			fmt.Printf("%s after %d attempt: %s: %s\n", l.Reason, l.Attempts, l.Error, l.Message.Body)
			stop()
			return nil
		})))

	if _, err := signedUp.Publish(ctx, b, SignUp{User: "root"}); err != nil {
		log.Fatal(err)
	}
	if err := b.Run(ctx, signedUp.Subscribe("welcome", func(context.Context, bus.Event[SignUp, bus.None, bus.None]) error {
		return bus.Permanent(errors.New("the name is reserved"))
	})); err != nil {
		log.Fatal(err)
	}
	// Output: permanent after 1 attempt: the name is reserved: {"user":"root"}
}
