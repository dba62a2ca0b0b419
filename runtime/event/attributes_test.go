package event_test

import (
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
)

func TestEnvelopeSurvivesAsAttributes(t *testing.T) {
	sent := event.Envelope{
		ID: "1", Type: "order.created", Source: "3", Time: time.Unix(4, 5).UTC(), CorrelationID: "6", CausationID: "7",
		EntityType: "8", Action: "9", EntityID: "10", Actor: event.Actor{Type: "11", ID: "12"}, Category: "13", Summary: "14",
		Version: 15, Hops: 16, Forwarded: true, TraceParent: "17", TraceState: "18",
	}
	var read event.Envelope
	for a := range event.Attributes {
		parsed, known := event.ParseAttribute(a.String())
		if err := read.SetAttribute(parsed, sent.Attribute(a)); !known || err != nil {
			t.Errorf("%s: %v, %v", a, known, err)
		}
	}
	if read != sent {
		t.Errorf("got %+v", read)
	}
}
