package envelope_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/cloudevents/sdk-go/v2/event"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
)

// flatByHand is the flat envelope as a user of encoding/json would read it.
type flatByHand struct {
	ID            string    `json:"id"`
	CorrelationID string    `json:"correlation_id"`
	Timestamp     time.Time `json:"timestamp"`
	EntityType    string    `json:"entity_type"`
	EntityID      string    `json:"entity_id"`
	Action        string    `json:"action"`
	Payload       string    `json:"payload"`
}

func BenchmarkEnvelopes(b *testing.B) {
	for _, size := range []int{1500, 30000} {
		const line = `{"sku":"TEA-0042","name":"Sencha, loose leaf","quantity":2,"unitPrice":12.25}`
		payload := []byte("[" + strings.Repeat(line+",", size/len(line)) + line + "]")
		b.Run(fmt.Sprint("structured/", size), beside[sdk.Event](envelope.Structured, payload))
		b.Run(fmt.Sprint("flat/", size), beside[flatByHand](envelope.Flat, payload))
	}
}

// beside times a wrapper, and encoding/json with a Peer on the same body.
func beside[Peer any](w bus.Wrapper, payload []byte) func(*testing.B) {
	return func(b *testing.B) {
		e := event.Envelope{ID: "e1", Type: "order.created", Source: "shop", Time: time.Now(), CorrelationID: "c1", EntityType: "order", EntityID: "o1", Action: "created"}
		var body []byte
		var peer Peer
		for _, step := range []struct {
			name string
			run  func() error
		}{
			{"wrap/evgen", func() (err error) { body, _, err = w.Wrap(body[:0], &e, payload, "application/json"); return err }},
			{"unwrap/evgen", func() error { _, err := w.Unwrap(body, new(event.Envelope)); return err }},
			{"unwrap/peer", func() error { peer = *new(Peer); return json.Unmarshal(body, &peer) }},
			{"wrap/peer", func() error { _, err := json.Marshal(&peer); return err }},
		} {
			if err := step.run(); err != nil { // each step needs the one before, also where -bench leaves that out
				b.Fatal(err)
			}
			b.Run(step.name, func(b *testing.B) {
				for b.Loop() {
					_ = step.run()
				}
			})
		}
	}
}
