package provider_test

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var storedLetter = provider.DeadLetter{
	ID: "0a1b", Channel: "orders", Subscription: "orders.{region}", Group: "shop.notify", EventID: "e1", Type: "order.created",
	Message: provider.Message{
		Address: "orders.eu", Key: "\xffo1", ContentType: "application/json", ReplyTo: "inbox", CorrelationID: "c1",
		Headers: provider.Headers{{Name: "ce-id", Value: "e1"}, {Name: "raw", Value: " \x00\r\n\xfe"}}, Body: []byte("{\n\"id\": 1}\n"),
	},
	Position: provider.Position{Partition: 2, Sequence: 1 << 60}, Reason: provider.ReasonExhausted, Error: "line\nline", Attempts: 6,
	PublishedAt: time.Unix(1, 0).UTC(), FirstFailedAt: time.Unix(2, 0).UTC(), DeadAt: time.Unix(3, 4).UTC(),
}

func TestLetterOfFormat1(t *testing.T) {
	stored, err := os.ReadFile("testdata/letter1.bin")
	if err != nil {
		t.Fatal(err)
	}
	var l provider.DeadLetter
	if err := l.UnmarshalBinary(stored); err != nil || !reflect.DeepEqual(l, storedLetter) {
		t.Errorf("read %+v, %v", l, err)
	}
	if written, err := storedLetter.MarshalBinary(); err != nil || !bytes.Equal(written, stored) {
		t.Errorf("wrote %q, %v", written, err)
	}
	for want, data := range map[string][]byte{
		"not an evgen dead letter": []byte("{}"),
		"needs a newer evgen":      bytes.Replace(stored, []byte("/1\n"), []byte("/3\n"), 1),
		"the body has":             stored[:len(stored)-1],
	} {
		if err := l.UnmarshalBinary(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
