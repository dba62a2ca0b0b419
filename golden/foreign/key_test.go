package foreign_test

import (
	"encoding/json"
	"strings"
	"testing"

	avroshop "github.com/evgen-dev/evgen/golden/cases/avro"
	protoshop "github.com/evgen-dev/evgen/golden/cases/protobuf"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/generated"
)

// A publisher reads a key from the typed value and a consumer from the JSON view, so the two must agree.
func TestTheShortCutToAKeyAgreesWithTheView(t *testing.T) {
	order := avroOrder
	order.Gift = &order.Lines[0]
	keysAgree(t, avroshop.MessageOrderPlaced, order, "id status note gift/sku gift/count", "placed_at gift gift/price lines/0/sku labels/big digest id/x none")
	keysAgree(t, avroshop.MessageOrderPlaced, avroOrder, "id", "gift/sku")
	keysAgree(t, protoshop.MessageOrderPlaced, protoOrder, "order_id card/last_digits", "status placed_at placed_at/seconds card voucher lines/0/sku order_id/x orderId")
}

func keysAgree[P any](t *testing.T, m *generated.MessageOf[P, bus.None], v P, found, left string) {
	view := must(m.JSON(must(m.Encode(v))))
	for pointer := range strings.FieldsSeq(found) {
		path := strings.Split(pointer, "/")
		raw, _ := codec.Find(view, path)
		want := string(raw)
		_ = json.Unmarshal(raw, &want) // a number stays as it is
		if got := m.Find(&v, path); got != want || got == "" {
			t.Errorf("%s: got %q, want %q", pointer, got, want)
		}
	}
	for pointer := range strings.FieldsSeq(left) {
		equal(t, pointer+m.Find(&v, strings.Split(pointer, "/")), pointer)
	}
}
