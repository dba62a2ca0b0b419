package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/lint"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func payload(schema string) string {
	return v3 + "components: {messages: {m: {payload: " + schema + "}}}"
}

func message(body string) string { return v3 + "components: {messages: {m: {" + body + "}}}" }

func channel(body string) string { return v3 + "channels: {c: {" + body + "}}" }

func operation(body string) string {
	return v3 + "channels: {c: {}}\noperations: {o: {channel: {$ref: '#/channels/c'}, " + body + "}}"
}

func receiver(settings string) string {
	return operation("action: receive, x-evgen: {" + settings + "}")
}

// faults are documents with one problem each. A » marks its place, and the text is found in its message or fix.
var faults = []struct{ document, want string }{
	{"»openapi: 3.0.0", "error: this is an OpenAPI document"},
	{"»[]", "error: this is not an AsyncAPI document"},
	{"asyncapi: »1.2.0", "error: unsupported AsyncAPI version"},
	{"info: {title: T, version: '1'}\nasyncapi: »3.0", `warning: unknown AsyncAPI version "3.0" is read as 3.x`},
	{v3 + "»chanels: {}", `warning: unknown key "chanels" in the document is ignored did you mean "channels"?`},
	{v3 + "channels: »[a]", "error: channels must be an object, not a list"},
	{v3 + "servers: {s: {host: »'u:p@h', protocol: amqp}}", "warning: the credentials"},
	{v3 + "servers: {s: {host: h, protocol: nats, »x-evgen: {}}}", "error: x-evgen has no meaning on a server"},
	{v3 + "servers: {»s: {host: '{h}', protocol: nats}}", "warning: server \"s\" does not declare the variable {h}"},
	{v3 + "operations: {»o: {action: send}}", "error: an operation needs channel"},
	{v3 + "operations: {o: {action: send, channel: »'#/channels/c'}}", "write {$ref: '#/channels/c'}"},
	{v3 + "operations: {o: {action: send, channel: »{$ref: '#/info'}}}", "error: this is not a reference to a channel"},
	{v3 + "channels: {a/b: {}}\noperations: {o: {action: send, channel: {$ref: »'#/channels/a/b'}}}", `warning: $ref "#/channels/a/b" is read as pointing at the key "a/b" write a slash within a key as ~1: a~1b`},
	{v2 + "channels: {c: {servers: [»gone]}}", `error: there is no server "gone"`},
	{v2 + "channels: {c: {publish: {operationId: a}, subscribe: {operationId: »a}}}", "warning: the operationId \"a\" is used twice"},
	{v2 + "channels: {c: {subscribe: {»x-evgen: {group: g}}}}", "move it to a publish operation"},
	{operation("action: »sned"), `error: unknown action "sned" did you mean "send"?`},
	{operation("action: send, messages: [»{name: stray}]"), `warning: the message "stray" is not among those of channel "c"`},
	{operation("action: send, reply: {address: {location: »replyTo}}"), `error: "replyTo" is not a runtime expression`},
	{receiver("»maxDelivr: 3"), `did you mean "maxDeliver"?`},
	{receiver("»stream: S"), "stream belongs in the x-evgen of a channel"},
	{receiver("ackWait: »30"), "error: ackWait must be a duration"},
	{receiver("backoff: [1s, »-1s]"), "error: backoff must be a duration"},
	{receiver("backoff: »[]"), "error: backoff must be a duration"},
	{receiver("maxDeliver: »0"), "error: maxDeliver must be a whole number"},
	{receiver("deliver: »lastPerSubjet"), `did you mean "lastPerSubject"?`},
	{receiver("deliver: {time: »2030-01-01}"), "is not a time with a zone"},
	{channel("address: »'a.{b}'"), "warning: the parameter {b} is not declared"},
	{channel("address: a, parameters: {»b: {}}"), `warning: the parameter "b" is not in the channel's address`},
	{"asyncapi: 3.0.0\n»info: {title: T}", "warning: info needs version"},
	{channel("address: »{b}"), "put quotes around text that starts with {"},
	{channel("x-evgen: {stream: »a.b}"), `error: "a.b" cannot name a stream`},
	{channel("x-evgen: {durable: false, »replicas: 3}"), "error: a channel that is not durable"},
	{channel("x-evgen: {maxBytes: »lots}"), "error: maxBytes must be a size"},
	{channel("messages: {m: {$ref: '#/x-m', »x-evgen: {encrypt: true}}}") + "\nx-m: {}", "error: x-evgen would be ignored beside $ref"},
	{channel("messages: {m: {$ref: '#/x-m', summary: s, »name: n}}") + "\nx-m: {}", "warning: name is ignored beside $ref"},
	{payload("{$defs: {a: {}}, items: {$ref: »'#/$defs/a'}}"), "warning: $ref \"#/$defs/a\" is read as relative to the schema around it"},
	{message("»x-evgn: {encrypt: true}"), `error: unknown key "x-evgn" in a message did you mean "x-evgen"?`},
	{message("x-evgen: {encrypt: »yes}"), `error: encrypt must be true or false, not "yes"`},
	{message("x-go-name: »order"), "error: x-go-name must be an exported Go identifier"},
	{message("payload: {properties: {id: {}}}, x-evgen: {key: »'$message.payload#/di'}"), `error: the key points at no field: the payload of "m" declares no "di" did you mean "id"?`},
	{message("x-evgen: {key: »'$message.header#/id'}"), "error: the key points at no field"},
	{message("payload: {properties: {a: {type: array}}}, x-evgen: {key: »'$message.payload#/a'}"), "error: the key of \"m\" must point at a string"},
	{message("payload: {oneOf: [{required: [a], properties: {a: {}}}, {}]}, x-evgen: {key: »'$message.payload#/a'}"), "warning: the key of \"m\" is not a required field"},
	{message("payload: {allOf: [{properties: {a: {}}}], required: [a]}, x-evgen: {encrypt: true, key: »'$message.payload#/a'}"), "travels in the clear"},
	{message("headers: {properties: {traceId: {}}}, correlationId: {location: »'$message.header#/traceID'}"), `did you mean "traceId"?`},
	{message("payload: {items: {properties: {a: {type: string}}}}, examples: [{payload: [{a: x}, {a: »1}]}]"), "warning: the example's payload does not fit the schema at /1/a"},
	{payload("{$ref: »'#/components/mesages'}"), `error: $ref "#/components/mesages" points at nothing: there is no "mesages" did you mean "messages"?`},
	{payload("{$ref: »gone.yaml}"), "error: cannot read gone.yaml"},
	{payload("{$ref: »'https://example.test/a.json'}"), "--ref-map https://example.test/a.json=FILE"},
	{payload("{$ref: »'#/x-a'}") + "\nx-a: {$ref: '#/components/messages/m/payload'}", "leads back to itself"},
	{payload("»{allOf: [{$ref: '#/components/messages/m/payload'}]}"), "error: this schema is defined by itself"},
	{payload("{$ref: '#/x-a', »maxLength: 1}") + "\nx-a: {}", "warning: maxLength is ignored beside $ref"},
	{payload("{type: »strnig}"), `error: "strnig" is not a type did you mean "string"?`},
	{v3 + "components: {schemas: {Unused: {type: »strnig}}}", `warning: "strnig" is not a type`},
	{payload("{type: »int}"), `warning: the type "int" is read as "integer"`},
	{payload("{properties: {a: »string}}"), "write {type: string}"},
	{payload("{»maxLenght: 1}"), `warning: unknown keyword "maxLenght" is ignored did you mean "maxLength"?`},
	{payload("{required: »true}"), "warning: required: true has no effect"},
	{payload("{minItems: »-1}"), "error: minItems must be a whole number"},
	{payload("{multipleOf: »0}"), "error: multipleOf must be above zero"},
	{payload("{enum: [[»1e999999999]]}"), "past the limit"},
	{payload("{maximum: »" + strings.Repeat("1", 1001) + "}"), "past the limit"},
	{payload("{$schema: 'https://json-schema.org/draft/2020-12/schema', $dynamicAnchor: n, $ref: »'urn:t', maxItems: 1, $defs: {t: {$id: 'urn:t', $dynamicAnchor: n, discriminator: k, required: [k], properties: {k: {type: string}}, items: {$dynamicRef: '#n'}}}}"), "error: a dynamic anchor cannot be taken over"},
	{payload("{»$dynamicRef: '#a'}"), "warning: $dynamicRef is from a later draft"},
	{payload("{»unevaluatedItems: false}"), "warning: unevaluatedItems is from a later draft"},
	{payload("{anyOf: [{properties: {a: {}}}], »unevaluatedProperties: false}"), "warning: unevaluatedProperties is from a later draft of JSON Schema and is not checked here"},
	{payload("{pattern: »'(a'}"), "error: the pattern is not an ECMA-262"},
	{payload("{format: »datetime}"), `did you mean "date-time"?`},
	{payload("{type: string, enum: [a, »1]}"), "put quotes around it"},
	{payload("{minimum: »2, maximum: 1}"), "warning: minimum is above maximum"},
	{payload("{required: »[naem], properties: {name: {}}}"), `did you mean "name"?`},
	{payload("{type: boolean, default: »'no'}"), "warning: the default does not fit"},
	{payload("{discriminator: »kind}"), "warning: the discriminator"},
	{payload("{x-go-type: »decimal.Decimal}"), "error: x-go-type does not say where package decimal is"},
	{payload("{x-go-type: »'int; var x'}"), "error: x-go-type must name one type"},
	{payload("{properties: {a: {x-go-tags: »{json: b}}}}"), "error: x-go-tags cannot set the json tag"},
}

