package foreign_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

type files = map[string]string

const (
	head        = "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\n"
	avroFormat  = "schemaFormat: 'application/vnd.apache.avro;version=1.9.0'"
	protoFormat = "schemaFormat: 'application/vnd.google.protobuf;version=3'"
)

// describe reads a document and its bundle, which must agree, and returns it with its diagnostics.
func describe(t *testing.T, document string, others files) (*wire.Document, string) {
	t.Helper()
	folder := fstest.MapFS{"api/api.yaml": {Data: []byte(document)}}
	for name, text := range others {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var diags, bundled diag.List
	d := wire.Describe(spec.Load("api/api.yaml", spec.Options{FS: folder}, &diags), &diags)
	d.Check(&diags)
	bundle := spec.Bundle("api/api.yaml", spec.Options{FS: folder}, new(diag.List))
	if bundle == nil {
		t.Fatal(diags.Err())
	}
	wire.Describe(spec.LoadBytes("bundle.json", bundle, spec.Options{}, &bundled), &bundled).Check(&bundled)
	var printed strings.Builder
	diags.Print(&printed)
	if len(bundled.All()) != len(diags.All()) {
		t.Errorf("the bundle gives %v, and the document\n%s", bundled.All(), &printed)
	}
	return d, printed.String()
}

func oneMessage(payload string) string {
	return head + "channels: {c: {address: c, messages: {m: {payload: {" + payload + "}}}}}\n"
}

func TestNamedAvroTypesAreFoundElsewhere(t *testing.T) {
	const trace = `{"type":"record","namespace":"org","name":"Trace","fields":[{"name":"id","type":"string"}]}`
	const booked = `{"type":"record","namespace":"org","name":"Booked","fields":[{"name":"trace","type":"Trace"}]}`
	others := files{
		"api/trace.avsc": trace, "api/booked.avsc": booked, "api/types.avsc": "[" + trace + "]",
		"api/bare.avsc": `{"type":"record","name":"Trace","fields":[{"name":"id","type":"string"}]}`,
		"api/list.avsc": "[" + trace + "," + booked + "]", "api/reversed.avsc": "[" + booked + "," + trace + "]",
	}
	for _, c := range []struct{ ref, component string }{
		{"booked.avsc", "{" + avroFormat + ", schema: {$ref: trace.avsc}}"},
		{"booked.avsc", "{$ref: trace.avsc}"},
		{"booked.avsc", "{$ref: types.avsc}"},
		{"booked.avsc", "{$ref: bare.avsc}"},
		{"booked.avsc", trace},
		{"list.avsc#/1", "{}"},
		{"reversed.avsc#/0", "{}"},
		{"reversed.avsc", "{}"},
	} {
		document := oneMessage(avroFormat+", schema: {$ref: '"+c.ref+"'}") + "components: {schemas: {Trace: " + c.component + "}}"
		d, printed := describe(t, document, others)
		if p := d.Messages[0].Foreign; printed != "" || p == nil || !p.Has([]string{"trace", "id"}) {
			t.Errorf("%s with %s:\n%s", c.ref, c.component, printed)
		}
	}
}

func TestProtobufImportsAreFoundUnderFurtherRoots(t *testing.T) {
	const booked = `syntax = "proto3"; import "common/money.proto"; import "google/rpc/status.proto"; message Booked { Money fare = 1; google.rpc.Status why = 2; }`
	others := files{
		"api/proto/booked.proto":             booked,
		"api/third_party/common/money.proto": `syntax = "proto3"; import "iso/currency.proto"; message Money { Currency currency = 1; }`,
		"vendor/iso/currency.proto":          `syntax = "proto3"; message Currency { string code = 1; }`,
	}
	for _, schema := range []string{"{$ref: proto/booked.proto}", "'" + booked + "'"} {
		document := oneMessage(protoFormat + ", schema: " + schema)
		if _, printed := describe(t, document, others); !strings.Contains(printed, "protoRoots") {
			t.Errorf("without the roots:\n%s", printed)
		}
		d, printed := describe(t, document+"x-evgen: {protoRoots: [third_party, ../vendor/]}", others)
		if p := d.Messages[0].Foreign; printed != "" || p == nil || !p.Has([]string{"fare", "currency", "code"}) || !p.Has([]string{"why", "code"}) {
			t.Errorf("with the roots:\n%s", printed)
		}
	}
}

func TestARegistryListedAsAServer(t *testing.T) {
	for server, want := range map[string]string{
		"schema-registry: {url: 'https://registry.example.com', protocol: kafka}":                               "https://registry.example.com",
		"sr: {url: 'http://localhost:8081', protocol: kafka}":                                                   "http://localhost:8081",
		"schemaRegistry: {url: 'sr.example.com', protocol: https}":                                              "https://sr.example.com",
		"sr: {url: 'https://{h}', protocol: kafka, description: Schema Registry, variables: {h: {default: x}}}": "https://x",
		"second: {url: 'http://localhost:9093', protocol: kafka}":                                               "",
		"third: {url: 'localhost:9093', protocol: kafka, description: Uses a schema registry}":                  "",
	} {
		d, printed := describe(t, "asyncapi: 2.4.0\ninfo: {title: T, version: '1'}\n"+
			"servers: {cluster: {url: 'localhost:9092', protocol: kafka}, "+server+"}\n"+
			"channels: {c: {subscribe: {message: {"+avroFormat+", payload: {type: record, name: A, fields: []}}}}}", nil)
		found := want != ""
		got := provider.BindingOf[kafkabinding.Server](d.Servers[0].Spec.Bindings).SchemaRegistryURL
		if got != want || found != (len(d.Servers) == 1) || found != (d.Messages[0].Foreign.Framing != nil) || found != strings.Contains(printed, "is a schema registry") {
			t.Errorf("%s: the registry is %q, with %d servers\n%s", server, got, len(d.Servers), printed)
		}
	}
}

func TestWarningsOfTwoMessagesOnOneTopic(t *testing.T) {
	avro := func(name, field string) string {
		return fmt.Sprintf("payload: {%s, schema: {type: record, name: %s, fields: [{name: %s, type: int}]}}", avroFormat, name, field)
	}
	proto := func(ref string) string { return "payload: {" + protoFormat + ", schema: {$ref: '" + ref + "'}}" }
	others := files{"api/ab.proto": `syntax = "proto3"; message A {} message B {}`, "api/c.proto": `syntax = "proto3"; message C {}`}
	const (
		alike    = "cannot be told apart"
		clash    = "TopicNameStrategy"
		json     = "contentType: application/json, "
		byTopic  = "bindings: {kafka: {schemaIdLocation: payload}}, "
		byRecord = "bindings: {kafka: {schemaLookupStrategy: TopicRecordNameStrategy}}, "
	)
	for _, c := range []struct{ both, first, second, want string }{
		{"", avro("A", "a"), avro("B", "b"), alike},
		{"", proto("ab.proto#A"), proto("ab.proto#B"), alike},
		{"", avro("A", "a"), proto("c.proto"), alike},
		{json, proto("ab.proto#A"), proto("ab.proto#B"), alike},
		{json, avro("A", "a"), avro("B", "a"), alike},
		{json, avro("A", "a"), avro("B", "b"), ""},
		{byRecord, avro("A", "a"), avro("A", "a"), alike},
		{byRecord, avro("A", "a"), avro("B", "b"), ""},
		{byTopic, avro("A", "a"), avro("B", "b"), clash},
		{byTopic, proto("ab.proto#A"), proto("c.proto"), clash},
		{byTopic, proto("ab.proto#A"), proto("ab.proto#B"), ""},
	} {
		_, printed := describe(t, head+"channels: {c: {address: c, messages: {m: {"+c.both+c.first+"}, n: {"+c.both+c.second+"}}}}", others)
		if !strings.Contains(printed, c.want) || strings.Count(printed, ": warning: ") != min(len(c.want), 1) {
			t.Errorf("%v:\n%s", c, printed)
		}
	}
}
