package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/lint"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// check lints a channel that has a parameter and one message. It returns the problems with their fixes.
func check(t *testing.T, parameter, message string) string {
	t.Helper()
	var diags diag.List
	doc := spec.LoadBytes("api.yaml", fmt.Appendf(nil, `{asyncapi: 3.0.0, info: {title: T, version: '1'},
channels: {c: {address: 'c.{p}', parameters: {p: {%s}}, messages: {m: {%s}}}}}`, parameter, message), spec.Options{}, &diags)
	if all := diags.All(); len(all) > 0 {
		t.Fatalf("%s: the loader reports %v", message, all)
	}
	lint.Check(doc, &diags)
	var found []string
	for _, d := range diags.All() {
		found = append(found, fmt.Sprintf("%s: %s; %s", d.Severity, d.Message, d.Fix))
	}
	return strings.Join(found, "\n")
}

// want expects one problem that holds text, or none if text is empty.
func want(t *testing.T, input, got, text string) {
	t.Helper()
	if !strings.Contains(got, text) || strings.Contains(got, "\n") || text == "" && got != "" {
		t.Errorf("%s\ngot  %q\nwant %q", input, got, text)
	}
}

const withID = "{required: [id], properties: {id: {type: string}}}"

func TestKeys(t *testing.T) {
	for _, c := range []struct{ payload, pointer, want string }{
		{withID, "/id", ""},
		{"{type: string}", "", ""},
		{"{required: [a/b], properties: {a/b: " + withID + "}}", "/a~1b/id", ""},
		{"{oneOf: [" + withID + ", {allOf: [" + withID + "]}]}", "/id", ""},
		{"{type: array, items: " + withID + "}", "/0/id", ""},
		{"{required: [id], additionalProperties: {type: integer}}", "/id", ""},
		{"{properties: {order: " + withID + "}}", "/order/id", "warning: the key of \"m\" is not a required field"},
		{"{anyOf: [" + withID + ", {}]}", "/id", "warning: the key of \"m\" is not a required field"},
		{withID, "/ID", `error: the key points at no field: the payload of "m" declares no "ID"; did you mean "id"?`},
		{withID, "/id/part", "error: the key points at no field"},
		{withID, "", "error: the key of \"m\" must point at a string"},
		{"{schemaFormat: application/vnd.apache.avro, schema: {type: record, name: R, fields: []}}", "/id", ""},
	} {
		message := fmt.Sprintf("payload: %s, x-evgen: {key: '$message.payload#%s'}", c.payload, c.pointer)
		want(t, message, check(t, "", message), c.want)
	}
}

func TestWhatLeavesAnEncryptedPayload(t *testing.T) {
	const parts = "headers: " + withID + ", payload: " + withID
	for _, c := range []struct{ parameter, extension, want string }{
		{"", "encrypt: true, key: '$message.payload#/id'", `warning: the key of "m" comes from an encrypted payload and travels in the clear`},
		{"location: '$message.payload#/id'", "encrypt: true", `warning: the parameter p of "m" comes from an encrypted payload`},
		{"location: '$message.header#/id'", "encrypt: true, key: '$message.header#/id'", ""},
		{"location: '$message.payload#/id'", "key: '$message.payload#/id'", ""},
	} {
		want(t, c.extension, check(t, c.parameter, parts+", x-evgen: {"+c.extension+"}"), c.want)
	}
}

func TestLocations(t *testing.T) {
	for _, c := range []struct{ message, location, want string }{
		{"payload: " + withID, "payload#/id", ""},
		{"payload: {type: object}", "payload#/id", ""},
		{"payload: " + withID, "payload#/trace", "warning: the correlation id points at no field"},
		{"headers: " + withID, "header#/trace", ""},
		{"headers: " + withID, "header#/Id", `did you mean "id"?`},
	} {
		message := c.message + ", correlationId: {location: '$message." + c.location + "'}"
		want(t, message, check(t, "", message), c.want)
	}
	want(t, "parameter", check(t, "location: '$message.payload#/gone'", "payload: "+withID), "warning: the parameter's location points at no field")
}

func TestSchemas(t *testing.T) {
	for schema, text := range map[string]string{
		`{pattern: '^(?=a)\p{L}(.)\1'}`:                     "",
		"{patternProperties: {'[a': {}}}":                   "error: the pattern is not an ECMA-262",
		"{format: ulid}":                                    "",
		"{format: currency}":                                "",
		"{items: {format: e-mail}}":                         `did you mean "email"?`,
		"{minimum: 1.0, maximum: 1}":                        "",
		"{minItems: 2, maxItems: 1}":                        "warning: minItems is above maxItems",
		"{required: [a]}":                                   "",
		"{required: [a], additionalProperties: false}":      "so no object fits",
		"{type: integer, enum: [1.0]}":                      "",
		"{type: string, nullable: true, enum: [a, null]}":   "",
		"{type: string, enum: [a, null]}":                   "add 'null' to the type",
		"{type: string, const: true}":                       "put quotes around it",
		"{discriminator: id, oneOf: [" + withID + "]}":      "",
		"{type: string, default: null}":                     "",
		"{format: date, examples: [2031-06-21, yesterday]}": "warning: the example does not fit",
	} {
		want(t, schema, check(t, "", "payload: "+schema), text)
	}
}

func TestExamples(t *testing.T) {
	const parts = "headers: " + withID + ", payload: " + withID
	for examples, text := range map[string]string{
		"{headers: {id: a}, payload: {id: b}}": "",
		"{name: nothing}":                      "",
		"{headers: {}}":                        "warning: the example's header set does not fit",
		strings.Repeat("{payload: {id: a}}, ", 12) + "{payload: {id: 1}}": "warning: the example's payload does not fit the schema at /id",
	} {
		want(t, examples, check(t, "", parts+", examples: ["+examples+"]"), text)
	}
}

func TestABrokenPatternHidesNoOtherProblem(t *testing.T) {
	got := check(t, "", "payload: {default: {}, properties: {a: {pattern: '('}, b: {type: string, default: 1}}}")
	if !strings.Contains(got, "the pattern is not") || !strings.Contains(got, "the default does not fit") {
		t.Error(got)
	}
}
