package peers_test

import (
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/evgen-dev/evgen/golden/peers/testdata/framed"
	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

func refund(id string) *framed.Refund {
	return &framed.Refund{Id: id, Amount: &framed.Money{Cents: -1999}, PaidAt: &timestamppb.Timestamp{Seconds: 1772625600}, Seats: map[string]int32{"upper": 2}}
}

func TestConfluentsSerializers(t *testing.T) {
	registry := registrytest.New(t)
	b := connect(t, framed.Connect, framed.ServerKafka.At(kafka.URL()), bus.WithSchemaRegistry(confluent.Config{URL: registry.URL}))
	ours := framed.NewPublisher(b)
	avroPrefix := listen(t, b, framed.OnAvroPrefix)
	avroHeader := listen(t, b, framed.OnAvroHeader)
	avroBytes := listen(t, b, framed.OnAvroBytes)
	avroKeyed := listen(t, b, framed.OnAvroKeyed)
	protoPrefix := listen(t, b, framed.OnProtoPrefix)
	protoHeader := listen(t, b, framed.OnProtoHeader)
	must(ours.SendAvroPrefix(t.Context(), parse[framed.Crossing](crossing)))
	must(ours.SendAvroHeader(t.Context(), parse[framed.Crossing](crossing)))
	must(ours.SendAvroBytes(t.Context(), []byte("\x02go")))
	must(ours.SendAvroKeyed(t.Context(), framed.Route{Port: "go", Number: 7}, parse[framed.Crossing](crossing)))
	must(ours.SendProtoPrefix(t.Context(), refund("go")))
	must(ours.SendProtoHeader(t.Context(), &framed.Refund_Denial{Id: "go"}))

	descriptors := filepath.Join(t.TempDir(), "descriptors")
	run(t, "protoc", "--include_imports", "--descriptor_set_out", descriptors, "ferry/v1/refund.proto")
	const asPython = "123e4567-e89b-12d3-a456-426614174000 -19.99 1969-12-31 06:30:00.250000 2026-03-04 12:00:00.005000+00:00 " +
		"2026-03-04 14:15:00.125000 LOWER 世界 ['Åbo', 'Kiel']"
	equal(t, run(t, python, "serializers.py", strings.Join(kafka.Hosts(), ","), registry.URL, descriptors), []string{
		"avro.prefix: " + asPython,
		"avro.header: " + asPython,
		`avro.bytes: b'\x02go'`,
		"avro.keyed: go 7",
		`proto.prefix: id: "go" amount { cents: -1999 } paid_at { seconds: 1772625600 } seats { key: "upper" value: 2 }`,
		`proto.header: id: "go"`,
	})

	for _, sender := range []string{"go", "python"} {
		equal(t, asJSON(avroPrefix.next(t).Payload), crossing)
		equal(t, asJSON(avroHeader.next(t).Payload), crossing)
		equal(t, string(avroBytes.next(t).Payload), "\x02"+sender)
		equal(t, must(framed.AvroKeyedKeyOf(avroKeyed.next(t))), framed.Route{Port: sender, Number: 7})
		if got := protoPrefix.next(t).Payload; !proto.Equal(got, refund(sender)) {
			t.Errorf("from %s: got %v", sender, got)
		}
		equal(t, protoHeader.next(t).Payload.GetId(), sender)
	}
}
