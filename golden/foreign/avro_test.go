package foreign_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"pgregory.net/rapid"

	shop "github.com/evgen-dev/evgen/golden/cases/avro"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type object = map[string]any

var noon = time.Date(2026, 3, 4, 12, 0, 0, 5e6, time.UTC)

// The same order, as generated code and as goavro have it.
var (
	avroOrder = shop.Order{
		ID: "o-1", Status: shop.StatusPaid, PlacedAt: noon, Lines: []shop.Line{{SKU: "é", Count: -2, Price: 1.5}},
		Note: new("ring"), Labels: map[string]int64{"big": 1<<62 + 1}, Digest: shop.Digest{0, 0xff},
	}
	nativeOrder = object{
		"id": "o-1", "status": "PAID", "placed_at": noon, "lines": []any{object{"sku": "é", "count": int32(-2), "price": 1.5}},
		"gift": nil, "note": object{"string": "ring"}, "labels": object{"big": int64(1<<62 + 1)}, "digest": []byte{0, 0xff}, "urgent": false,
	}
)

func avroSchema(m bus.Message) string {
	_, schema, _ := m.Info().Framing.(*confluent.Framing).Format.Describe()
	return schema.Text
}

func TestAvroEncodingsAgreeWithGoavro(t *testing.T) {
	schema := avroSchema(shop.MessageOrderPlaced)
	binary, plain := must(goavro.NewCodec(schema)), must(goavro.NewCodecForStandardJSONFull(schema))
	for _, c := range []struct {
		message bus.Message
		write   func([]byte, any) ([]byte, error)
		read    func([]byte) (any, []byte, error)
		note    string
	}{
		{shop.MessageOrderPlaced, binary.BinaryFromNative, binary.NativeFromBinary, "\x02\x08ring"},
		{shop.MessagePlacedAsAvroJSON, binary.TextualFromNative, binary.NativeFromTextual, `"note":{"string":"ring"}`},
		{shop.MessagePlacedAsJSON, plain.TextualFromNative, plain.NativeFromTextual, `"note":"ring"`},
	} {
		t.Run(c.message.Name(), func(t *testing.T) {
			ours := must(c.message.Encode(avroOrder))
			read, _, err := c.read(ours)
			if err != nil || !strings.Contains(string(ours), c.note) {
				t.Fatalf("wrote %q: %v", ours, err)
			}
			equal(t, read, any(nativeOrder))
			equal(t, must(c.message.Decode(must(c.write(nil, nativeOrder)))), any(avroOrder))
		})
	}
}

// drawAudit returns one value in both forms.
func drawAudit(t *rapid.T, depth int) (shop.ShopAudit, object) {
	text, number := rapid.SampledFrom([]string{"", "a", "long", "map", "日本\n"}).Draw(t, "text"), rapid.Int64().Draw(t, "number")
	audit, native := shop.ShopAudit{ID: text, History: []shop.ShopAudit{}}, object{"id": text, "value": nil, "at": nil, "amount": nil}
	switch value := &audit.Value; rapid.IntRange(0, 7).Draw(t, "branch") {
	case 1:
		value.Long, native["value"] = &number, object{"long": number}
	case 2:
		value.String, native["value"] = &text, object{"string": text}
	case 3:
		value.Line, native["value"] = &shop.Line{SKU: text}, object{"shop.Line": object{"sku": text, "count": int32(0), "price": 0.0}}
	case 4:
		value.Array, native["value"] = &[]string{text}, object{"array": []any{text}}
	case 5:
		value.Map, native["value"] = &map[string]shop.ShopAuditValueMapItem{text: {Int: new(int32(number))}}, object{"map": object{text: object{"int": int32(number)}}}
	case 6:
		value.Map, native["value"] = &map[string]shop.ShopAuditValueMapItem{}, object{"map": object{}}
	case 7:
		audit.At, audit.Amount = new(time.UnixMicro(number>>12).UTC()), big.NewRat(number%1e9, 100)
		native["at"], native["amount"] = object{"long.timestamp-micros": *audit.At}, object{"bytes.decimal": audit.Amount}
	}
	history := []any{}
	for range rapid.IntRange(0, depth).Draw(t, "history") {
		a, n := drawAudit(t, depth-1)
		audit.History, history = append(audit.History, a), append(history, n)
	}
	native["history"] = history
	return audit, native
}

