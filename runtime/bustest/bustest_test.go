package bustest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type order struct {
	ID    string `json:"id"`
	Total int    `json:"total"`
}

func (o *order) Validate() error {
	if o.Total < 0 {
		return errors.New("total is negative")
	}
	return nil
}

type invoice struct {
	Order string `json:"order"`
}

type orderEvent = bus.Event[order, bus.None, bus.None]

var (
	placed   = bus.Define[order](bus.Def{Type: "order.placed", Key: "/id"})
	invoiced = bus.Define[invoice](bus.Def{Type: "invoice.sent"})
)

func TestDeliverWaitsForWhatFollows(t *testing.T) {
	kit := bustest.New(t, placed.Channel.Document())
	var mailed []string
	kit.Start(
		placed.Subscribe("billing", func(ctx context.Context, e orderEvent) error {
			_, err := invoiced.Publish(ctx, kit.Bus, invoice{e.Payload.ID})
			return err
		}),
		invoiced.Subscribe("mail", func(_ context.Context, e bus.Event[invoice, bus.None, bus.None]) error {
			time.Sleep(time.Millisecond)
			mailed = append(mailed, e.Payload.Order)
			return nil
		}))
	first := kit.Deliver(order{ID: "a"}, bustest.With(bus.WithID("event-1")))
	kit.Deliver(&order{ID: "b"})
	if !slices.Equal(mailed, []string{"a", "b"}) {
		t.Errorf("mailed %q", mailed)
	}
	sent := bustest.Published[invoice](kit)
	if len(sent) != 2 || sent[0].Payload.Order != "a" || sent[0].CausationID != first.ID || first.ID != "event-1" {
		t.Errorf("published %+v", sent)
	}
	if all, orders := bustest.Published[any](kit), bustest.Published[order](kit); len(all) != 2 || len(orders) != 0 {
		t.Errorf("the test's own events are listed: %+v", all)
	}
}

func TestBackoffDeadLetterAndReplay(t *testing.T) {
	kit := bustest.New(t, placed.Channel.Document())
	failure := errors.New("the ledger is down")
	kit.Start(placed.Subscribe("billing", func(context.Context, orderEvent) error { return failure },
		bus.MaxDeliver(4), bus.Backoff(time.Hour, 24*time.Hour)))
	kit.Deliver(order{ID: "a", Total: 5})
	kit.DeliverBytes("order.placed", []byte(`{"id":`))

	if got := kit.Backoffs(); !slices.Equal(got, []time.Duration{time.Hour, 24 * time.Hour, 24 * time.Hour}) {
		t.Errorf("skipped %v", got)
	}
	typed := bustest.DeadLetters[order](kit)
	if len(typed) != 1 || typed[0].Payload != (order{"a", 5}) || typed[0].Attempts != 4 || typed[0].Error != failure.Error() {
		t.Fatalf("got %+v", typed)
	}
	if all := bustest.DeadLetters[any](kit); len(all) != 2 || all[1].Reason != provider.ReasonMalformed || all[1].Payload != nil {
		t.Fatalf("got %+v", all)
	}

	failure = nil
	if _, err := kit.Bus.DeadLetters(bus.DeadLetterFilter{Reason: provider.ReasonExhausted}).Replay(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left := bustest.DeadLetters[order](kit); len(left) > 0 {
		t.Errorf("after the replay: %+v", left)
	}
}

// regional is a document in which two channels carry one message.
func regional() (*bus.Document, *generated.ChannelOf[bus.None]) {
	channel := func(name, address string) *generated.ChannelOf[bus.None] {
		return &generated.ChannelOf[bus.None]{Channel: bus.Channel{Spec: provider.Channel{Name: name, Address: address}, Messages: []bus.Message{placed.Message}}}
	}
	orders := channel("orders", "orders.{region}")
	return generated.NewDocument("shop", []*bus.Channel{&orders.Channel, &channel("archive", "archive").Channel}, nil), orders
}

func TestParamsAndHeaders(t *testing.T) {
	document, orders := regional()
	kit := bustest.New(t, document)
	kit.Deliver(order{ID: "a"}, bustest.Channel("orders"), bustest.Param("region", "eu"), bustest.Header("tenant", "acme"))
	var got string
	kit.Start(bus.Definition[order]{Channel: orders, Message: placed.Message}.Subscribe("g", func(ctx context.Context, e orderEvent) error {
		got = fmt.Sprint(e.Address, bus.Received(ctx).Headers)
		return nil
	}))
	if got != "orders.eu[{tenant acme}]" {
		t.Errorf("got %s", got)
	}
}

// failing notes why a kit failed its test.
type failing struct {
	testing.TB
	message string
}

func (f *failing) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMistakesFailTheTest(t *testing.T) {
	archive := bustest.Channel("archive")
	for want, mistake := range map[string]func(*bustest.Kit){
		"could be order.placed on orders or order.placed on archive": func(k *bustest.Kit) { k.Deliver(order{}) },
		"no channel carries a payload of type bustest_test.invoice":  func(k *bustest.Kit) { k.Deliver(invoice{}) },
		`fits the name "order.paid"`:                                 func(k *bustest.Kit) { k.Deliver(order{}, bustest.Message("order.paid")) },
		"total is negative":                                          func(k *bustest.Kit) { k.Deliver(order{Total: -1}, archive) },
		"has no parameter region":                                    func(k *bustest.Kit) { k.Deliver(order{}, archive, bustest.Param("region", 1)) },
		"parameter region: the value is empty":                       func(k *bustest.Kit) { k.Deliver(order{}, bustest.Channel("orders")) },
		"no channel has the address elsewhere":                       func(k *bustest.Kit) { k.DeliverBytes("elsewhere", nil) },
	} {
		f, done := &failing{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			document, _ := regional()
			mistake(bustest.New(f, document))
		}()
		if <-done; !strings.Contains(f.message, want) {
			t.Errorf("got %q, want %q", f.message, want)
		}
	}
}
