package schema_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/schema"
)

type (
	paidV1 struct {
		Euros int `json:"euros"`
	}
	paidV2 struct {
		Cents int `json:"cents"`
	}
)

func definePaid[P any](version int, def bus.Def) bus.Definition[P] {
	def.Type, def.Version = "order.paid", version
	return bus.Define[P](def)
}

func publish[P any](t *testing.T, k *bustest.Kit, d bus.Definition[P], payload P) {
	t.Helper()
	_, err := d.Publish(t.Context(), k.Bus, payload)
	must(t, err)
	k.Wait()
}

func wantLetters(t *testing.T, k *bustest.Kit, want ...provider.Reason) []bustest.Letter[any] {
	t.Helper()
	letters := bustest.DeadLetters[any](k)
	if !slices.EqualFunc(letters, want, func(l bustest.Letter[any], r provider.Reason) bool { return l.Reason == r }) {
		for _, l := range letters {
			t.Log(l.Reason, l.Error)
		}
		t.Fatalf("got %d dead letters, want %v", len(letters), want)
	}
	return letters
}

func TestABusChecksEveryEvent(t *testing.T) {
	r := schema.New()
	must(t, r.Register("order.paid", 1, []byte(`{required: [euros], properties: {euros: {minimum: 1}}}`)))
	paid := definePaid[paidV1](1, bus.Def{})
	k := bustest.New(t, paid.Channel.Document(), bus.WithValidator(r))
	var got []int
	k.Start(paid.Subscribe("books", func(_ context.Context, e bus.Event[paidV1, bus.None, bus.None]) error {
		got = append(got, e.Payload.Euros)
		return nil
	}))

	publish(t, k, paid, paidV1{5})
	_, err := paid.Publish(t.Context(), k.Bus, paidV1{0})
	if v, _ := errors.AsType[*event.ValidationError](err); v == nil || v.Pointer != "/euros" {
		t.Errorf("publishing an invalid event: %v", err)
	}
	if _, err := bus.Define[int](bus.Def{Type: "other"}).Publish(t.Context(), k.Bus, 1); !errors.Is(err, schema.ErrUnknown) {
		t.Errorf("publishing a type with no schema: %v", err)
	}
	k.DeliverBytes("order.paid", []byte(`{"euros": 0}`))
	k.DeliverBytes("order.paid", []byte(`{"euros": 7}`))

	wantLetters(t, k, provider.ReasonInvalid)
	if !slices.Equal(got, []int{5, 7}) {
		t.Errorf("the handler got %v", got)
	}
}

func TestConsumersDispatchByVersion(t *testing.T) {
	for name, def := range map[string]bus.Def{
		"headers": {}, "structured": {Wrapper: envelope.Structured}, "flat": {Wrapper: envelope.Flat}, "encrypted": {Encrypt: true},
	} {
		t.Run(name, func(t *testing.T) {
			v1, v2, v3 := definePaid[paidV1](1, def), definePaid[paidV2](2, def), definePaid[paidV2](3, def)
			k := bustest.New(t, v2.Channel.Document(), bus.WithKeys(crypto.Generate()))
			var got []string
			book := func(_ context.Context, e bus.Event[paidV2, bus.None, bus.None]) error {
				got = append(got, fmt.Sprintf("v%d %d", e.Version, e.Payload.Cents))
				return nil
			}
			toCents := func(old paidV1) (paidV2, error) {
				if old.Euros < 0 {
					return paidV2{}, bus.Permanent(errors.New("a refund is no payment"))
				}
				return paidV2{old.Euros * 100}, nil
			}
			k.Start(v2.Subscribe("books", book), v1.Subscribe("books", bus.Upcast(toCents, book)))

			publish(t, k, v1, paidV1{2})
			publish(t, k, v2, paidV2{250})
			publish(t, k, v3, paidV2{300})
			publish(t, k, v1, paidV1{-1})

			letters := wantLetters(t, k, provider.ReasonUnknown, provider.ReasonPermanent)
			if l := letters[0]; l.Type != "order.paid" || l.Error != "version 3 of order.paid is not known" {
				t.Errorf("the letter has the type %q and the error %q", l.Type, l.Error)
			}
			if !slices.Equal(got, []string{"v1 200", "v2 250"}) {
				t.Errorf("the handler got %v", got)
			}
		})
	}
}

type refund struct {
	Order struct {
		ID string `json:"id"`
	} `json:"order"`
}

func (r refund) Validate() error {
	if r.Order.ID == "" {
		return errors.New("it names no order")
	}
	return nil
}

func TestDefinitionsShareAnAddress(t *testing.T) {
	paid := definePaid[paidV1](0, bus.Def{Address: "money"})
	refunded := bus.Define[refund](bus.Def{Type: "order.refunded", Address: "money", Key: "/order/id", Category: "billing"})
	k := bustest.New(t, paid.Channel.Document())
	var got []string
	k.Start(refunded.Subscribe("support", func(_ context.Context, e bus.Event[refund, bus.None, bus.None]) error {
		got = append(got, fmt.Sprintln(e.EntityType, e.EntityID, e.Action, e.Category))
		return nil
	}))

	var r refund
	_, err := refunded.Publish(t.Context(), k.Bus, r)
	wantError(t, err, "it names no order")
	r.Order.ID = "o-1"
	publish(t, k, paid, paidV1{1})
	publish(t, k, refunded, r)
	k.DeliverBytes("money", []byte(`{"order":`))

	wantLetters(t, k, provider.ReasonMalformed)
	if !slices.Equal(got, []string{"order o-1 refunded billing\n"}) {
		t.Errorf("the handler got %q", got)
	}
}
