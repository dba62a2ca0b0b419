package jetstream

import (
	"testing"

	"github.com/nats-io/nats.go"
)

// An outage of the client's default of 60 reconnects would be too slow to stage.
func TestClientNeverGivesUp(t *testing.T) {
	options := nats.GetDefaultOptions()
	for _, apply := range new(dialer).options() {
		if err := apply(&options); err != nil {
			t.Fatal(err)
		}
	}
	if !options.AllowReconnect || options.MaxReconnect >= 0 {
		t.Errorf("the client stops after %d reconnects", options.MaxReconnect)
	}
}
