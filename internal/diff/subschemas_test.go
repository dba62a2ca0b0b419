package diff_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/diff"
)

// Each place has a schema at @. A change within it must break if it describes data, and be listed if it is only a test.
func TestEditsInEverySubschema(t *testing.T) {
	const (
		later  = "$schema: 'https://json-schema.org/draft/2020-12/schema', "
		object = "{properties: {a: {default: 1}, b: {}}}"
	)
	data := []string{
		"properties: {p: @}",
		"properties: {p: {$ref: '#/channels/c/messages/m/payload/definitions/d'}}, definitions: {d: @}",
		"patternProperties: {'^p': @}",
		"additionalProperties: @",
		"items: @",
		"items: [{}, @]",
		"items: [{}], additionalItems: @",
		"prefixItems: [@]",
		"contains: @",
		"dependencies: {k: @}",
		"dependentSchemas: {k: @}",
		"allOf: [{}, @]",
		"anyOf: [{type: string}, @]",
		"oneOf: [{type: 'null'}, @]",
		"if: {required: [k]}, then: @",
		"if: {required: [k]}, else: @",
		later + "unevaluatedProperties: @",
		later + "unevaluatedItems: @",
		later + "anyOf: [{properties: {x: {}}}, {required: [y]}], unevaluatedProperties: @",
		"allOf: [{items: {minProperties: 0}}, {items: @}]",
		"allOf: [{items: [{}]}, {items: [@]}]",
		"allOf: [{additionalProperties: {}}, {additionalProperties: @}]",
		"allOf: [{if: {required: [j]}, then: {}}, {if: {required: [k]}, then: @}]",
		"allOf: [{dependencies: {k: [j]}}, {dependencies: {k: @}}]",
		"dependencies: {k: {if: {required: [j]}, then: {properties: {p: {contains: @}}}}}",
	}
	tests := []string{"not: @", "if: @, then: {required: [k]}", "propertyNames: @"}
	for want, places := range map[string][]string{"breaking": data, "compatible": tests} {
		for _, place := range places {
			message := "{payload: {" + strings.Replace(place, "@", object, 1) + "}}"
			for field, edit := range map[string][]string{"/a": {"default: 1", "default: 2"}, "/b": {", b: {}", ""}} {
				got := changed(t, "send", message, edit...)
				if !reports(got, want, field) {
					t.Errorf("%s, changed at %s: got %q, want %s", place, field, got, want)
				}
			}
		}
	}
}

func reports(brief, impact, pointerEnd string) bool {
	for change := range strings.SplitSeq(brief, "; ") {
		if strings.HasPrefix(change, impact) && strings.HasSuffix(change, pointerEnd) {
			return true
		}
	}
	return false
}

func TestAFieldIsLostWithItsWholeSubschema(t *testing.T) {
	for _, keyword := range []string{
		"patternProperties: {'^p': @}", "items: [@]", "contains: @", "dependencies: {k: @}",
		"if: {required: [k]}, then: @", "anyOf: [@, {}]",
		"dependencies: {k: {properties: {p: @}}}",
	} {
		keyword = strings.Replace(keyword, "@", "{properties: {b: {}}}", 1)
		got := changed(t, "send", "{payload: {properties: {p: {}}, "+keyword+"}}", keyword, "")
		if !reports(got, "breaking", "/b") {
			t.Errorf("without %s: got %q", keyword, got)
		}
	}
}

func TestDefaultsWhereverTheyAreWritten(t *testing.T) {
	const ref = "$ref: '#/channels/c/messages/m/payload/definitions/d'"
	for _, c := range []struct{ name, schema, want string }{
		{"beside a $ref", "properties: {a: {" + ref + ", default: 1}}, definitions: {d: {type: integer}}", "breaking payload /a"},
		{"beside a $ref to another", "properties: {a: {" + ref + ", default: 1}}, definitions: {d: {default: 5}}", "breaking payload /a"},
		{"overridden", "properties: {a: {" + ref + ", default: 5}}, definitions: {d: {default: 1}}", ""},
		{"in a child", "allOf: [{properties: {a: {default: 5}}}, {properties: {a: {default: 1}}}]", "breaking payload /a"},
		{"required first", "required: [a], properties: {a: {" + ref + "}, b: {" + ref + "}}, definitions: {d: {default: 1}}", "breaking payload /b; compatible payload /a"},
	} {
		if got := changed(t, "receive", "{payload: {"+c.schema+"}}", "default: 1", "default: 2"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFieldThatOnlyMovesIsNotLost(t *testing.T) {
	const moved = "properties: {a: {properties: {b: {}}}}"
	for _, to := range []string{"dependencies: {k: {" + moved + "}}", "if: {required: [k]}, then: {" + moved + "}"} {
		for _, edit := range [][]string{{moved, to}, {to, moved}} {
			if got := changed(t, "send", "{payload: {"+edit[0]+"}}", edit...); strings.Contains(got, "breaking") {
				t.Errorf("from %s to %s: got %q", edit[0], edit[1], got)
			}
		}
	}
}

func TestEditsThatValidationDoesNotShow(t *testing.T) {
	const (
		definitions = "#/channels/c/messages/m/payload/definitions/"
		avro        = "{schemaFormat: application/vnd.apache.avro, schema: {type: record, name: R, fields: [{name: a, type: int, default: 1}]}}"
		child       = "{payload: {properties: {p: {$ref: '" + definitions + "Cat'}}, definitions: {Pet: {discriminator: k}, Cat: {allOf: [{$ref: '" + definitions + "Pet'}]}}}}"
	)
	for _, c := range []struct{ message, from, to, want string }{
		{child, "Cat", "Kitty", "breaking payload /p"},
		{"{payload: {contentSchema: {required: [a]}}}", "[a]", "[b]", "unknown payload"},
		{"{payload: {contentSchema: {description: Old.}}}", "Old", "New", ""},
		{"{payload: {unevaluatedItems: {type: string}}}", "string", "integer", "unknown payload"},
		{"{payload: {properties: {p: " + avro + "}}}", "int", "long", "unknown payload /p"},
		{"{contentType: application/json, payload: " + avro + "}", "default: 1", "default: 2", "breaking payload"},
	} {
		if got := changed(t, "receive", c.message, c.from, c.to); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.message, c.to, got, c.want)
		}
	}
}

func TestASharedSchemaIsComparedOnce(t *testing.T) {
	allocated := func(n int) float64 {
		var channels, fields strings.Builder
		for i := range n {
			fmt.Fprintf(&channels, "  c%d: {address: c%[1]d, messages: {m%[1]d: {payload: {type: object, properties: {shared: {$ref: '#/components/schemas/S'}}}}}}\n", i)
			fmt.Fprintf(&fields, "f%d: {type: string}, ", i)
		}
		text := "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\nchannels:\n" + channels.String() +
			"components: {schemas: {S: {type: object, properties: {" + fields.String() + "last: {type: string, maxLength: 8}}}}}\n"
		before := load(t, text)
		after := load(t, strings.Replace(text, "maxLength: 8", "maxLength: 9", 1))
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		report := diff.Compare(before, after)
		runtime.ReadMemStats(&end)
		if len(report) != n {
			t.Fatalf("got %d changes, want one for each of %d messages", len(report), n)
		}
		return float64(end.TotalAlloc - start.TotalAlloc)
	}
	if growth := allocated(400) / allocated(100); growth > 5 {
		t.Errorf("four times the document takes %.1f times the work", growth)
	}
}