func problems(document string) []*diag.Diagnostic {
	var diags diag.List
	lint.Check(spec.Load("api.yaml", folder(document), &diags), &diags)
	return diags.All()
}

func TestEachFaultIsReportedOnceAtItsPlace(t *testing.T) {
	for _, c := range faults {
		before, after, _ := strings.Cut(c.document, "»")
		place := diag.Pos{File: "api.yaml", Line: 1 + strings.Count(before, "\n"), Column: len(before) - strings.LastIndex(before, "\n")}
		all := problems(before + after)
		if len(all) != 1 || all[0].Pos != place || !strings.Contains(all[0].String()+" "+all[0].Fix, c.want) {
			t.Errorf("%s\ngot  %v\nwant %s: %s", c.document, all, place, c.want)
		}
	}
}

func TestAllFaultsAreReportedInOneRun(t *testing.T) {
	all := problems(operation("action: receeve, x-evgen: {ackWait: soon}") + `
components: {messages: {m: {payload: {properties: {a: {$ref: '#/gone'}, b: {pattern: '('}}}, x-evgen: {key: '$message.payload#/c'}}}}`)
	equal(t, fmt.Sprint(all), len(all), 5)
}

func TestReferenceLimits(t *testing.T) {
	var chain, composed, doubling strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&chain, "x-%d: {$ref: '#/x-%d'}\n", i, i+1)
	}
	for i := range 300 {
		fmt.Fprintf(&composed, "x-%d: {allOf: [{$ref: '#/x-%d'}]}\n", i, i+1)
	}
	for i := range 60 {
		fmt.Fprintf(&doubling, "x-%d: [{$ref: '#/x-%d'}, {$ref: '#/x-%[2]d'}]\n", i, i+1)
	}
	for document, want := range map[string]string{
		payload("{$ref: '#/x-0'}") + "\nx-300: {}\n" + composed.String():               "composed deeper than the limit",
		payload("{$ref: '#/x-0'}") + "\nx-1100: {}\n" + chain.String():                 "more references lead one to the next than the limit",
		channel("bindings: {ws: {$ref: '#/x-0'}}") + "\nx-60: 1\n" + doubling.String(): "expand to more than the limit",
	} {
		if got := fmt.Sprint(problems(document)); !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %s", got, want)
		}
	}
}

