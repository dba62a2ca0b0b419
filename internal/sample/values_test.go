package sample_test

import (
	"regexp"
	"testing"
)

func TestHardSchemasHaveValuesForEverySeed(t *testing.T) {
	for _, schema := range []string{
		`{type: string, pattern: '^(?=.*[A-Z])(?=.*\d)(?=.*[!#%]).{8,12}$'}`,
		`{type: string, pattern: '^(?!0)(?<area>\d{3})-\d+$', minLength: 20, maxLength: 30}`,
		`{type: string, pattern: '^([a-c]{4})=\1$'}`,
		`{type: string, pattern: '^[\u0400-\u04FF]+\u0021$'}`,
		`{type: string, pattern: '^ab', minLength: 300}`,
		`{type: string, pattern: '^[\w-.]+\/[^\s]{2}$'}`,
		`{type: string, format: email, pattern: '^[a-z]+@acme\.test$'}`,
		`{type: string, format: email, maxLength: 12}`,
		`{type: string, format: uri, pattern: '^wss://'}`,
		`{type: string, format: uuid, pattern: '^[0-9a-f-]+$'}`,
		`{allOf: [{pattern: '^\d+$'}, {pattern: '7$'}], type: string}`,
		`{type: number, exclusiveMinimum: 0.001, exclusiveMaximum: 0.002}`,
		`{type: integer, minimum: -1000, maximum: -990, multipleOf: 7}`,
		`{type: integer, not: {maximum: 1000000}}`,
		`{type: array, items: {enum: [a, b, c, d, e, f]}, uniqueItems: true, minItems: 6}`,
		`{type: array, minItems: 40, items: {oneOf: [{type: integer, multipleOf: 2}, {type: integer, multipleOf: 3}]}}`,
		`{type: array, minItems: 40, items: {type: integer, examples: [wrong]}}`,
		`{type: array, minItems: 40, items: {type: string, enum: [a, 1, null]}}`,
		`{oneOf: [{type: object, properties: {a: {type: string}}}, {type: object, properties: {b: {type: string}}}]}`,
		`{type: object, minProperties: 3, additionalProperties: false, patternProperties: {'^x-[a-z]+$': {type: integer}}}`,
		`{type: object, required: [kind], properties: {kind: {enum: [a, b]}}, if: {properties: {kind: {const: a}}}, then: {required: [x]}, else: {not: {required: [x]}}}`,
		`{type: object, required: [next], properties: {next: {anyOf: [{$ref: '#'}, {type: 'null'}]}}}`,
		`{type: object, required: [left, right], properties: {left: {oneOf: [{$ref: '#'}, {type: integer}]}, right: {oneOf: [{$ref: '#'}, {$ref: '#/properties/left/oneOf/1'}]}}}`,
	} {
		s := sourceOf(t, schema)
		for seed := range uint64(10) {
			if _, found := s.Draw(seed); !found {
				t.Errorf("seed %d gives no value of %s", seed, schema)
				break
			}
		}
	}
}

func TestValuesSuitTheirNames(t *testing.T) {
	for _, c := range []struct{ name, schema, want string }{
		{"customerEmail", `{type: string}`, `"[a-z.]+@example\.com"`},
		{"order_id", `{type: string}`, `"order-\d+"`},
		{"currency", `{type: string, pattern: '^[A-Z]{3}$'}`, `"(EUR|USD|GBP|CHF|JPY|SEK)"`},
		{"currency", `{type: string, pattern: '^\d{3}$'}`, `"\d{3}"`},
		{"createdAt", `{type: string}`, `"202\d-\d\d-\d\dT.*Z"`},
		{"createdAt", `{type: integer}`, `1\d{12}`},
		{"createdAt", `{type: integer, format: int32}`, `\d+`},
		{"quantity", `{type: integer, minimum: 0, maximum: 1000}`, `[1-5]`},
		{"quantity", `{type: integer, minimum: 500, maximum: 600}`, `[56]\d\d`},
		{"unitPrice", `{type: number}`, `\d{1,4}(\.\d\d?)?`},
		{"paid", `{type: string}`, `"[a-z]+"`},
	} {
		s := sourceOf(t, `{type: object, required: [`+c.name+`], properties: {`+c.name+`: `+c.schema+`}}`)
		want := regexp.MustCompile(`^\{"` + c.name + `":` + c.want + `\}$`)
		for seed := range uint64(10) {
			if value, _ := s.Draw(seed); !want.Match(value) {
				t.Errorf("%s gave %s", c.schema, value)
			}
		}
	}
}
