package spec_test

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Each schema needs something of the loader: a keyword folded into draft-07, or a reference resolved a certain way.
func TestSchemasMeanWhatTheySay(t *testing.T) {
	for _, c := range []struct{ schema, accepts, refuses string }{
		{`{prefixItems: [{type: string}], items: false}`, `["a"]`, `[1] ["a",1]`},
		{`{items: [{type: string}], additionalItems: {type: integer}}`, `["a",1]`, `["a","b"]`},
		{`{items: {type: string}, additionalItems: false}`, `["a","b"]`, `[1]`},
		{`{contains: {const: 1}, minContains: 2, maxContains: 2}`, `[1,1,2]`, `[1] [1,1,1]`},
		{`{minimum: 1, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false}`, `2`, `1 3`},
		{`{dependentRequired: {a: [b]}, dependentSchemas: {a: {required: [c]}}}`, `{} {"a":1,"b":1,"c":1}`, `{"a":1,"b":1} {"a":1,"c":1}`},
		{`{enum: []}`, ``, `1 null`},
		{`{maxLength: 1e30, minLength: 1.0}`, `"a"`, `""`},
		{`{properties: {a: {}}, unevaluatedProperties: false}`, `{"a":1}`, `{"b":1}`},
		{`{allOf: [{properties: {a: {}}}, {patternProperties: {^x: {}}}], oneOf: [{required: [a]}], unevaluatedProperties: {type: string}}`,
			`{"a":1,"x1":1,"b":"s"}`, `{"a":1,"b":1}`},
		{`{allOf: [{additionalProperties: true}], unevaluatedProperties: false}`, `{"a":1}`, ``},
		{`{properties: {a: {$ref: '#/$defs/s', nullable: true}, b: {$ref: '#/$defs/s'}}, $defs: {s: {type: string}}}`, `{"a":null}`, `{"b":null} {"a":1}`},
		{`{properties: {$ref: {type: string}, $id: {type: string}}}`, `{"$ref":"a"}`, `{"$ref":1}`},
		{`{properties: {$ref: '#/x-set', b: {type: string}}, x-set: {a: {type: string}}}`, `{"a":"","b":""}`, `{"a":1} {"b":1}`},
		{`{const: {$ref: nowhere}}`, `{"$ref":"nowhere"}`, `1`},
		{`{items: [{$ref: '#/definitions/a~1b%25~0'}, {$ref: '#/items/0'}, {$ref: '#/definitions/50%'}], definitions: {a/b%~: {const: 1}, 50%: {const: 2}}}`,
			`[1,1,2]`, `[2] [1,2] [1,1,1]`},
		{`{items: {$ref: '#one'}, definitions: {a: {$id: '#one', const: 1}}}`, `[1]`, `[2]`},
		{`{x-drafts: [{$id: 'urn:a', const: 2}], items: {$ref: 'urn:a'}, definitions: {a: {$id: 'urn:a', const: 1}}}`, `[1]`, `[2]`},
		{`{$id: 'http://example.test/a/root', items: {$ref: b}, definitions: {b: {$id: b, items: {$ref: '#/definitions/c'}, definitions: {c: {const: 1}}}, c: {const: 2}}}`,
			`[[1]]`, `[[2]]`},
		{`{items: {$id: item, items: {$ref: '#/definitions/c'}}, definitions: {c: {const: 2}}}`, `[[2]]`, `[[1]]`},
		{`{items: {$ref: '#/x-pair'}, x-pair: {schemaFormat: 'application/vnd.oai.openapi;version=3.1.0', schema: {const: 1}}}`, `[1]`, `[2]`},
		{`{required: [id], oneOf: [{$ref: '#/$defs/cat'}], $defs: {cat: {allOf: [{$ref: '#'}, {required: [purr]}]}}}`, `{"id":1,"purr":1}`, `{"id":1} {"purr":1}`},
	} {
		var diags diag.List
		s := spec.LoadSchema("s.yaml", []byte(c.schema), spec.Options{}, &diags)
		validator, err := oracle.Compile(s)
		if err != nil || len(diags.All()) > 0 {
			t.Errorf("%s: %v %v", c.schema, err, diags.All())
			continue
		}
		for values, want := range map[string]bool{c.accepts: true, c.refuses: false} {
			for value := range strings.FieldsSeq(values) {
				equal(t, c.schema+" on "+value, validator.Validate([]byte(value)) == nil, want)
			}
		}
	}
}

