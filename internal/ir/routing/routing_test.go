package routing

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// expect checks one trigger for each key, and wants a diagnostic with that text, or none for "".
func expect(t *testing.T, channels string, cases map[string]string) {
	t.Helper()
	for keys, want := range cases {
		var diags diag.List
		document := "{asyncapi: 3.0.0, info: {title: My Shop, version: '1'}, channels: {" + channels + "}}"
		doc := wire.Describe(spec.LoadBytes("api.yaml", []byte(document), spec.Options{}, &diags), &diags)
		Check(doc, trigger.Read("t.yaml", []byte("triggers: [{name: t, "+keys+"}]"), &diags), &diags)
		var got string
		for _, d := range diags.All() {
			got += d.Message
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

const logged = "sink: {log: info}, "

func TestAddressesWrittenAsFilters(t *testing.T) {
	expect(t, "c: {address: sensors/+/heat, messages: {m: {}}}", map[string]string{
		logged + "filter: {subject: sensors/a/heat}":           "",
		logged + "filter: {not: {subjectPrefix: 'sensors/a'}}": "",
		logged + "filter: {subjectPrefix: meters/}":            "no channel's address starts with",
		"sink: {channel: c}, from: c":                          "has a wildcard",
	})
}

func TestBranchesOfAOneOfExcludeEachOther(t *testing.T) {
	const none = "no message can match"
	expect(t, `c: {address: c, messages: {m: {payload: {properties: {
		from: {properties: {note: {type: string}}, oneOf: [
			{properties: {kind: {const: card}, last4: {type: string}}},
			{properties: {kind: {const: bank}, iban: {type: string}}}]},
		to: {$ref: '#/channels/c/messages/m/payload/properties/from'},
		either: {anyOf: [{properties: {a: {type: string}}}, {properties: {b: {type: string}}}]}}}}}}`, map[string]string{
		logged + "filter: {data: {from.last4: a, from.iban: b}}":                             none,
		logged + "filter: {data: {from: {kind: card, iban: {exists: true}}}}":                none,
		logged + "filter: {data: {from: {kind: card, last4: a, note: b}}}":                   "",
		logged + "filter: {data: {from: {kind: card, iban: {exists: false}}}}":               "",
		logged + "filter: {any: [{data: {from.last4: a}}, {data: {from.iban: b}}]}":          "",
		logged + "filter: {data: {from: {kind: card, last4: a}, to: {kind: bank, iban: b}}}": "",
		logged + "filter: {data: {either: {a: x, b: y}}}":                                    "",
	})
}

func TestAFilterCanPickAVersion(t *testing.T) {
	expect(t, `
		c: {address: c, messages: {old: {name: m, x-evgen: {version: 1}}, new: {name: m, x-evgen: {version: 2}}}},
		d: {address: d, messages: {new: {$ref: '#/channels/c/messages/new'}}}`, map[string]string{
		"sink: {channel: d}, filter: {exact: {dataversion: 2}}": "",
		"sink: {channel: d}, filter: {exact: {dataversion: 1}}": `does not carry version 1 of "m"`,
		logged + "filter: {exact: {dataversion: 3}}":            `unknown version "3"`,
	})
}

func TestWarnings(t *testing.T) {
	expect(t, `
		a: {address: a, messages: {x: {}}},
		b: {address: b, messages: {y: {}}, bindings: {amqp: {is: queue}}},
		c: {address: c, messages: {z: {}}, x-evgen: {retention: workqueue}}`, map[string]string{
		logged + "filter: {type: x}":                    "",
		logged + "filter: {type: y}":                    `"b" is a queue`,
		logged + "filter: {type: z}":                    `"c" is a queue`,
		logged + "from: b":                              "",
		logged + "from: a, filter: {source: My Shop}":   "do not have the source",
		logged + "from: a, filter: {source: My%20Shop}": "",
	})
}

func TestWhatOnlyLooksLikeAWildcardOrAVariable(t *testing.T) {
	const literal = "would be compared as it is written"
	expect(t, "c: {address: 'orders.{region}', parameters: {region: {}}, messages: {m: {}}}", map[string]string{
		logged + "filter: {subject: 'orders.*'}":                                    "",
		logged + "filter: {subject: 'orders.{region}'}":                             literal,
		logged + "filter: {subject: 'orders.#'}":                                    literal,
		logged + "filter: {subjectPrefix: 'orders.*'}":                              literal,
		logged + "filter: {subjectPrefix: 'orders.>'}":                              literal,
		logged + "filter: {source: '/shop/*'}":                                      "no wildcard in a source",
		"sink: {webhook: {url: '${URL}', headers: {Authorization: Bearer $TOKEN}}}": "$TOKEN is sent as it is written",
	})
}
