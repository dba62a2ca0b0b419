package bus_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

type object = map[string]json.RawMessage

// needing returns a message whose schema requires the first of its keys.
func needing(info bus.MessageInfo) bus.Message {
	m := bus.Define[object](bus.Def{}).Message
	decode := m.Payload.Decode
	m.Spec, m.Payload.Decode = info, func(data []byte, v *object) error {
		if err := decode(data, v); err != nil || (*v)[info.Keys[0]] != nil {
			return err
		}
		return errors.New("a key is missing")
	}
	return m
}

func TestDispatch(t *testing.T) {
	kind := func(in generated.Part, value string) []generated.Constant {
		return []generated.Constant{{At: bus.Location{In: in, Path: []string{"kind"}}, Value: value}}
	}
	channel := &bus.Channel{Spec: provider.Channel{Name: "pets", Address: "pets"}, Messages: []bus.Message{
		needing(bus.MessageInfo{Name: "cat", Keys: []string{"name", "kind"}, Constants: kind(bus.InPayload, "cat")}),
		needing(bus.MessageInfo{Name: "dog", Keys: []string{"name"}, Constants: kind(bus.InHeader, "dog")}),
		needing(bus.MessageInfo{Name: "fish", Keys: []string{"fins", "depth"}}),
		needing(bus.MessageInfo{Name: "whale", Keys: []string{"fins", "song"}}),
		needing(bus.MessageInfo{Name: "bird", Version: 1, Keys: []string{"wings"}}),
		needing(bus.MessageInfo{Name: "bird", Version: 2, Keys: []string{"span"}}),
	}}
	neighbour := &bus.Channel{Spec: provider.Channel{Name: "pests", Address: "pets"}, Messages: []bus.Message{needing(bus.MessageInfo{Name: "flea", Keys: []string{"jump"}})}}
	document := generated.NewDocument("zoo", []*bus.Channel{channel, neighbour}, nil)
	header := func(name, value string) provider.Header { return provider.Header{Name: name, Value: value} }
	for _, c := range []struct {
		want, body string
		headers    provider.Headers
	}{
		{"whale", `{"fins":1}`, provider.Headers{header("ce-type", "whale")}},
		{"whale", `{"fins":1}`, provider.Headers{header("Ce-Type", "whale")}},
		{"unknown", `{"fins":1}`, provider.Headers{header("ce-type", "shark")}},
		{"invalid", `{"fins":1}`, provider.Headers{header("ce-type", "cat")}},
		{"cat", `{"name":1,"kind":"cat"}`, nil},
		{"dog", `{"name":1}`, provider.Headers{header("kind", "dog")}},
		{"invalid", `{"kind":"cat"}`, nil},
		{"fish", `{"fins":1,"depth":2}`, nil},
		{"whale", `{"fins":1,"song":2}`, nil},
		{"ambiguous", `{"fins":1}`, nil},
		{"ambiguous", `{"fins":1,"legs":4}`, nil},
		{"unknown", `{"legs":4}`, nil},
		{"malformed", `{"legs":`, nil},
		{"skipped", `{"jump":1}`, nil},
		{"bird", `{"span":1}`, provider.Headers{header("ce-type", "bird")}},
		{"invalid", `{"span":1}`, provider.Headers{header("ce-type", "bird"), header("ce-dataversion", "1")}},
		{"unknown", `{"span":1}`, provider.Headers{header("ce-type", "bird"), header("ce-dataversion", "3")}},
	} {
		k, got := bustest.New(t, document), ""
		k.Start(bus.Subscribe(&bus.Operation{Name: "feed", Channel: channel}, nil, bus.Group("keeper"),
			bus.OnAction("", "", func(_ context.Context, e *bus.RawEvent, _ any) error {
				got += e.Message.Name()
				return nil
			})))
		k.DeliverBytes("pets", []byte(c.body), c.headers...)
		for _, l := range bustest.DeadLetters[any](k) {
			got += string(l.Reason)
		}
		if k.Bus.Metrics().Total().Counts[metrics.Skipped] > 0 {
			got += "skipped"
		}
		if got != c.want {
			t.Errorf("%s with %v is %q, want %s", c.body, c.headers, got, c.want)
		}
	}
}

func TestCatalog(t *testing.T) {
	s := newShop()
	twin := &generated.MessageOf[payment, bus.None]{Spec: bus.MessageInfo{Name: "order.paid", Aliases: []string{"refunds/order.paid"}}}
	catalog := generated.NewCatalog(s.created, s.paid, twin)
	if _, found := catalog.Lookup("order.paid"); found || len(catalog.All()) != 3 {
		t.Error("a shared name finds a message")
	}
	if m, _ := catalog.Lookup("refunds/order.paid"); m != twin {
		t.Errorf("the alias finds %v", m)
	}
	m, _ := catalog.Lookup("order.created")
	if out := ok(m.Encode(ok(m.Decode([]byte(storedBody)))(t)))(t); string(out) != storedBody {
		t.Errorf("got %s", out)
	}
	_, err := m.Encode(payment{})
	wantError(t, err, "takes a bus_test.order")
}
