package waitlist

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var update = flag.Bool("update", false, "write the fixtures of the current format")

var (
	owner = provider.DeadLetter{
		Channel: "orders", Subscription: "orders.{region}", Group: "billing", Place: provider.Place{Line: "0a1b", Shard: "orders/3", Number: 7},
	}
	events = []provider.Incoming{
		{
			Message:  provider.Message{Address: "orders.eu", Key: "\xff", Headers: provider.Headers{{Name: "ce_id", Value: "e-1"}}, Body: []byte("{}\n\x00")},
			Position: provider.Position{Partition: 3, Sequence: 41}, Time: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), Shard: "orders/3", Deliveries: 1,
		},
		{Message: provider.Message{Address: "orders.eu", Key: "\xff", Tombstone: true, Body: []byte{}}, Shard: "orders/3", Deliveries: 1},
	}
)

// fixture reads a stored record. With -update it first stores current.
func fixture(t *testing.T, name string, current *provider.DeadLetter) *provider.DeadLetter {
	t.Helper()
	path := "testdata/" + name
	if *update {
		data, err := current.MarshalBinary()
		if err == nil {
			err = os.WriteFile(path, data, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	stored := new(provider.DeadLetter)
	if err := stored.UnmarshalBinary(data); err != nil || !strings.HasPrefix(string(data), "evgen-dead-letter/2\n") {
		t.Fatalf("%s: %v", path, err)
	}
	return stored
}

func TestFormat1StillOpens(t *testing.T) {
	current, err := NewBundle(owner, []*provider.Incoming{&events[0], &events[1]})
	if err != nil {
		t.Fatal(err)
	}
	bundle := fixture(t, "bundle.v1", current)
	progress := fixture(t, "progress.v1", NewProgress(owner, Header{Bundle: current.ID, Serial: 2, Done: 1, Crashes: 3}))
	for _, record := range []*provider.DeadLetter{current, bundle} {
		if got, err := ReadEvents(record); err != nil || !reflect.DeepEqual(got, events) {
			t.Errorf("got %+v, %v", got, err)
		}
	}

	var index Index
	older := NewProgress(owner, Header{Bundle: bundle.ID, Serial: 1})
	for _, record := range []*provider.DeadLetter{progress, bundle, older} {
		if err := index.Add(record); err != nil {
			t.Fatal(err)
		}
	}
	line := index.Lines()["0a1b"]
	if b := line.Bundles()[0]; line.Waiting() != 1 || line.Shard != "orders/3" || b.First != 7 || b.Crashes != 3 || len(b.ProgressIDs) != 2 {
		t.Errorf("got %+v with %+v", line, b)
	}

	token, ok := ReadToken(&provider.Incoming{Replay: true, Message: provider.Message{Body: []byte("evgen-release/1\n0a1b\nletter")}})
	if !ok || token != (Token{"0a1b", "letter"}) {
		t.Errorf("got the token %+v", token)
	}
}

func TestADamagedRecordIsAnError(t *testing.T) {
	record, err := NewBundle(owner, []*provider.Incoming{&events[0]})
	if err != nil {
		t.Fatal(err)
	}
	whole := record.Message.Body
	for size := range whole {
		record.Message.Body = whole[:size]
		if _, err := ReadEvents(record); err == nil || !strings.Contains(err.Error(), record.ID) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
}

func TestAPublishedEventIsNoToken(t *testing.T) {
	if _, ok := ReadToken(&provider.Incoming{Message: provider.Message{Body: []byte(tokenMagic + "0a1b\nletter")}}); ok {
		t.Error("anyone who may publish could release a line")
	}
}
