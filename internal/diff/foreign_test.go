package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/diff"
)

func TestProtobufByItsOwnRules(t *testing.T) {
	const (
		doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
channels: {c: {messages: {m: {contentType: %s, payload: {schemaFormat: application/vnd.google.protobuf, schema: '%s'}}}}}`
		file = `syntax = "proto3"; package shop; enum E { E_U = 0; E_A = 1; reserved 7; }
  message M { int32 n = 1; string s = 2; E e = 3; map<string, Line> lines = 4; oneof o { bool b = 5; } reserved 10 to 12;
  message Line { bytes raw = 1; } }`
	)
	for _, c := range []struct{ from, to, binary, json, says string }{
		{"E_A = 1;", "E_A = 1; E_B = 2;", "compatible", "unknown", "shop.E: the value E_B was added"},
		{"E_A = 1;", "", "breaking", "breaking", "its number 1 is not reserved"},
		{"E_A = 1;", "reserved 1;", "compatible", "breaking", "E_A was removed and reserved"},
		{"E_A", "E_B", "compatible", "breaking", "E_A was renamed to E_B"},
		{"reserved 7;", "E_B = 7;", "breaking", "breaking", "7 is no longer reserved"},
		{"int32 n = 1;", "", "breaking", "breaking", "shop.M.n: the field was removed, and its number 1 is not reserved"},
		{"int32 n = 1;", "reserved 1;", "compatible", "breaking", "shop.M.n: the field was removed and reserved"},
		{"int32 n", "int32 count", "compatible", "breaking", "name changed from n to count"},
		{"int32 n", "int64 n", "compatible", "breaking", "from int32 to int64"},
		{"int32 n", "uint32 n", "compatible", "compatible", "from int32 to uint32"},
		{"int32 n", "sint32 n", "breaking", "breaking", "from int32 to sint32"},
		{"int32 n", "optional int32 n", "compatible", "compatible", "from implicit to optional"},
		{"int32 n", "repeated int32 n", "breaking", "breaking", "from implicit to repeated"},
		{"n = 1", `n = 1 [json_name = "N"]`, "", "breaking", ""},
		{"n = 1", "n = 1 [(buf.validate.field).int32.gt = 0]", "unknown", "unknown", "validation rules"},
		{"string s", "bytes s", "compatible", "breaking", "from string to bytes"},
		{"bytes raw", "string raw", "breaking", "breaking", "shop.M.Line.raw: the type changed"},
		{"map<string,", "map<int32,", "breaking", "breaking", "from string to int32"},
		{"map<string, Line> lines = 4;", "message Pair { string key = 1; Line value = 2; } repeated Pair lines = 4;", "breaking", "breaking", "from map to message"},
		{"E e = 3;", "enum E { E_U = 0; E_B = 1; reserved 7; } E e = 3;", "breaking", "breaking", "from enum shop.E to enum shop.M.E"},
		{"oneof o { bool b = 5; }", "bool b = 5;", "breaking", "breaking", "oneof changed from o to none"},
		{"bool b = 5;", "bool b = 5; bool c = 6;", "compatible", "unknown", "shop.M.c: the field was added"},
		{"10 to 12", "10, 11 to 20", "", "", ""},
		{"10 to 12", "10, 12", "breaking", "breaking", "11 is no longer reserved"},
		{"package shop", "package store", "breaking", "breaking", "from shop.M to store.M"},
	} {
		for contentType, want := range map[string]string{"application/x-protobuf": c.binary, "application/json": c.json} {
			before := fmt.Sprintf(doc, contentType, file)
			report := diff.Compare(load(t, before), load(t, strings.Replace(before, c.from, c.to, 1)))
			worst, _, _ := strings.Cut(brief(report), " ")
			if worst != want || contentType != "application/json" && !strings.Contains(report.Text(), c.says) {
				t.Errorf("%q to %q as %s: want %s, got\n%s", c.from, c.to, contentType, want, report.Text())
			}
		}
	}
}

func TestAvroTypesThatAreDefinedElsewhere(t *testing.T) {
	const doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
channels:
  c:
    messages:
      order: {payload: {type: record, name: Order, fields: [{name: to, type: Address}]}}
components:
  messages:
    address: {payload: {type: record, name: Address, fields: [{name: zip, type: int}]}}
`
	if got := brief(diff.Compare(load(t, doc), load(t, strings.Replace(doc, "type: int", "type: string", 1)))); !strings.HasPrefix(got, "breaking payload") {
		t.Errorf("a change within Address: got %q", got)
	}
	incomplete, _, _ := strings.Cut(doc, "components")
	report := diff.Compare(load(t, incomplete), load(t, incomplete))
	if report.Breaking() > 0 || !strings.HasSuffix(report.Text(), "0 breaking, 0 compatible, 1 not compared.\n") {
		t.Errorf("with no definition of Address: got\n%s", report.Text())
	}
}