func TestAvroUnionsAreGoavrosByteForByte(t *testing.T) {
	theirs := must(goavro.NewCodec(avroSchema(shop.MessageAudited)))
	rapid.Check(t, func(t *rapid.T) {
		audit, native := drawAudit(t, 2)
		want := must(theirs.BinaryFromNative(nil, native))
		decoded := must(shop.MessageAudited.Decode(want))
		throughJSON := must(shop.MessageAuditedAsAvroJSON.Decode(must(shop.MessageAuditedAsAvroJSON.Encode(audit))))
		for _, v := range []any{audit, decoded, throughJSON} {
			if got := must(shop.MessageAudited.Encode(v)); string(got) != string(want) {
				t.Fatalf("%s gives %q, want %q", must(json.Marshal(v)), got, want)
			}
		}
	})
}

func TestAvroRefusesWhatItsSchemaDoes(t *testing.T) {
	_, symbol := shop.MessageOrderPlaced.Encode(shop.Order{Status: "LOST"})
	_, precision := shop.MessageAudited.Encode(shop.ShopAudit{Amount: big.NewRat(1e10, 1)})
	_, scale := shop.MessageAudited.Encode(shop.ShopAudit{Amount: big.NewRat(1, 1000)})
	_, missing := shop.MessagePlacedAsJSON.Decode([]byte(`{"status":"NEW"}`))
	for i, err := range []error{symbol, precision, scale, missing} {
		if e, ok := errors.AsType[*event.ValidationError](err); !ok || e.Pointer != []string{"/status", "/amount", "/amount", "/id"}[i] {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

type avroBook struct{ *rig }

func (b avroBook) OnOrderPlaced(_ context.Context, e shop.OrderPlacedEvent) error {
	equal(b.T, e.EntityID, e.Payload.ID)
	return b.note(e.Payload)
}

func (b avroBook) OnOrderCancelled(_ context.Context, e shop.OrderCancelledEvent) error {
	return b.note(e.Payload)
}

func TestAvroWithASchemaIDInThePayload(t *testing.T) {
	r := newRig(t, shop.Document, shop.ServerLocal, "orders")
	must(r.bus.Subscribe(r.ctx, shop.Book(avroBook{r})))
	must(shop.NewMirror(r.bus, "till").SendOrderPlaced(r.ctx, avroOrder))
	equal(t, r.outcome(), any(avroOrder))

	record := r.record()
	schema, payload := r.schemaOf(record.Value, "shop.Order")
	read, _, err := must(goavro.NewCodec(schema.Schema)).NativeFromBinary(payload)
	check(err)
	equal(t, read, any(nativeOrder))
	equal(t, string(record.Key), "o-1")

	send := func(schema string, value object) any {
		return r.produce(must(must(goavro.NewCodec(schema)).BinaryFromNative(r.frame(sr.Schema{Schema: schema}), value)))
	}
	// The schema's id alone tells the two messages apart, and another version is resolved to ours.
	equal(t, send(schema.Schema, nativeOrder), any(avroOrder))
	equal(t, send(`{"type":"record","name":"shop.Cancellation","fields":[{"name":"by","type":"int"},{"name":"id","type":"string"}]}`,
		object{"by": 1, "id": "o-2"}), any(shop.Cancellation{ID: "o-2"}))
	equal(t, send(`{"type":"record","name":"shop.Refund","fields":[{"name":"id","type":"string"}]}`, object{"id": "o-3"}), any(provider.ReasonUnknown))
	equal(t, r.produce(payload), any(provider.ReasonMalformed))
	equal(t, r.produce(append([]byte{0, 0, 0, 0, 99}, payload...)), any(provider.ReasonMalformed))
}

func TestAvroWithASchemaIDInAHeader(t *testing.T) {
	r, audit := newRig(t, shop.Document, shop.ServerLocal, "audits"), shop.ShopAudit{ID: "a", History: []shop.ShopAudit{}}
	must(r.bus.Subscribe(r.ctx, shop.Audit(func(_ context.Context, e shop.AuditedEvent) error { return r.note(e.Payload) })))
	must(shop.NewMirror(r.bus, "till").SendAudited(r.ctx, audit))
	equal(t, r.outcome(), any(audit))

	record := r.record()
	equal(t, string(record.Value), "\x02a\x00\x00\x00\x00")
	id := record.Headers[slices.IndexFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == "__value_schema_id" })]
	schema, _ := r.schemaOf(id.Value, "audits-value")
	equal(t, r.produce(record.Value, kgo.RecordHeader{Key: "__value_schema_id", Value: r.frame(schema)}), any(audit))
}

func TestJSONWithASchemaID(t *testing.T) {
	r := newRig(t, shop.Document, shop.ServerLocal, "notes")
	must(r.bus.Subscribe(r.ctx, shop.Note(func(_ context.Context, e shop.NotedEvent) error { return r.note(string(e.Payload)) })))
	mirror := shop.NewMirror(r.bus, "till")
	if _, err := mirror.SendNoted(r.ctx, "ours"); err == nil || !strings.Contains(err.Error(), "notes-noted") {
		t.Errorf("with no schema registered: %v", err)
	}
	schema := sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"string"}`}
	must(r.registry.CreateSchema(r.ctx, "notes-noted", schema))
	must(mirror.SendNoted(r.ctx, "ours"))
	equal(t, r.outcome(), "ours")
	_, payload := r.schemaOf(r.record().Value, "notes-noted")
	equal(t, string(payload), `"ours"`)
	equal(t, r.produce(append(r.frame(schema), `"other"`...)), "other")
	equal(t, r.produce([]byte(`"bare"`)), "bare")
	equal(t, r.produce(append(r.frame(schema), `"too long"`...)), any(provider.ReasonInvalid))
}

func TestJSONWhoseBindingPlacesNoIDIsWrittenBareAndReadEitherWay(t *testing.T) {
	r := newRig(t, shop.Document, shop.ServerLocal, "memos")
	must(r.bus.Subscribe(r.ctx, shop.Remember(func(_ context.Context, e shop.MemoEvent) error { return r.note(string(e.Payload)) })))
	must(shop.NewMirror(r.bus, "till").SendMemo(r.ctx, "ours"))
	equal(t, r.outcome(), "ours")
	equal(t, string(r.record().Value), `"ours"`)
	equal(t, r.produce(append(r.frame(sr.Schema{Type: sr.TypeJSON, Schema: `{}`}), `"theirs"`...)), "theirs")
}

func TestAFramedMessageNeedsARegistryOnKafkaAlone(t *testing.T) {
	cluster := must(kafkatest.Start(kafkatest.Options{}))
	defer cluster.Close()
	if b, err := shop.Connect(t.Context(), shop.ServerLocal.At(cluster.URL())); err != nil {
		t.Fatal(err)
	} else {
		defer b.Close(t.Context())
		_, published := shop.NewMirror(b, "till").SendOrderPlaced(t.Context(), avroOrder)
		_, subscribed := b.Subscribe(t.Context(), shop.Book(avroBook{}))
		for _, err := range []error{published, subscribed} {
			if err == nil || !strings.Contains(err.Error(), "WithSchemaRegistry") {
				t.Errorf("got %v", err)
			}
		}
	}

	b := bus.New(memory.New())
	defer b.Close(t.Context())
	var body []byte
	b.Tap(func(_ context.Context, e *bus.RawEvent) { body = e.Wire.Body })
	must(shop.NewMirror(b, "till").SendOrderPlaced(t.Context(), avroOrder))
	equal(t, body, must(shop.MessageOrderPlaced.Encode(avroOrder)))
}