func TestFileLimits(t *testing.T) {
	var many []string
	for i := range 10_000 {
		many = append(many, fmt.Sprintf("%d.json", i), "{}")
	}
	large := "{}" + strings.Repeat(" ", 22<<20)
	for _, files := range [][]string{many, {"0.json", large, "1.json", large, "2.json", large}} {
		var diags diag.List
		spec.Load("api.yaml", folder(grow(payload("{allOf: [\n«{$ref: №.json},\n»]}"), len(files)/2), files...), &diags)
		want := fmt.Sprintf("[api.yaml:%d:8: error: cannot read %s: the document has more than the limit of 10000 files or 64 MiB]", 3+len(files)/2, files[len(files)-2])
		equal(t, "problems", fmt.Sprint(diags.All()), want)
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range faults {
		f.Add(strings.Replace(c.document, "»", "", 1), "a: {type: object, properties: {b: {$ref: '#/a'}}}")
	}
	f.Add(payload("{$ref: 'other.yaml#/a'}"), "a: &a {$id: 'urn:a', allOf: [{$ref: '#b'}], $defs: {b: {$id: '#b'}}}\nc: {<<: *a}")
	f.Add(v2+"channels: {a: {$ref: other.yaml}}", `{"publish": {"message": {"oneOf": [{"traits": [{"headers": {"type": "object"}}]}]}}}`)
	f.Fuzz(func(t *testing.T, document, other string) {
		var diags diag.List
		opts := folder(document, "other.yaml", other)
		doc := spec.Load("api.yaml", opts, &diags)
		if doc == nil && !diags.HasErrors() {
			t.Fatal("no document and no error")
		}
		if !diags.HasErrors() {
			checkBundle(t, "api.yaml", opts, doc)
		}
		// Every later stage meets broken documents too, since one run reports all problems.
		if _, err := generator.Generate("api.yaml", generator.Options{Package: "api", Load: opts}, &diags); err != nil {
			t.Fatal(err)
		}
		diags.Print(new(strings.Builder))
		for _, d := range diags.All() {
			if d.Pos.File == "" || d.Pos.Line < 1 || d.Pos.Column < 1 {
				t.Errorf("no place: %s", d)
			}
		}
	})
}
