package bustest_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bustest"
)

// exampleT stands in for the *testing.T that an example does not have.
type exampleT struct {
	testing.TB
	cleanup func()
}

func (*exampleT) Helper()                  {}
func (*exampleT) Output() io.Writer        { return io.Discard }
func (*exampleT) Context() context.Context { return context.Background() }
func (t *exampleT) Cleanup(f func())       { t.cleanup = f }

func Example() {
	t := new(exampleT)
	kit := bustest.New(t, placed.Channel.Document())
	defer t.cleanup()

	kit.Start(placed.Subscribe("billing", func(ctx context.Context, e orderEvent) error {
		if e.Payload.Total > 100 {
			return fmt.Errorf("the credit check is down")
		}
		_, err := invoiced.Publish(ctx, kit.Bus, invoice{Order: e.Payload.ID})
		return err
	}))
	kit.Deliver(order{ID: "small", Total: 5})
	kit.Deliver(order{ID: "large", Total: 500})

	fmt.Println("invoiced:", bustest.Published[invoice](kit)[0].Payload.Order)
	fmt.Println("dead:", bustest.DeadLetters[order](kit)[0].Payload.ID, "after", kit.Backoffs())
	// Output:
	// invoiced: small
	// dead: large after [200ms 1s 3s 10s 15s]
}
