package typegen_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const definitions = `
definitions:
  Base: {type: object, description: A base., required: [id], properties: {id: {type: string}, state: {type: string}}}
  States: {properties: {state: {enum: [up, down]}}}
  Cat: {type: object, required: [purrs], properties: {purrs: {type: boolean}}}
  Pet: {type: object, discriminator: kind, properties: {mood: {enum: [calm, wild]}}}
  Dog: {allOf: [{$ref: '#/definitions/Pet'}]}
  Pug: {allOf: [{$ref: '#/definitions/Dog'}]}
  Node: {type: object, properties: {next: {$ref: '#/definitions/Node'}}}
`

var tagsAndLayout = regexp.MustCompile("(\\s|`[^`]*`)+")

// declarations returns, on one line and with no tags, the types of an object T whose required key f has a schema.
func declarations(t *testing.T, schema string) (string, []*diag.Diagnostic) {
	t.Helper()
	var diags diag.List
	builder := types.NewBuilder(naming.NewScope(), &diags)
	text := "type: object\nrequired: [f]\nproperties: {f: " + schema + "}" + definitions
	builder.Root(spec.LoadSchema("", []byte(text), spec.Options{}, &diags), "T", "the root")
	file := jen.NewFile("p")
	typegen.Types(file, builder.Finish())
	return tagsAndLayout.ReplaceAllString(string(render(t, file)), " "), diags.All()
}

func TestGoTypeOfEachShape(t *testing.T) {
	for schema, wants := range map[string][]string{
		`{type: string, format: uuid}`:                                        {"F string"},
		`{type: string, format: date-time}`:                                   {"F time.Time"},
		`{type: string, format: date-time, pattern: Z$}`:                      {"F string"},
		`{type: string, format: byte}`:                                        {"F []byte"},
		`{type: integer}`:                                                     {"F int64"},
		`{type: integer, format: uint16}`:                                     {"F uint16"},
		`{type: number}`:                                                      {"F float64"},
		`{type: number, maximum: 9223372036854775807}`:                        {"F json.Number"},
		`{type: [boolean, 'null']}`:                                           {"F event.Nullable[bool]"},
		`{anyOf: [{type: string}, {type: 'null'}]}`:                           {"F event.Nullable[string]"},
		`{enum: [only]}`:                                                      {"F string"},
		`{enum: [in-stock, '', '+', '-']}`:                                    {`TFInStock TF = "in-stock" TFEmpty TF = "" TFPlus TF = "+" TFMinus TF = "-"`},
		`{oneOf: [{const: a}, {const: b}]}`:                                   {"type TF string", `TFB TF = "b"`},
		`{allOf: [{type: integer}, {minimum: 1}]}`:                            {"F int64"},
		`{type: array, items: {type: object, required: [a]}}`:                 {"F []TFItem", "TFItem is an item of the field F of T."},
		`{type: array, items: [{type: number}, {type: number}], maxItems: 2}`: {"F []float64"},
		`{oneOf: [{const: 0, title: Off, description: Dark.}, {const: 1}]}`:   {"// Dark. TFOff TF = 0 TF1 TF = 1"},
		`{type: integer, minimum: 0, maximum: 18446744073709551615}`:          {"F uint64"},
		`{type: array, items: [{type: string}]}`:                              {"F []json.RawMessage"},
		`{type: object, additionalProperties: {type: integer}}`:               {"F map[string]int64"},
		`{properties: {a: {type: string}}}`:                                   {"A event.Optional[string]", "NotObject json.RawMessage"},
		`{type: object, properties: {a_b: {}, aB: {}, aB2: {}}}`:              {"AB event.Optional[json.RawMessage] AB3 event.Optional[json.RawMessage] AB2 "},
		`{$ref: '#/definitions/Node'}`:                                        {"F Node", "Next *Node"},
		`{type: [string, integer]}`:                                           {"type TFString string", "type TFInteger int64", "Value TFVariant"},
		`{}`:                                                                  {"F json.RawMessage"},
		`{not: {type: string}}`:                                               {"F json.RawMessage"},

		`{type: number, format: decimal}`:                            {"F json.Number"},
		`{type: integer, enum: [0, 1], x-enumNames: [Upper, Lower]}`: {"TFUpper TF = 0 TFLower TF = 1"},
		`{enum: [p, s, null], x-enum-varnames: [PORT, starboard]}`:   {`TFPort TF = "p" TFStarboard TF = "s"`},
		`{type: string, x-extensible-enum: [a]}`:                     {"F TF", `TFA TF = "a"`},
		`{anyOf: [{enum: [a, b]}, {type: string}, {type: 'null'}]}`:  {"F event.Nullable[TF]", `TFB TF = "b"`},

		`{$ref: '#/definitions/Pet'}`: {"one of *PetBase, *Dog, *Pug.", "type PetMood string"},
		`{$ref: '#/definitions/Dog'}`: {"F AnyDog", "one of *Dog, *Pug."},

		`{allOf: [{$ref: '#/definitions/Base'}, {$ref: '#/definitions/States'}]}`: {
			"TF is the field F of T. type TF struct { ID string State event.Optional[StatesState]",
		},
		`{oneOf: [{$ref: '#/definitions/Cat'}, {type: object, required: [barks]}, {type: object, required: [k], properties: {k: {const: fish}}}]}`: {
			"one of *Cat, *TFBarks, *TFFish.",
		},
	} {
		got, diags := declarations(t, schema)
		for _, want := range wants {
			if !strings.Contains(got, want) || len(diags) > 0 {
				t.Errorf("%s: want %q in\n%s\n%v", schema, want, got, diags)
			}
		}
	}
}

