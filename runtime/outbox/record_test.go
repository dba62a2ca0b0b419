package outbox

import (
	"bytes"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

var everyField = core.Stored{
	Message: provider.Message{
		Address: "orders.eu", Key: "\x00\xff", ContentType: "application/json", ReplyTo: "replies", CorrelationID: "c", Peer: "peer",
		Headers: provider.Headers{{Name: "ce-id", Value: "e1"}, {Name: "empty"}}, Body: []byte(`{"a":1}`),
	},
	Bindings: provider.Bindings{
		amqpbinding.Operation{Expiration: time.Second, Priority: 2, NonPersistent: true, CC: []string{"cc"}, BCC: []string{"bcc"}, Timestamp: true},
		mqttbinding.Operation{QoS: mqttbinding.ExactlyOnce, Retain: true, MessageExpiry: time.Minute},
		mqttbinding.Message{UTF8: true, ResponseTopic: "response"},
	},
	DedupID: "d1", EventID: "e1", Type: "order.placed", System: "nats",
	Origin: core.Origin{Source: "Orders", Name: "orders", Address: "orders.{region}", Plain: true, Stream: "ORDERS", Flat: true},
}

func TestRecordOfVersion1(t *testing.T) {
	record, err := os.ReadFile("testdata/v1/record")
	if err != nil {
		t.Fatal(err)
	}
	var got core.Stored
	if err := decodeRecord(record, &got); err != nil || !reflect.DeepEqual(got, everyField) {
		t.Errorf("got %+v, %v", got, err)
	}
	if written, err := encodeRecord(&everyField); err != nil || !bytes.Equal(written, record) {
		t.Errorf("the record is now written as %q, %v", written, err)
	}
	for n := range len(record) {
		if decodeRecord(record[:n], new(core.Stored)) == nil {
			t.Errorf("the first %d bytes passed for a record", n)
		}
	}
}
