package foreign_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	shop "github.com/evgen-dev/evgen/golden/cases/avro"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

var shelf = shop.Shelf{ID: 7, Side: shop.SideRight}

// noteKey notes an event's typed key, or else its entity id.
func (r *rig) noteKey(e bus.AnyEvent) error {
	if key, err := shop.CountedKeyOf(e); err == nil {
		return r.note(key)
	}
	return r.note(e.Metadata().EntityID)
}

func header(record *kgo.Record, name string) []byte {
	if i := slices.IndexFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == name }); i >= 0 {
		return record.Headers[i].Value
	}
	return nil
}

func TestAnAvroKeyIsTypedAndEncoded(t *testing.T) {
	r := newRig(t, shop.Document, shop.ServerLocal, "stock")
	onDelete := bus.OnDelete(shop.ChannelStock, func(_ context.Context, e bus.Delete[bus.None]) error { return r.noteKey(e) })
	onEvent := bus.On(shop.ChannelStock, shop.MessageCounted, func(_ context.Context, e shop.CountedEvent) error { return r.noteKey(e) })
	operation := &bus.Operation{Name: "keys", Channel: &shop.ChannelStock.Channel, Delivery: bus.Delivery{Group: "keys"}}
	must(r.bus.Subscribe(r.ctx, bus.Subscribe(operation, []bus.Handler{onEvent, onDelete})))
	mirror := shop.NewMirror(r.bus, "till")

	must(mirror.SendCounted(r.ctx, shelf, 3))
	equal(t, r.outcome(), any(shelf))
	event := r.record()
	must(bus.PublishDelete(r.ctx, r.bus, shop.ChannelStock, bus.None{}, "", shop.WithCountedKey(shelf)))
	equal(t, r.outcome(), any(shelf))
	for _, record := range []*kgo.Record{event, r.record()} {
		equal(t, string(record.Key), "\x0e\x02")
		equal(t, header(record, "ce_partitionkey"), nil)
		r.schemaOf(header(record, "__key_schema_id"), "stock-key")
	}

	produce := func(key string, headers ...kgo.RecordHeader) any {
		headers = append(headers, kgo.RecordHeader{Key: "__value_schema_id", Value: header(event, "__value_schema_id")})
		check(r.kafka.ProduceSync(r.ctx, &kgo.Record{Key: []byte(key), Value: event.Value, Headers: headers}).FirstErr())
		return r.outcome()
	}
	other := r.frame(sr.Schema{Schema: `{"type":"record","name":"Shelf","fields":[
		{"name":"side","type":{"type":"enum","name":"Side","symbols":["RIGHT"]}},{"name":"id","type":"int"}]}`})
	equal(t, produce("\x00\x0e", kgo.RecordHeader{Key: "__key_schema_id", Value: other}), any(shelf))
	equal(t, produce("a plain string"), "a plain string")

	if _, err := mirror.SendCounted(r.ctx, shop.Shelf{Side: "TOP"}, 3); err == nil || !strings.Contains(err.Error(), "key: /side") {
		t.Errorf("an invalid key gives %v", err)
	}
}

func TestAnAvroKeyIsTextOnOtherBrokers(t *testing.T) {
	b := bus.New(memory.New())
	defer b.Close(t.Context())
	var sent *bus.RawEvent
	b.Tap(func(_ context.Context, e *bus.RawEvent) { sent = e })
	must(shop.NewMirror(b, "till").SendCounted(t.Context(), shelf, 3))
	equal(t, sent.Wire.Key, `{"id":7,"side":"RIGHT"}`)
	equal(t, must(shop.CountedKeyOf(sent)), shelf)
}
