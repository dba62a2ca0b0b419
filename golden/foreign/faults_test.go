package foreign_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestEachFaultOfASchemaIsReportedOnce(t *testing.T) {
	const record, proto = `{"type":"record","name":"A","fields":[`, `syntax = "proto3"; `
	for _, c := range []struct{ ref, schema, want string }{
		{"absent.avsc", ``, "error: cannot read"},
		{"a.avsc", record + `{"name":"f","type":{"$ref":"absent.avsc"}}]}`, "error: cannot read"},
		{"a.avsc", "/* é\n */ " + record + `,]}`, "a.avsc:2:43: error: invalid JSON"},
		{"a.avsc", record + `{"name":"f","type":["int","int"]}]}`, "error: invalid Avro schema"},
		{"a.avsc", record + `{"name":"f","type":"A"}]}`, "error: the Avro record A contains itself"},
		{"a.avsc", record + `{"name":"f","type":"int","default":"x"}]}`, "warning: this Avro schema's defaults are ignored"},
		{"a.avsc", record + `{"name":"f","type":"Other"}]}`, "warning: the Avro type Other is not defined"},
		{"absent.proto", ``, "error: cannot read"},
		{"a.proto", proto + "\nmessage A { int32 f = ; }", "a.proto:2:23: error: invalid Protobuf schema"},
		{"a.proto#Ordr", proto + `message Order {}`, "error: a.proto has no message Ordr"},
		{"a.proto", proto + `import "b.proto"; message A { B b = 1; }`, `warning: the payload stays bytes, as the import "b.proto" was not found`},
		{"a.proto", proto + `message A {} message B {}`, "warning: the Protobuf schema does not say which message"},
	} {
		dir, format := t.TempDir(), "application/vnd.google.protobuf;version=3"
		if strings.HasSuffix(c.ref, ".avsc") {
			format = "application/vnd.apache.avro;version=1.9.0"
		}
		for name, text := range map[string]string{"a.avsc": c.schema, "a.proto": c.schema, "api.yaml": "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\n" +
			"channels: {c: {address: c, messages: {m: {payload: {schemaFormat: '" + format + "', schema: {$ref: '" + c.ref + "'}}}}}}\n"} {
			check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		var diags diag.List
		var printed strings.Builder
		generator.Analyze(filepath.Join(dir, "api.yaml"), generator.Options{}, &diags)
		diags.Print(&printed)
		if got := printed.String(); !strings.Contains(got, c.want) || strings.Count(got, ": error: ")+strings.Count(got, ": warning: ") != 1 {
			t.Errorf("%s: want only %s, got\n%s", c.schema, c.want, got)
		}
	}
}
