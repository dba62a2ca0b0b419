package envelope_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
)

var noon = time.Date(2026, 3, 4, 5, 6, 7, 80e6, time.UTC)

// Each file holds one event with three payloads. Brokers keep such bodies, so a file never changes.
func TestStoredFormats(t *testing.T) {
	flat := event.Envelope{ID: "e-1", CorrelationID: "c-1", Time: noon, EntityType: "order", EntityID: "o-1", Action: "created", Actor: event.Actor{Type: "user", ID: "ada"}}
	full := flat
	full.Type, full.Source, full.CausationID, full.Category, full.Summary = "order.created", "/shop", "e-0", "sales", "An order"
	full.Version, full.Hops, full.Forwarded = 2, 1, true
	full.TraceParent, full.TraceState = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01", "a=b"
	structured := full
	structured.EntityType, structured.Action = "", "" // the type implies them

	for _, format := range []struct {
		file, contentType string
		wrapper           bus.Wrapper
		read              event.Envelope
	}{
		{"flat-1.jsonl", "application/json", envelope.Flat, flat},
		{"structured-1.jsonl", "application/cloudevents+json", envelope.Structured, structured},
	} {
		stored, err := os.ReadFile("testdata/" + format.file)
		if err != nil {
			t.Fatal(err)
		}
		for i, p := range [][2]string{{"application/json", `{"id":"o-1"}`}, {"text/plain", "a \"line\"\n"}, {"application/octet-stream", "\xff\x00\x01"}} {
			line := strings.Split(string(stored), "\n")[i]
			body, contentType, err := format.wrapper.Wrap([]byte("kept"), &full, []byte(p[1]), p[0])
			if string(body) != "kept"+line || contentType != format.contentType {
				t.Errorf("%s:%d: wrote %s as %s, %v", format.file, i+1, body, contentType, err)
			}
			var e event.Envelope
			if payload, err := format.wrapper.Unwrap([]byte(line), &e); string(payload) != p[1] || e != format.read {
				t.Errorf("%s:%d: read %q, %+v, %v", format.file, i+1, payload, e, err)
			}
		}
	}
}

func TestFlatTimestampsAreUTCWithMilliseconds(t *testing.T) {
	for _, nanoseconds := range []int{0, 999_999} {
		e := event.Envelope{Time: time.Date(2026, 3, 4, 5, 6, 7, nanoseconds, time.FixedZone("", 3600))}
		if body, _, _ := envelope.Flat.Wrap(nil, &e, nil, ""); !strings.Contains(string(body), `"timestamp":"2026-03-04T04:06:07.000Z"`) {
			t.Errorf("wrote %s", body)
		}
	}
}

func TestWhatOtherProgramsWrite(t *testing.T) {
	for _, c := range []struct {
		wrapper       bus.Wrapper
		body, payload string
		want          event.Envelope
	}{
		{envelope.Flat, ` { "payload" : {"a": 1} , "entity_id": 42, "actor_id": null, "region": {"id": "x"} } `, `{"a": 1}`, event.Envelope{EntityID: "42"}},
		{envelope.Flat, `{"payload":"\u007b}","timestamp":"yesterday","\u0069d":"\u00e9"}`, `{}`, event.Envelope{ID: "é"}},
		{envelope.Structured, `{"data":"text","specversion":"1.0","subject":"s","time":null}`, `"text"`, event.Envelope{}},
		{envelope.Structured, `{"data":[1],"specversion":"1.0","datacontenttype":"Application/Vnd.A+JSON; charset=utf-8","data_base64":null}`, `[1]`, event.Envelope{}},
		{envelope.Structured, `{"data":"<a/>","specversion":"1.0","datacontenttype":"application/xml","dataversion":"3"}`, `<a/>`, event.Envelope{Version: 3}},
		{envelope.Structured, `{"data_base64":"e30=","specversion":"1.0","datacontenttype":"application/json"}`, `{}`, event.Envelope{}},
		{envelope.Structured, `{"specversion":"1.0","id":"1"}`, ``, event.Envelope{ID: "1"}},
	} {
		var e event.Envelope
		if payload, err := c.wrapper.Unwrap([]byte(c.body), &e); err != nil || string(payload) != c.payload || e != c.want {
			t.Errorf("%s: read %s, %+v, %v", c.body, payload, e, err)
		}
	}
}

func TestRefusalsGiveTheCauseAndQuoteNoPayload(t *testing.T) {
	for _, c := range []struct {
		wrapper    bus.Wrapper
		body, want string
	}{
		{envelope.Flat, ``, "not a JSON object"},
		{envelope.Flat, `["secret"]`, "not a JSON object"},
		{envelope.Flat, `{"payload":"secret`, "not a JSON object"},
		{envelope.Flat, `{"payload":"a"} secret`, "not a JSON object"},
		{envelope.Flat, `{"payload":"a"}{`, "not a JSON object"},
		{envelope.Flat, `{"id":"secret"}`, "no payload"},
		{envelope.Flat, `{"payload":"data:application/vnd.evgen.binary;base64,secret!"}`, "base64"},
		{envelope.Structured, `{"data":"secret"}`, "specversion"},
		{envelope.Structured, `{"specversion":"0.3","data":"secret"}`, "specversion"},
		{envelope.Structured, `{"specversion":"1.0","data_base64":"secret!"}`, "base64"},
		{envelope.Structured, `{"specversion":"1.0","dataversion":"v2"}`, "dataversion"},
	} {
		if _, err := c.wrapper.Unwrap([]byte(c.body), new(event.Envelope)); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", c.body, err, c.want)
		}
	}
}

func TestAnyPayloadAndTextComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wrapper := rapid.SampledFrom([]bus.Wrapper{envelope.Flat, envelope.Structured}).Draw(t, "wrapper")
		contentType := rapid.SampledFrom([]string{"", "application/json", "text/plain", "application/avro"}).Draw(t, "type")
		start := rapid.SampledFrom([]string{"", `x","id":"`, "data:application/vnd.evgen.binary;base64,"}).Draw(t, "start")
		payload := start + rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "rest") + "."
		sent := event.Envelope{ID: rapid.String().Draw(t, "id"), EntityID: rapid.String().Draw(t, "key"), Time: noon}
		body, _, err := wrapper.Wrap(nil, &sent, []byte(payload), contentType)
		if err != nil {
			t.Fatal(err)
		}
		var got event.Envelope
		if read, err := wrapper.Unwrap(body, &got); string(read) != payload || got != sent {
			t.Fatalf("%s: read %q, %+v, %v", body, read, got, err)
		}
	})
}
