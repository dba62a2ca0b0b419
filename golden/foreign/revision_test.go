package foreign_test

import (
	"context"
	"slices"
	"testing"

	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// revised is a message on a bus, with an event of it as it is written now.
type revised struct {
	bus     *bus.Bus
	channel *bus.Channel
	sent    provider.Message
}

func sendRevised(t *testing.T, format *avro.Payload[any], framing *confluent.Framing, payload string) *revised {
	m := &generated.MessageOf[any, bus.None]{Spec: bus.MessageInfo{Name: "m"}, Payload: format.Codec()}
	if framing != nil {
		m.Spec.Framing = framing
	}
	r := &revised{channel: &bus.Channel{Spec: provider.Channel{Name: "c", Address: "c"}, Messages: []bus.Message{m}}}
	generated.NewDocument("", []*bus.Channel{r.channel}, nil)
	r.bus = bus.New(memory.New(), bus.WithSchemaRegistry(confluent.Config{URL: registrytest.New(t).URL}))
	t.Cleanup(func() { check(r.bus.Close(context.Background())) })
	r.bus.Tap(func(_ context.Context, e *bus.RawEvent) { r.sent = *e.Wire })
	must(r.bus.PublishRaw(t.Context(), r.channel, m, nil, nil, []byte(payload)))
	return r
}

// read returns the payload of the sent event with another body, and without some headers.
func (r *revised) read(body string, without ...string) string {
	m := r.sent
	m.Body = []byte(body)
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h provider.Header) bool { return slices.Contains(without, h.Name) })
	return string(must(r.bus.Examine(r.channel, &m)).Payload)
}

func TestADecimalOfTheFirstRevisionKeepsItsValue(t *testing.T) {
	const schema = `{"type":"record","name":"P","fields":[{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}]}`
	r := sendRevised(t, avro.New[any](avro.PlainJSON, schema), nil, `{"amount":"12"}`)

	equal(t, r.read(`{"amount":"12"}`), `{"amount":"12"}`)
	equal(t, r.read(`{"amount":"12"}`, "ce-datarevision", "ce-correlationid"), `{"amount":"12"}`)
	for stored, meant := range map[string]string{`"12"`: "125.94", `"ab"`: "249.30", `"\u0004\u00e2"`: "12.50"} {
		equal(t, r.read(`{"amount":`+stored+`}`, "ce-datarevision"), `{"amount":`+meant+`}`)
	}
}

func TestBytesOfTheFirstRevisionKeepTheirValue(t *testing.T) {
	format := avro.New[any](avro.Binary, `"bytes"`)
	// The value starts with what could be its length.
	r := sendRevised(t, format, &confluent.Framing{Format: format}, "\x06\x04ab")
	id := string(r.sent.Body[:5])
	equal(t, string(r.sent.Body), id+"\x04ab")

	equal(t, r.read(id+"\x04ab"), "\x06\x04ab")
	equal(t, r.read(id+"\x04ab", "ce-datarevision", "ce-correlationid"), "\x06\x04ab")
	equal(t, r.read(id+"\x04ab", "ce-datarevision"), "\x04ab")
	equal(t, r.read("\x06\x04ab", "ce-datarevision"), "\x06\x04ab")
}
