package spec_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/lint"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// growing are documents that grow in one way each. What stands between « and » is repeated, with its number for №
// and the next one for №+.
var growing = map[string]string{
	"channels":            v3 + "channels: {«c№: {address: 'a№.{p}', parameters: {p: {}}, messages: {m: {payload: {type: string}}}},»}\noperations: {«o№: {action: send, channel: {$ref: '#/channels/c№'}},»}",
	"channels 2.x":        v2 + "channels: {«c№: {publish: {operationId: o№, message: {$ref: '#/x-m'}}},»}\nx-m: {}",
	"one channel":         channel("messages: {«m№: {},»}") + "\noperations: {o: {action: send, channel: {$ref: '#/channels/c'}, messages: [«{$ref: '#/channels/c/messages/m№'},»]}}",
	"operation a message": channel("messages: {«m№: {},»}") + "\noperations: {«o№: {action: send, channel: {$ref: '#/channels/c'}, messages: [{$ref: '#/channels/c/messages/m№'}]},»}",
	"oneOf 2.x":           v2 + "channels: {c: {publish: {message: {oneOf: [«{name: m№},»]}}}}",
	"same operationId":    v2 + "channels: {«c№: {publish: {operationId: o}},»}",
	"servers":             v3 + "servers: {«s№: {host: h, protocol: nats},»}\nchannels: {c: {servers: [«{$ref: '#/servers/s№'},»]}}",
	"variables":           v3 + "servers: {s: {host: '«{v№}»', protocol: nats, variables: {«v№: {},»}}}",
	"parameters":          channel("address: '«{p№}.»', parameters: {«p№: {},»}"),
	"stray parameters":    channel("address: '«{p№}.»', parameters: {«q№: {},»}"),
	"properties":          payload("{required: [«p№,»], properties: {«p№: {type: string, default: a},»}}"),
	"enum":                payload("{enum: [«v№,»], default: v0}"),
	"branches":            payload("{discriminator: k, oneOf: [«{required: [k], properties: {k: {const: v№}}},»]}"),
	"allOf":               payload("{unevaluatedProperties: false, allOf: [«{properties: {p№: {}}},»]}"),
	"chain":               v3 + "components: {schemas: {«S№: {properties: {a: {$ref: '#/components/schemas/S№+'}}, default: {}},»}}",
	"shared schema":       v3 + "components: {schemas: {S: {required: [p0], properties: {«p№: {},»}}}, messages: {«m№: {payload: {$ref: '#/components/schemas/S'}, x-evgen: {key: '$message.payload#/p0'}},»}}",
	"shared trait":        v3 + "x-t: {headers: {properties: {«p№: {},»}}}\ncomponents: {messages: {«m№: {traits: [{$ref: '#/x-t'}]},»}}",
	"children":            v3 + "components: {schemas: {P: {oneOf: [«{$ref: '#/components/schemas/C№'},»]}, «C№: {allOf: [{$ref: '#/components/schemas/P'}]},»}}",
	"dangling":            v3 + "components: {schemas: {«Schema№: {$ref: '#/components/schemas/Gone№'},»}}",
	"unknown keys":        payload("{«keyword№: 1,»}"),
	"anchors":             payload("{properties: {«a№: &a№ {type: string}, b№: *a№,»}}"),
	"json":                `{"asyncapi": "3.0.0", "info": {"title": "T", "version": "1"}, "channels": {«"c№": {"adresse": "é"},» "c": {}}}`,
}

func grow(template string, n int) string {
	var b strings.Builder
	for part := range strings.SplitSeq(template, "»") {
		fixed, repeated, _ := strings.Cut(part, "«")
		b.WriteString(fixed)
		for i := range n {
			b.WriteString(strings.NewReplacer("№+", fmt.Sprint(i+1), "№", fmt.Sprint(i)).Replace(repeated))
		}
	}
	return b.String()
}

func loadAndLint(document string) *spec.Document {
	var diags diag.List
	doc := spec.LoadBytes("api.yaml", []byte(document), spec.Options{}, &diags)
	lint.Check(doc, &diags)
	diags.Print(io.Discard)
	return doc
}

func TestMemoryGrowsLinearly(t *testing.T) {
	for name, template := range growing {
		allocated := func(n int) float64 {
			document := grow(template, n)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if loadAndLint(document) == nil {
				t.Fatalf("%s: %v", name, problems(document))
			}
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc-before.TotalAlloc) / float64(len(document))
		}
		if small, large := allocated(250), allocated(2000); large > 2*small {
			t.Errorf("%s: %.0f bytes are allocated for each one of a small document, and %.0f for a large one", name, small, large)
		}
	}
}

// BenchmarkLoad shows the same MB/s at both sizes where time grows linearly.
func BenchmarkLoad(b *testing.B) {
	for name, template := range growing {
		for _, n := range []int{2_000, 16_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				document := grow(template, n)
				b.SetBytes(int64(len(document)))
				for b.Loop() {
					loadAndLint(document)
				}
			})
		}
	}
}