func TestSchemaNamesAndIdentity(t *testing.T) {
	document := v3 + `
components:
  messages:
    m: {payload: {$ref: 'shared/order.schema.json'}}
  schemas:
    Cash: {$ref: 'shared/types.yaml#/money'}
    Pet:
      discriminator: {propertyName: kind, mapping: {c: Cash, s: 'shared/types.yaml#/sku'}}
`
	others := []string{
		"shared/order.schema.json", `{"$id": "https://example.test/order", "definitions": {"Line": {}}, "properties": {
			"self": {"$ref": "#"}, "line": {"$ref": "#/definitions/Line"}, "inline": {},
			"total": {"$ref": "types.yaml#/money"}, "sku": {"$ref": "../shared/./types.yaml#/sku"}, "pet": {"$ref": "../api.yaml#/components/schemas/Pet"}}}`,
		"shared/types.yaml", "money: {type: number}\nsku: {type: string}\nprivate: {description: not for the bundle, $ref: gone.yaml}",
	}
	doc := load(t, document, others...)
	order := doc.Messages[0].Payload
	var got []string
	for _, p := range order.Properties {
		got = append(got, p.Schema.Name)
	}
	equal(t, "names", got, []string{"order", "Line", "", "Cash", "sku", "Pet"})
	mapping := doc.Schemas[1].Discriminator.Mapping
	equal(t, "one pointer a definition", []bool{
		order.Property("self").Schema == order, order.Property("total").Schema == doc.Schemas[0], order.Property("pet").Schema == doc.Schemas[1],
		mapping[0].Schema == doc.Schemas[0], mapping[1].Schema == order.Property("sku").Schema,
	}, []bool{true, true, true, true, true})
	if bundle := checkBundle(t, "api.yaml", folder(document, others...), doc); strings.Contains(string(bundle), "not for the bundle") {
		t.Error("the bundle holds a part of another file that the document does not use")
	}
}

func TestGoKeys(t *testing.T) {
	s := load(t, v3+`
components:
  schemas:
    A:
      x-go-name: Thing
      properties:
        a: {x-go-name: First, x-go-tags: {db: a}, x-go-type: decimal.Decimal, x-go-type-import: example.com/decimal}
        b: {$ref: '#/components/schemas/A', description: Own., x-go-name: Second, x-go-tags: 'db:"b c" xml:"b"'}
        c: {x-go-type: time.Duration}
`).Schemas[0]
	a, b, c := s.Properties[0], s.Properties[1], s.Properties[2]
	equal(t, "names", []string{s.GoName, a.GoName, a.Schema.GoName, b.GoName, b.Description}, []string{"Thing", "First", "", "Second", "Own."})
	equal(t, "tags", []map[string]string{a.GoTags, b.GoTags}, []map[string]string{{"db": "a"}, {"db": "b c", "xml": "b"}})
	equal(t, "types", []string{a.Schema.GoType.Import, a.Schema.GoType.Name, c.Schema.GoType.Import}, []string{"example.com/decimal", "Decimal", "time"})
}

func TestHeirsBesideAParentInAnotherFile(t *testing.T) {
	document := payload("{$ref: 'pets.yaml#/definitions/Pet'}")
	others := []string{"pets.yaml", `definitions: {Pet: {discriminator: kind}, Cat: {allOf: [{$ref: '#/definitions/Pet'}]}}`}
	doc := load(t, document, others...)
	var tags []string
	for _, v := range doc.Messages[0].Payload.Variants() {
		tags = append(tags, v.Tags...)
	}
	equal(t, "tags", tags, []string{"Pet", "Cat"})
	checkBundle(t, "api.yaml", folder(document, others...), doc)
}
