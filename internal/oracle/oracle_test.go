package oracle_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func compile(t *testing.T, schema string) *oracle.Validator {
	t.Helper()
	var diags diag.List
	s := spec.LoadSchema("schema.yaml", []byte(schema), spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		t.Fatal(err)
	}
	v, err := oracle.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestRules(t *testing.T) {
	const pets = `{discriminator: k, oneOf: [{$ref: '#/definitions/Cat'}, {$ref: '#/definitions/Dog'}],
  definitions: {Cat: {properties: {lives: {type: integer}}}, Dog: {properties: {bark: {type: string}}}}}`
	for _, c := range []struct{ schema, good, bad, want string }{
		{`{type: string, enum: [a], nullable: true}`, `null`, `"SECRET"`, " enum"},
		{`{type: integer}`, `-9223372036854775808.0`, `9223372036854775808`, " format"},
		{`{type: integer, format: uint64}`, `18446744073709551615`, `-1`, " format"},
		{`{items: {format: int8}}`, `[127, "a"]`, `[0, 128]`, "/1 format"},
		{`{type: number}`, `1e-999999999`, `1e999999999`, " format"},
		{`{minimum: 1}`, `1e999999999999999999999`, `1e-999999999`, " minimum"},
		{`{format: uuid}`, `1`, `"SECRET"`, " format"},
		{`{format: regex, maxLength: 1}`, `"("`, `"SECRET"`, " maxLength"},
		{`{pattern: '^(?!S)\s'}`, `"\u00a0"`, `"SECRET"`, " pattern"},
		{`{patternProperties: {'^(?!a)': {type: string}}, additionalProperties: false}`, `{"": ""}`, `{"a/~ %": 1}`, "/a~1~0 % additionalProperties"},
		{`{properties: {"": {items: {required: [a, b]}}}}`, `{}`, `{"": [{"a": "SECRET"}]}`, "//0/b required"},
		{`{propertyNames: {maxLength: 1}}`, `{"a": 1}`, `{"ab": 1}`, "/ab propertyNames"},
		{`{additionalProperties: {type: string}}`, `{}`, `{"d": 1, "b": 1, "a": 1, "c": 1}`, "/a type"},
		{`{dependencies: {a: [b]}}`, `{"b": 1}`, `{"a": 1}`, "/b dependencies"},
		{`{contains: {const: 1}}`, `[1.0]`, `["SECRET"]`, " contains"},
		{`{}`, `{"a": 1}`, `{"a": 1, "a": 1}`, "/a duplicateKey"},
		{`{}`, ` 1 `, `1 SECRET`, " syntax"},
		{pets, `{"k": "Cat"}`, `{"k": "SECRET"}`, " oneOf"},
		{pets, `{"k": "Dog", "lives": "9"}`, `{"k": "Cat", "lives": "9"}`, "/lives type"},
	} {
		v := compile(t, c.schema)
		if err := v.Validate([]byte(c.good)); err != nil {
			t.Errorf("%s refuses %s: %v", c.schema, c.good, err)
		}
		e, ok := errors.AsType[*event.ValidationError](v.Validate([]byte(c.bad)))
		if !ok || e.Pointer+" "+e.Rule != c.want || e.Message == "" || strings.Contains(e.Error(), "SECRET") {
			t.Errorf("%s on %s: got %v, want %q", c.schema, c.bad, e, c.want)
		}
	}
}

// Trying both branches at each level would take 2^200 steps.
func TestRecursiveUnion(t *testing.T) {
	v := compile(t, `oneOf: [{required: [a], properties: {c: {$ref: '#'}}}, {required: [b], properties: {c: {$ref: '#'}}}]`)
	for leaf, valid := range map[string]bool{`{"b":1}`: true, `{}`: false} {
		payload := strings.Repeat(`{"a":1,"c":`, 200) + leaf + strings.Repeat("}", 200)
		if err := v.Validate([]byte(payload)); (err == nil) != valid {
			t.Errorf("leaf %s: %v", leaf, err)
		}
	}
}

// outOfReach matches a schema that needs the network.
var outOfReach = regexp.MustCompile(`"\$ref": "https?://json-schema.org/`)

// A schema this large is built as values reach into it.
func TestLongChain(t *testing.T) {
	const length = 300
	var definitions strings.Builder
	for i := range length {
		fmt.Fprintf(&definitions, "S%d: {properties: {next: {$ref: '#/definitions/S%d'}}}, ", i, i+1)
	}
	v := compile(t, fmt.Sprintf("{allOf: [{$ref: '#/definitions/S0'}], definitions: {%s S%d: {maximum: 5}}}", &definitions, length))
	nested := func(value string) []byte {
		return []byte(strings.Repeat(`{"next":`, length) + value + strings.Repeat("}", length))
	}
	if err := v.Validate(nested("5")); err != nil {
		t.Error(err)
	}
	if err := v.Validate(nested("6")); err == nil || !strings.Contains(err.Error(), strings.Repeat("/next", length)) {
		t.Errorf("got %v", err)
	}
}

func TestOfficialSuite(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/suites/json-schema-*/*.json")
	if files == nil {
		t.Skip("the JSON Schema test suite is not beside the checkout")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Data  json.RawMessage
				Valid bool
			}
		}
		if err := json.Unmarshal(data, &groups); err != nil {
			t.Fatal(err)
		}
		for _, g := range groups {
			if outOfReach.Match(g.Schema) {
				continue
			}
			t.Run(g.Description, func(t *testing.T) {
				v := compile(t, string(g.Schema))
				for _, c := range g.Tests {
					if err := v.Validate(c.Data); (err == nil) != c.Valid {
						t.Errorf("%s: %v", c.Data, err)
					}
				}
			})
		}
	}
}

func TestWideObject(t *testing.T) {
	var properties strings.Builder
	for i := range 300 {
		fmt.Fprintf(&properties, "f%d: {maximum: %[1]d}, ", i)
	}
	v := compile(t, "{additionalProperties: false, properties: {"+properties.String()+"}}")
	for value, valid := range map[string]bool{`{"f0":0,"f299":299}`: true, `{"f299":300}`: false, `{"f300":0}`: false} {
		if err := v.Validate([]byte(value)); (err == nil) != valid {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
