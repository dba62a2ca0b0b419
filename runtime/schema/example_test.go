package schema_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
	"github.com/evgen-dev/evgen/runtime/schema"
)

func ExampleLoad() {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `
asyncapi: 3.0.0
info: {title: Shop, version: 1.0.0}
components:
  messages:
    order.paid:
      payload: {properties: {cents: {type: integer, minimum: 1}}}`)
	}))
	defer backend.Close()

	registry, err := schema.Load(context.Background(), backend.URL)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(registry.ValidatePayload("order.paid", []byte(`{"cents": 250}`)))
	fmt.Println(registry.ValidatePayload("order.paid", []byte(`{"cents": 0}`)))
	// Output:
	// <nil>
	// /cents: must be at least 1 (minimum)
}

func ExampleRegistry_Register() {
	registry := schema.New(schema.WithCompatibility(schema.Backward))
	fmt.Println(registry.Register("order.paid", 1, []byte(`{"required": ["cents"]}`)))
	fmt.Println(registry.Register("order.paid", 2, []byte(`{"required": ["cents", "currency"]}`)))
	// Output:
	// <nil>
	// version 2 of order.paid is not compatible: /currency: version 1 allows the field to be missing, but the new schema requires it
}

func ExampleRegistry_ValidateEvent() {
	type Paid struct {
		Cents int `json:"cents"`
	}
	paid := bus.Define[Paid](bus.Def{Type: "order.paid", Version: 1})

	registry := schema.New()
	if err := registry.Register("order.paid", 1, []byte(`{"properties": {"cents": {"minimum": 1}}}`)); err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	b := bus.New(memory.New(), bus.WithValidator(registry))
	defer b.Close(ctx)

	_, err := paid.Publish(ctx, b, Paid{Cents: 0})
	fmt.Println(err)
	// Output: publish order.paid: payload: /cents: must be at least 1 (minimum)
}
