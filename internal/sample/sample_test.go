package sample_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func sourceOf(t *testing.T, schema string) *sample.Source {
	t.Helper()
	var diags diag.List
	s := spec.LoadSchema("schema.yaml", []byte(schema), spec.Options{}, &diags)
	if diags.HasErrors() {
		t.Fatal(diags.All())
	}
	return sample.OfSchema(s)
}

func TestValuesVaryAndRepeatForASeed(t *testing.T) {
	s := sourceOf(t, `{type: object, required: [sku], properties: {sku: {type: string, pattern: '^[A-Z]{3}-\d+$'}, count: {type: integer, minimum: 500, multipleOf: 7}}}`)
	distinct := map[string]bool{}
	for seed := range uint64(20) {
		value, found := s.Draw(seed)
		again, _ := s.Draw(seed)
		if !found || !bytes.Equal(value, again) {
			t.Fatalf("seed %d gave %s, and then %s", seed, value, again)
		}
		distinct[string(value)] = true
	}
	if len(distinct) < 15 {
		t.Errorf("only %d distinct values", len(distinct))
	}
}

func TestASchemaWithNoValueGivesNone(t *testing.T) {
	for _, schema := range []string{`{type: integer, minimum: 2, maximum: 1}`, `{type: object, required: [a], properties: {a: {$ref: '#'}}}`} {
		if value, found := sourceOf(t, schema).Example(); found {
			t.Errorf("%s gave %s", schema, value)
		}
	}
}

func TestEveryKindOfMessageHasValues(t *testing.T) {
	for _, name := range []string{"avro", "protobuf", "formats", "dispatch"} {
		var diags diag.List
		doc := spec.Load(filepath.Join("../../golden/cases", name, "asyncapi.yaml"), spec.Options{}, &diags)
		for _, m := range wire.Describe(doc, &diags).Messages {
			s := sample.OfMessage(m)
			if s == nil {
				continue
			}
			example, hasExample := s.Example()
			_, hasValue := s.Draw(1)
			if !hasExample || !hasValue {
				t.Errorf("%s: %s has no value", name, m.Info.Name)
			}
			t.Logf("%s", example)
		}
	}
}

func TestAnExampleOfAWideObjectIsShort(t *testing.T) {
	var properties strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&properties, "f%d: {type: boolean}, ", i)
	}
	for rules, want := range map[string]int{"required: [f999]": 51, "minProperties: 70": 120} {
		s := sourceOf(t, "{type: object, additionalProperties: false, "+rules+", properties: {"+properties.String()+"}}")
		example, _ := s.Example()
		if keys := bytes.Count(example, []byte(":")); keys != want {
			t.Errorf("%s: the example has %d keys, want %d", rules, keys, want)
		}
	}
}
