package golden_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/cases/formats"
	"github.com/evgen-dev/evgen/golden/cases/nopayload"
	"github.com/evgen-dev/evgen/golden/cases/traits2"
	"github.com/evgen-dev/evgen/golden/cases/traits3"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestTraitsApplyInEachVersionsOrder(t *testing.T) {
	ringer, tower := event.Some("Ida"), event.Some("north")

	k := bustest.New(t, traits2.Document)
	sent, send2 := tap(k.Bus), traits2.NewMirror(k.Bus, "verger").SendProbe
	_, err := send2(t.Context(), traits2.ProbeHeaders{Tower: tower}, traits2.Probe{})
	equal(t, "2.x: five letters", pointer(err), "/tower")
	must(send2(t.Context(), traits2.ProbeHeaders{Ringer: ringer, Tower: event.Some("west")}, traits2.Probe{}))
	equal(t, "2.x: content type", (*sent)[0].ContentType, "application/vnd.belfry+json")

	k = bustest.New(t, traits3.Document)
	sent, send3 := tap(k.Bus), traits3.NewPublisher(k.Bus).SendProbe
	_, err = send3(t.Context(), traits3.ProbeHeaders{Tower: event.Some("northwest")}, traits3.Probe{})
	equal(t, "3.0: nine letters", pointer(err), "/tower")
	must(send3(t.Context(), traits3.ProbeHeaders{Ringer: ringer, Tower: tower}, traits3.Probe{}))
	equal(t, "3.0: content type", (*sent)[0].ContentType, "application/json")

	for _, name := range []string{"traits2", "traits3"} {
		code := must(os.ReadFile("cases/" + name + "/document.gen.go"))
		equal(t, name+": summary", strings.Contains(string(code), "\n// second\n"), true)
	}
}

func TestMessageWithNoPayload(t *testing.T) {
	k := bustest.New(t, nopayload.Document)
	var got record[nopayload.ProbeEvent]
	k.Start(nopayload.ReceiveProbe(got.handle))
	sent := tap(k.Bus)
	must(nopayload.NewPublisher(k.Bus).SendProbe(t.Context(), nopayload.RingHeaders{Door: "front"}))
	equal(t, "body", len((*sent)[0].Body), 0)
	equal(t, "header", only(t, k, &got).Headers.Door, "front")

	k.DeliverBytes("doorbell.rings", []byte("ding {"), provider.Header{Name: "door", Value: "back"})
	k.DeliverBytes("doorbell.rings", nil)
	equal(t, "handled", len(got), 2)
	equal(t, "no header", bustest.DeadLetters[any](k)[0].Reason, provider.ReasonInvalid)
}

func TestPayloadsThatAreNotJSON(t *testing.T) {
	for _, c := range []struct {
		name          string
		value         any
		body, refused string
	}{
		{"callSign", formats.CallSign("ENBR"), "ENBR", `"ENBR"`},
		{"pressure", formats.Pressure(1013.25), "1013.25", "12"},
		{"bulletin", "<calm/>", "<calm/>", ""},
		{"photo", []byte{0x89, 0, 0xff}, "\x89\x00\xff", ""},
		{"gust", formats.Gust{Knots: 27}, "\x36", "\x80"},
		{"rain", &formats.Rain{Millimetres: 5}, "\x08\x05", "\x08"},
	} {
		m, _ := formats.Catalog.Lookup(c.name)
		equal(t, c.name, string(must(m.Encode(c.value))), c.body)
		equal(t, c.name+" again", string(must(m.Encode(must(m.Decode([]byte(c.body)))))), c.body)
		if _, err := m.Decode([]byte(c.refused)); c.refused != "" && err == nil {
			t.Errorf("%s accepts %q", c.name, c.refused)
		}
	}
	framing := formats.MessageGust.Spec.Framing.(*confluent.Framing)
	equal(t, "framing", []any{framing.Strategy, framing.Required}, []any{confluent.RecordName, true})
}

func TestEmbeddedDocumentLoads(t *testing.T) {
	response := httptest.NewRecorder()
	formats.AsyncAPIHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	equal(t, "JSON", []any{response.Header().Get("Content-Type"), json.Valid(response.Body.Bytes())}, []any{"application/json", true})

	var diags diag.List
	doc := spec.LoadBytes("served.json", response.Body.Bytes(), spec.Options{}, &diags)
	doc = must(doc, diags.Err())
	equal(t, "messages", len(doc.Messages), len(formats.Catalog.All()))
	equal(t, "back quotes", strings.Contains(doc.Description, "`back quote`"), true)
}
