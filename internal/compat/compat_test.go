package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func load(t *testing.T, text string) *spec.Schema {
	t.Helper()
	var diags diag.List
	s := spec.LoadSchema("schema.yaml", []byte(text), spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func TestCheck(t *testing.T) {
	const (
		yes, no, unsure = compat.Yes, compat.No, compat.CannotTell
		cat             = `{type: object, required: [k], properties: {k: {const: cat}}}`
		dog             = `{type: object, required: [k], properties: {k: {const: dog}}}`
		tagged          = `{discriminator: k, oneOf: [{$ref: '#/definitions/A'}, {$ref: '#/definitions/B'}], definitions: {B: {type: object}, A: %s}}`
		tree            = `{type: object, properties: {n: {type: %s}, kids: {type: array, items: {$ref: '#'}}}}`
	)
	for _, c := range []struct {
		a, b          string
		aInB, andBack compat.Verdict
	}{
		{`{type: integer}`, `{type: number}`, yes, no},
		{`{type: integer, format: int32}`, `{type: integer}`, yes, no},
		{`{type: integer, exclusiveMinimum: 0}`, `{type: integer, minimum: 1}`, yes, yes},
		{`{type: number, exclusiveMaximum: 1}`, `{type: number, maximum: 1}`, yes, no},
		{`{multipleOf: 0.1}`, `{multipleOf: 0.01}`, yes, no},
		{`{type: integer, minimum: 1, maximum: 3}`, `{enum: [3, 2, 1.0]}`, yes, yes},
		{`{enum: [a, b]}`, `{type: string, pattern: '^[a-c]$'}`, yes, no},
		{`{type: string}`, `{type: string, nullable: true}`, yes, no},
		{`{type: [string, 'null']}`, `{oneOf: [{type: 'null'}, {type: string}]}`, yes, yes},
		{`{type: string, format: uuid}`, `{type: string, maxLength: 40, format: nobody-knows}`, yes, no},
		{`{pattern: '^(?=a)'}`, `{pattern: '^(?=.)'}`, unsure, unsure},
		{`{items: [{type: string}], additionalItems: false}`, `{items: {type: string}, maxItems: 2}`, yes, no},
		{`{uniqueItems: true, contains: {const: 1}}`, `{contains: {type: integer}}`, yes, no},
		{`{properties: {a: {}}}`, `{properties: {a: {}, b: {type: string}}}`, yes, yes},
		{`{properties: {a: {}}, additionalProperties: false}`, `{properties: {a: {}, b: {}}, additionalProperties: false}`, yes, no},
		{`{properties: {a: {}}, additionalProperties: false}`, `{properties: {a: {}}}`, yes, no},
		{`{additionalProperties: {type: string}}`, `{properties: {a: {type: integer}}}`, no, no},
		{`{required: [a]}`, `{properties: {a: {type: string}}}`, no, no},
		{`{required: [a, b]}`, `{allOf: [{required: [b]}, {required: [a]}]}`, yes, yes},
		{`{patternProperties: {'^x': {type: integer}}, additionalProperties: false}`, `{patternProperties: {'^x': {type: number}}, additionalProperties: false}`, yes, no},
		{`{dependencies: {a: [b, c]}}`, `{dependencies: {a: [b]}}`, yes, no},
		{`{oneOf: [` + cat + `]}`, `{oneOf: [` + dog + `,` + cat + `]}`, yes, no},
		{`{oneOf: [{required: [a]}, {required: [b]}]}`, `{oneOf: [{required: [b]}, {required: [a], properties: {c: {type: string}}}]}`, yes, yes},
		{`{type: string}`, `{oneOf: [{type: string}, {maxLength: 3}]}`, unsure, no},
		{fmt.Sprintf(tagged, `{type: object}`), fmt.Sprintf(tagged, `{type: object, properties: {x: {type: string}}}`), yes, yes},
		{`{not: {enum: [a, b]}}`, `{not: {const: a}}`, yes, unsure},
		{`{type: object, if: {required: [a]}, then: {required: [b, c]}}`, `{type: object, if: {required: [a]}, then: {required: [b]}}`, yes, no},
		{fmt.Sprintf(tree, "integer"), fmt.Sprintf(tree, "number"), yes, no},
		{`false`, `true`, yes, no},
		{`{oneOf: [{const: a}, {const: b}, {const: b}]}`, `{const: a}`, yes, yes},
		{`{oneOf: [{type: object, required: [k], properties: {k: {const: 1}}}]}`, `{oneOf: [{required: [k], properties: {k: {const: 1.0}}}, ` + dog + `]}`, yes, no},
		{cat, `{oneOf: [` + cat + `,` + dog + `, {required: [k], properties: {k: {enum: [cat, cow]}}}]}`, unsure, no},
		{`{type: object, properties: {k: {const: cat}}}`, `{oneOf: [{properties: {k: {const: cat}}}, {properties: {k: {const: dog}}}]}`, unsure, no},
	} {
		a, b := load(t, c.a), load(t, c.b)
		if got := compat.New().Check(a, b); got.Verdict != c.aInB {
			t.Errorf("%s within %s: %+v, want %v", c.a, c.b, got, c.aInB)
		}
		if got := compat.New().Check(b, a); got.Verdict != c.andBack {
			t.Errorf("%s within %s: %+v, want %v", c.b, c.a, got, c.andBack)
		}
	}
}

// A wide union once used up the steps, and was called too complex.
func TestWideSchemasGetAVerdict(t *testing.T) {
	for name, c := range map[string]struct{ whole, part string }{
		"tagged":    {`{oneOf: [%s]}`, `{type: object, required: [k], properties: {k: {const: v№}, n: {type: integer, maximum: LIMIT}}},`},
		"inherited": {`{oneOf: [%s]}`, `{allOf: [{type: object, required: [k]}, {properties: {k: {enum: [№]}, n: {maximum: LIMIT}}}]},`},
		"untyped":   {`{oneOf: [%s]}`, `{required: [k], properties: {k: {const: v№}, n: {maximum: LIMIT}}},`},
		"fields":    {`{properties: {%s}}`, `p№: {maximum: LIMIT},`},
	} {
		var parts strings.Builder
		for i := range 300 {
			parts.WriteString(strings.ReplaceAll(c.part, "№", fmt.Sprint(i)))
		}
		text := fmt.Sprintf(c.whole, &parts)
		narrow, wide := load(t, strings.ReplaceAll(text, "LIMIT", "5")), load(t, strings.ReplaceAll(text, "LIMIT", "6"))
		if in, back := compat.New().Check(narrow, wide).Verdict, compat.New().Check(wide, narrow).Verdict; in != compat.Yes || back != compat.No {
			t.Errorf("%s: %v, and back %v", name, in, back)
		}
	}
}

func TestReasonsNameTheirPlaces(t *testing.T) {
	writer := load(t, "properties:\n  lines:\n    items:\n      properties:\n        a/b: {enum: [x, y]}\n")
	reader := load(t, "required: [id]\nproperties: {lines: {items: {properties: {a/b: {enum: [x]}}}}}\n")
	var got []string
	for _, r := range compat.New().Check(writer, reader).Reasons {
		got = append(got, fmt.Sprintf("%s %d %d %s", r.Pointer, r.Writer.Line, r.Reader.Line, r.Explain("new", "old")))
	}
	want := `/id 1 1 new allows the field to be missing, but old requires it
/lines/*/a~1b 5 2 new allows "y", but old does not`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestEqualIgnoresProseAndOrder(t *testing.T) {
	a := load(t, `{title: A, properties: {x: {enum: [1, 2]}, y: {$ref: '#'}}, required: [x, y]}`)
	b := load(t, `{description: B, properties: {y: {$ref: '#'}, x: {enum: [2, 1]}}, required: [y, x]}`)
	c := load(t, `{properties: {y: {$ref: '#'}, x: {enum: [2]}}, required: [y, x]}`)
	if !compat.New().Equal(a, b) || compat.New().Equal(a, c) {
		t.Errorf("Equal gives %t and %t", compat.New().Equal(a, b), compat.New().Equal(a, c))
	}
}

// The steps are counted, so work that grows too fast shows as "cannot tell" and not as time.
func TestDeepAndUntaggedSchemasGetAVerdict(t *testing.T) {
	const (
		record = `{type: object, required: [f№], properties: {f№: {}, n: {type: integer, maximum: LIMIT}}}`
		above  = `{allOf: [{$ref: '#/definitions/d<'}, ` + record + `]}`
	)
	for name, c := range map[string]struct {
		n           int
		whole, part string
	}{
		"shared":   {40, `{allOf: [{$ref: '#/definitions/d40'}], definitions: {d0: {}, %s}}`, `d№: {allOf: [` + above + `, ` + above + `]},`},
		"chain":    {200, `{allOf: [{$ref: '#/definitions/d200'}], definitions: {d0: {}, %s}}`, `d№: ` + above + `,`},
		"untagged": {400, `{oneOf: [%s]}`, record + `,`},
	} {
		var parts strings.Builder
		for i := range c.n {
			parts.WriteString(strings.NewReplacer("№", fmt.Sprint(i+1), "<", fmt.Sprint(i)).Replace(c.part))
		}
		text := fmt.Sprintf(c.whole, &parts)
		narrow, wide := load(t, strings.ReplaceAll(text, "LIMIT", "5")), load(t, strings.ReplaceAll(text, "LIMIT", "6"))
		if in, back := compat.New().Check(narrow, wide).Verdict, compat.New().Check(wide, narrow).Verdict; in != compat.Yes || back != compat.No {
			t.Errorf("%s: %v, and back %v", name, in, back)
		}
	}
}

// A comparer keeps answers. Those about a cycle rest on an assumption, which must not outlive its check.
func TestEarlierQuestionsDoNotChangeAnAnswer(t *testing.T) {
	const cycle = `{properties: {a: {$ref: '#/definitions/A'}}, definitions: {
		A: {type: object, properties: {b: {$ref: '#/definitions/B'}, n: {type: %s}}},
		B: {type: object, properties: {a: {$ref: '#/definitions/A'}}}}}`
	writer := load(t, fmt.Sprintf(cycle, "string")).Property("a").Schema
	reader := load(t, fmt.Sprintf(cycle, "boolean")).Property("a").Schema
	c := compat.New()
	if c.Equal(writer, reader) || c.Check(writer, reader).Verdict != compat.No {
		t.Fatal("the change in A was missed")
	}
	writer = writer.Property("b").Schema
	reader = reader.Property("b").Schema
	if c.Equal(writer, reader) {
		t.Error("B is equal, though it holds A")
	}
	if reasons := c.Check(writer, reader).Reasons; len(reasons) != 1 || reasons[0].Pointer != "/a/n" {
		t.Errorf("got %v, want one reason at /a/n", reasons)
	}
}
