package check_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/property/draw"
	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

var seeds = flag.Uint64("seeds", 100, "how many pairs of schemas to draw")

// drawn is a drawn schema as the payload of a sender and of a receiver.
type drawn struct {
	schema           draw.Object
	sender, receiver *system.Application
	validator        *oracle.Validator
}

func asApplications(schema draw.Object) (d drawn, ok bool) {
	text := strings.ReplaceAll(string(draw.JSON(schema)), "#/definitions/", "#/channels/c/messages/m/payload/definitions/")
	var diags diag.List
	load := func(action string) *system.Application {
		document := fmt.Sprintf(`{"asyncapi": "3.0.0", "info": {"title": %[1]q, "version": "1"},
			"channels": {"c": {"address": "a", "messages": {"m": {"payload": %s}}}},
			"operations": {"o": {"action": %[1]q, "channel": {"$ref": "#/channels/c"}}}}`, action, text)
		doc := spec.LoadBytes(action+".json", []byte(document), spec.Options{}, &diags)
		if diags.HasErrors() {
			return nil
		}
		return system.Describe(system.File{}, doc, &diags)
	}
	d = drawn{schema: schema, sender: load("send"), receiver: load("receive")}
	if diags.HasErrors() {
		return d, false // a variant may have lost a definition that it refers to
	}
	var err error
	d.validator, err = oracle.Compile(d.sender.Document.Messages[0].Schema)
	return d, err == nil
}

// The payloads come from package draw, which shares nothing with the search for examples.
func TestNoPayloadRefutesAPass(t *testing.T) {
	var passed, tried int
	counts := map[check.Severity]int{}
	drawnSeeds := []uint64{1312, 1617, 1670, 1988} // these have refuted a pass
	for seed := range *seeds {
		drawnSeeds = append(drawnSeeds, seed)
	}
	for _, seed := range drawnSeeds {
		source := draw.New(seed)
		a, okA := asApplications(source.Schema())
		b, okB := asApplications(source.Variant(a.schema))
		if !okA || !okB {
			continue
		}
		for _, pair := range [][2]drawn{{a, b}, {b, a}} {
			from, to := pair[0], pair[1]
			refutes := func(value []byte) bool {
				return from.validator.Validate(value) == nil && to.validator.Validate(value) != nil
			}
			report := check.Check(system.New([]*system.Application{from.sender, to.receiver}))
			for _, f := range report.Findings {
				counts[f.Severity]++
				if (f.Severity == check.Error || f.Example != "") && !refutes([]byte(f.Example)) {
					t.Errorf("seed %d: the example %q shows nothing: %s", seed, f.Example, f.Text)
				}
			}
			if len(report.Findings) > 0 {
				continue
			}
			passed++
			for i := range 100 {
				value := draw.JSON(source.Value(pair[i%2].schema))
				if from.validator.Validate(value) == nil {
					tried++
				}
				if refutes(value) {
					t.Errorf("seed %d passes\nsender %s\nreceiver %s\npayload %s", seed, draw.JSON(from.schema), draw.JSON(to.schema), value)
					break
				}
			}
		}
	}
	t.Logf("%d pairs passed and were tried with %d valid payloads; findings: %v", passed, tried, counts)
	if tried < int(*seeds) || counts[check.Error] < int(*seeds)/10 {
		t.Error("the drawn pairs test too little")
	}
}

// BenchmarkHundredDocuments reads and checks 100 documents of 20 channels. Each sends on ten, and receives one
// channel from each of ten others with a schema of its own. One link in twenty has a mismatch.
func BenchmarkHundredDocuments(b *testing.B) {
	const documents, sent = 100, 10
	var files []system.File
	dir := b.TempDir()
	for i := range documents {
		var channels, operations strings.Builder
		add := func(name, action string, owner, index int, quantity string) {
			fmt.Fprintf(&channels, `  %s:
    address: 'service%d.{region}.event%d'
    parameters: {region: {enum: [eu, us]}}
    messages:
      event:
        payload:
          type: object
          required: [id, at, lines]
          properties:
            id: {type: string, format: uuid}
            at: {type: string, format: date-time}
            state: {type: string, enum: [new, paid, sent]}
            customer: {type: object, properties: {name: {type: string, maxLength: 80}, email: {type: string, format: email}}}
            lines: {type: array, items: {type: object, required: [sku], properties: {sku: {type: string}, quantity: %s}}}
`, name, owner, index, quantity)
			fmt.Fprintf(&operations, "  %s: {action: %s, channel: {$ref: '#/channels/%[1]s'}}\n", name, action)
		}
		for j := range sent {
			wanted := "{type: integer, minimum: 0}"
			if j == 0 && i%2 == 0 {
				wanted = "{type: integer, maximum: 10}"
			}
			add(fmt.Sprint("out", j), "send", i, j, "{type: integer, minimum: 1, maximum: 99}")
			add(fmt.Sprint("in", j), "receive", (i+j+1)%documents, j, wanted)
		}
		text := fmt.Sprintf("asyncapi: 3.0.0\ninfo: {title: Service %d, version: '1'}\nservers: {s: {host: localhost, protocol: nats}}\nchannels:\n%soperations:\n%s",
			i, &channels, &operations)
		path := filepath.Join(dir, fmt.Sprint(i, ".yaml"))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
		files = append(files, system.File{Document: path})
	}
	for b.Loop() {
		var diags diag.List
		s := system.Load(files, &diags)
		if s == nil {
			b.Fatal(diags.Err())
		}
		if report := check.Check(s); report.Links != documents*sent || len(report.Findings) != documents/2 {
			b.Fatal(report.Text())
		}
	}
}