func TestWhatCannotHoldIsReported(t *testing.T) {
	for schema, want := range map[string]string{
		`{allOf: [{$ref: '#/definitions/Cat'}, {additionalProperties: false}]}`:                      `"purrs" is required, but`,
		`{allOf: [{$ref: '#/definitions/States'}, {additionalProperties: false}]}`:                   `every declared key is refused ("state")`,
		`{enum: [1, 2], x-enumNames: [One]}`:                                                         `x-enumNames is ignored`,
		`{type: object, properties: {a: {default: x}}, allOf: [{properties: {a: {type: integer}}}]}`: `the default of "a" breaks`,
		`{type: object, properties: {a: {x-go-name: Validate}}}`:                                     `x-go-name Validate is taken`,
	} {
		if _, diags := declarations(t, schema); len(diags) != 1 || !strings.Contains(diags[0].Message, want) {
			t.Errorf("%s: got %v, want %q", schema, diags, want)
		}
	}
}

func TestRootsThatAreAlikeKeepTheirOwnNames(t *testing.T) {
	builder := types.NewBuilder(naming.NewScope(), &diag.List{})
	ping := builder.Root(&spec.Schema{Types: spec.TypeString}, "ping", "a payload")
	pong := builder.Root(&spec.Schema{Types: spec.TypeString}, "pong", "a payload")
	if builder.Finish(); ping.Name != "Ping" || pong.Name != "Pong" {
		t.Errorf("got %s and %s", ping.Name, pong.Name)
	}
}

func TestCheckedScalarDeclaresNoType(t *testing.T) {
	builder := types.NewBuilder(naming.NewScope(), &diag.List{})
	key := builder.Check(&spec.Schema{Types: spec.TypeString}, "pingKey", "a key")
	if set := builder.Finish(); len(set.Types) > 0 || key.Codec != "codecPingKey" {
		t.Errorf("got %d types and the codec %s", len(set.Types), key.Codec)
	}
}

func TestSharedParentWithOwnDescendantsIsDeclaredAgain(t *testing.T) {
	const family = `{$ref: '#/definitions/Pet', definitions: {Pet: {type: object, discriminator: kind},
  Cat: {allOf: [{$ref: '#/definitions/Pet'}]}, Dog: {allOf: [{$ref: '#/definitions/Pet'}]}}}`
	for own, want := range map[string]string{"": "example.com/pets", "Dog": ""} {
		builder := types.NewBuilder(naming.NewScope(), &diag.List{})
		builder.Elsewhere = func(s *spec.Schema) string {
			if s.Name == own {
				return ""
			}
			return "example.com/pets"
		}
		pet := builder.Root(spec.LoadSchema("", []byte(family), spec.Options{}, &diag.List{}), "T", "the root")
		if builder.Finish(); pet.Import != want {
			t.Errorf("with %q of its own, the parent comes from %q", own, pet.Import)
		}
	}
}
