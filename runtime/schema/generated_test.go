package schema_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/golden/cases/clashes"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/schema"
)

const order = `{"orderId": "7b0e4a52-1c1d-4f6e-9a57-0d1f6c1b2a3c", "customerId": "c-1", "status": "placed", "currency": "EUR", "total": 12.5,
	"placedAt": "2027-01-31T09:00:00Z", "lines": [{"sku": "ABC-1234", "name": "Tea", "quantity": 5, "unitPrice": 2.5}]}`

func TestTheServedDocumentGivesTheGeneratedVerdicts(t *testing.T) {
	r, err := schema.Load(t.Context(), serve(t, orders.AsyncAPIHandler().ServeHTTP))
	must(t, err)
	must(t, r.ValidatePayload("order.created", []byte(order)))
	for _, edit := range [][2]string{
		{"7b0e", "xxxx"}, {`"c-1"`, `""`}, {"placed\"", "lost\""}, {"EUR", "eur"}, {"12.5", "-1"}, {"12.5", "1e999"}, {"01-31", "02-31"},
		{`"name"`, `"Name"`}, {": 5,", ": 5.5,"}, {": 5,", ": 1001,"}, {`"Tea"`, "null"}, {`"total"`, `"status"`}, {"]}", "]"},
	} {
		payload := []byte(strings.Replace(order, edit[0], edit[1], 1))
		_, err := orders.MessageOrderCreated.Decode(payload)
		want, _ := errors.AsType[*event.ValidationError](err)
		got, _ := errors.AsType[*event.ValidationError](r.ValidatePayload("order.created", payload))
		if got == nil || want == nil || got.Pointer != want.Pointer || got.Rule != want.Rule {
			t.Errorf("with %s: the registry says %v, and generated code %v", edit[1], got, want)
		}
	}
}

func TestANewerDocumentHoldsAnOlderService(t *testing.T) {
	r := schema.New()
	must(t, r.AddDocument([]byte(strings.Replace(orders.AsyncAPI, `^[0-9]{4}$`, `^4[0-9]{3}$`, 1))))
	k := bustest.New(t, orders.Document, bus.WithValidator(r), bus.WithKeys(crypto.Generate()))
	pay := func(last4 string) error {
		v, err := orders.MessagePaymentCompleted.Decode([]byte(`{"orderId": "7b0e4a52-1c1d-4f6e-9a57-0d1f6c1b2a3c", "method": {"kind": "card", "last4": "` + last4 + `"}}`))
		must(t, err)
		_, err = orders.NewPublisher(k.Bus).CompletePayment(t.Context(), orders.PaymentCompletedHeaders{Tenant: "acme"}, v.(orders.PaymentCompleted))
		return err
	}
	must(t, pay("4242"))
	wantError(t, pay("1234"), "pattern")
}

func BenchmarkValidatePayload(b *testing.B) {
	r := schema.New()
	if err := r.AddDocument([]byte(orders.AsyncAPI)); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for payload := []byte(order); b.Loop(); {
		if err := r.ValidatePayload("order.created", payload); err != nil {
			b.Fatal(err)
		}
	}
}

// mover takes both versions of a generated message with the handler of the newer one.
type mover struct{ got []string }

func (m *mover) OnMovedV1(ctx context.Context, e clashes.MovedV1Event) error {
	spell := func(steps clashes.CatalogSchema) (clashes.ConnectSchema, error) {
		return clashes.ConnectSchema(fmt.Sprint(steps, " steps")), nil
	}
	return bus.Upcast(spell, m.OnMovedV2)(ctx, e)
}

func (m *mover) OnMovedV2(_ context.Context, e clashes.MovedV2Event) error {
	m.got = append(m.got, fmt.Sprintf("v%d %s from %s", e.Version, e.Payload, e.Params.At))
	return nil
}

func TestGeneratedVersionsAreCheckedAndUpcast(t *testing.T) {
	r, err := schema.Load(t.Context(), "../../golden/cases/clashes/asyncapi.yaml")
	must(t, err)
	k, handler := bustest.New(t, clashes.Document, bus.WithValidator(r)), new(mover)
	k.Start(clashes.ReceiveConnect(handler))

	k.Deliver(clashes.CatalogSchema(3), bustest.Param("type", "x"), bustest.Param("at", "home"))
	k.DeliverBytes("one.x.work", []byte(`"far"`))
	publish(t, k, bus.Define[string](bus.Def{Type: "moved", Address: "one.x.school", Version: 2}), "near")

	if want := []string{"v1 3 steps from home", "v2 far from work", "v2 near from school"}; !slices.Equal(handler.got, want) {
		t.Errorf("the handler got %q, want %q", handler.got, want)
	}
}
