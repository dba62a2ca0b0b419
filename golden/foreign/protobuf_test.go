package foreign_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	shop "github.com/evgen-dev/evgen/golden/cases/protobuf"
	"github.com/evgen-dev/evgen/runtime/provider"
)

var protoOrder = &shop.Order{
	OrderId: "o-1", Status: shop.Order_STATUS_PAID, PlacedAt: timestamppb.New(noon), Labels: map[string]int64{"big": 1<<62 + 1},
	Lines: []*shop.Line{{Sku: "é", Count: -2, Price: new(0.0)}}, Payment: &shop.Order_Card{Card: &shop.Card{LastDigits: "42"}},
}

func sameMessage(t *testing.T, got any, want proto.Message) {
	t.Helper()
	if m, _ := got.(proto.Message); !proto.Equal(m, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// protoc is the implementation in C++.
func protoc(t *testing.T, mode string, input []byte) []byte {
	if _, err := exec.LookPath("protoc"); err != nil && os.Getenv("CI") == "" {
		t.Skip("protoc is missing; on Debian: apt-get install protobuf-compiler libprotobuf-dev")
	}
	cmd := exec.CommandContext(t.Context(), "protoc", "-I../cases/protobuf/proto", mode+"=shop.v1.Order", "shop/v1/order.proto")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	return must(cmd.Output())
}

func TestProtobufAgreesWithProtoc(t *testing.T) {
	const text = `order_id: "o-1" status: STATUS_PAID placed_at { seconds: 1772625600 nanos: 5000000 } lines { sku: "\303\251" count: -2 price: 0 } ` +
		`card { last_digits: "42" } labels { key: "big" value: 4611686018427387905 }`
	read := protoc(t, "--decode", must(shop.MessageOrderPlaced.Encode(protoOrder)))
	equal(t, strings.Join(strings.Fields(string(read)), " "), text)
	sameMessage(t, must(shop.MessageOrderPlaced.Decode(protoc(t, "--encode", []byte(text)))), protoOrder)
}

func TestProtobufAsJSON(t *testing.T) {
	const text = `{"labels":{"big":"4611686018427387905"},"orderId":"o-1","status":"STATUS_PAID","placedAt":"2026-03-04T12:00:00.005Z",` +
		`"lines":[{"sku":"é","count":-2,"price":0}],"card":{"lastDigits":"42"}}`
	equal(t, string(must(shop.MessagePlacedAsJSON.Encode(protoOrder))), text)
	sameMessage(t, must(shop.MessagePlacedAsJSON.Decode([]byte(strings.Replace(text, `"orderId"`, `"added":1,"order_id"`, 1)))), protoOrder)
}

func TestProto2RequiredFields(t *testing.T) {
	_, written := shop.MessagePinged.Encode(&shop.Ping{})
	_, read := shop.MessagePinged.Decode(nil)
	for _, err := range []error{written, read} {
		if err == nil || !strings.Contains(err.Error(), "Ping.count") {
			t.Errorf("got %v", err)
		}
	}
}

func TestATypeThatTheTeamHasAlready(t *testing.T) {
	r, sent := newRig(t, shop.Document, shop.ServerLocal, "sources"), &sourcecontextpb.SourceContext{FileName: "a.go"}
	must(r.bus.Subscribe(r.ctx, shop.Watch(func(_ context.Context, e shop.ChangedEvent) error { return r.note(e.Payload) })))
	must(shop.NewMirror(r.bus, "editor").SendChanged(r.ctx, sent))
	sameMessage(t, r.outcome(), sent)
	record := r.record()
	equal(t, []string{string(record.Key), string(record.Value)}, []string{"a.go", "\x0a\x04a.go"})
}

type protoBook struct{ *rig }

func (b protoBook) OnOrderPlaced(_ context.Context, e shop.OrderPlacedEvent) error {
	equal(b.T, e.EntityID, e.Payload.GetOrderId())
	return b.note(e.Payload)
}

func (b protoBook) OnOrderCancelled(_ context.Context, e shop.OrderCancelledEvent) error {
	return b.note(e.Payload)
}

func TestProtobufWithASchemaID(t *testing.T) {
	r, cancellation := newRig(t, shop.Document, shop.ServerLocal, "orders"), &shop.Order_Cancellation{OrderId: "o-1"}
	must(r.bus.Subscribe(r.ctx, shop.Book(protoBook{r})))
	mirror := shop.NewMirror(r.bus, "till")
	must(mirror.SendOrderPlaced(r.ctx, protoOrder))
	must(mirror.SendOrderCancelled(r.ctx, cancellation))
	for i, sent := range []proto.Message{protoOrder, cancellation} {
		sameMessage(t, r.outcome(), sent)
		record := r.record()
		schema, rest := r.schemaOf(record.Value, "orders-value")
		indexes, payload, err := r.header.DecodeIndex(rest, 0)
		check(err)
		equal(t, indexes, [][]int{{1}, {1, 0}}[i])
		equal(t, string(record.Key), "o-1")
		equal(t, schema.Schema, strings.TrimSpace(string(must(os.ReadFile("../cases/protobuf/proto/shop/v1/order.proto")))))
		equal(t, schema.References, []sr.SchemaReference{{Name: "shop/v1/line.proto", Subject: "shop/v1/line.proto", Version: 1}})
		read := sent.ProtoReflect().New().Interface()
		check(proto.Unmarshal(payload, read))
		sameMessage(t, read, sent)
	}

	// The cancellation's bytes are also a valid order, so only the indexes tell which it is.
	theirs := sr.Schema{Type: sr.TypeProtobuf, Schema: "// Theirs.\n" + string(must(os.ReadFile("../cases/protobuf/proto/shop/v1/order.proto")))}
	send := func(indexes ...int) any { return r.produce(append(r.frame(theirs, indexes...), "\x0a\x03o-1"...)) }
	sameMessage(t, send(1), &shop.Order{OrderId: "o-1"})
	sameMessage(t, send(1, 0), cancellation)
	equal(t, send(0), any(provider.ReasonUnknown))
}
