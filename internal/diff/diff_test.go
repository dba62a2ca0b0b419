package diff_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/printout"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const shop = `asyncapi: 3.0.0
info: {title: Shop, version: 1.0.0}
servers:
  main: {host: 'localhost:4222', protocol: nats}
channels:
  orders:
    address: 'orders.{region}'
    parameters:
      region: {enum: [eu, us]}
    messages:
      created: {name: order.created, x-evgen: {key: '$message.payload#/id'}, payload: {$ref: '#/components/schemas/Order'}}
  payments:
    address: payments
    messages:
      paid:
        name: payment.made
        headers: {type: object, properties: {tenant: {type: string}}}
        payload: {type: object, required: [sum], properties: {sum: {type: integer, maximum: 100}}}
operations:
  create: {action: send, channel: {$ref: '#/channels/orders'}}
  book: {action: receive, channel: {$ref: '#/channels/payments'}}
components:
  schemas:
    Order:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {type: string}
        state: {enum: [new, old]}
`

func load(t *testing.T, text string) *spec.Document {
	t.Helper()
	var diags diag.List
	doc := spec.LoadBytes("shop.yaml", []byte(text), spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		t.Fatal(err)
	}
	return doc
}

func brief(r diff.Report) string {
	var lines []string
	for _, c := range r {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(c.Impact, " ", c.Kind, " ", c.Pointer)))
	}
	return strings.Join(lines, "; ")
}

func TestEdits(t *testing.T) {
	const alsoReceives = "operations:\n  audit: {action: receive, channel: {$ref: '#/channels/orders'}}"
	for _, c := range []struct {
		name, want string
		edits      []string
	}{
		{"renamed schema", "", []string{"Order", "Purchase"}},
		{"renamed channel and parameter", "", []string{"/orders'", "/o'", "  orders:", "  o:", "region", "area"}},
		{"prose", "", []string{"id: {type: string", "id: {description: Its id., type: string"}},
		{"optional field, open and received", "compatible payload /tip", []string{"{sum: ", "{tip: {type: string}, sum: "}},
		{"optional field, closed and sent", "breaking payload /tip", []string{"        id:", "        tip: {}\n        id:"}},
		{"required field, received", "breaking payload /tip", []string{"[sum]", "[sum, tip]"}},
		{"required field, sent", "compatible payload /state", []string{"[id]", "[id, state]"}},
		{"sent narrows", "compatible payload /state", []string{"[new, old]", "[new]"}},
		{"sent widens", "breaking payload /state", []string{"[new, old]", "[new, old, lost]"}},
		{"received widens", "compatible payload /sum", []string{"100", "200"}},
		{"received narrows", "breaking payload /sum", []string{"100", "99"}},
		{"both ways", "breaking payload /state; compatible direction", []string{"[new, old]", "[new]", "operations:", alsoReceives}},
		{"cannot tell", "unknown payload /sum", []string{"maximum: 100", "maximum: 100, not: {multipleOf: 7}"}},
		{"header", "breaking headers /tenant", []string{"headers: {", "headers: {required: [tenant], "}},
		{"parameter", "breaking parameter", []string{"[eu, us]", "[eu, us, asia]"}},
		{"moved channel", "breaking channel-moved", []string{"'orders.{", "'sales.{"}},
		{"Kafka topic", "breaking channel-moved", []string{"address: payments", "address: payments\n    bindings: {kafka: {topic: pay}}"}},
		{"Kafka topic spelt out", "", []string{"address: payments", "address: payments\n    bindings: {kafka: {topic: payments}}"}},
		{"renamed message", "breaking message-renamed", []string{"order.created", "order.placed"}},
		{"key", "breaking key", []string{"#/id", "#/state"}},
		{"Kafka framing", "breaking envelope", []string{"name: order.created,", "name: order.created, bindings: {kafka: {schemaIdLocation: header}},"}},
		{"encryption", "breaking encryption", []string{"{key:", "{encrypt: true, key:"}},
		{"version", "breaking version", []string{"{key:", "{version: 2, key:"}},
		{"envelope", "breaking envelope; breaking envelope", []string{"servers:", "x-evgen: {envelope: flat}\nservers:"}},
		{"content type", "breaking content-type", []string{"name: order.created,", "name: order.created, contentType: text/plain,"}},
		{"default content type", "", []string{"servers:", "defaultContentType: application/json; charset=utf-8\nservers:"}},
		{"direction", "breaking direction; compatible direction", []string{"action: send", "action: receive"}},
		{"new message", "compatible message-added", []string{"      paid:", "      refunded: {}\n      paid:"}},
		{"new channel", "compatible channel-added", []string{"channels:\n", "channels:\n  x: {address: x}\n"}},
		{"renamed receiver", "breaking group", []string{"book:", "record:"}},
		{"renamed receiver with its group pinned", "", []string{"book: {", "record: {x-evgen: {group: Shop.book}, "}},
		{"group in a binding", "breaking group", []string{"book: {", "book: {bindings: {kafka: {groupId: {const: books}}}, "}},
		{"title", "breaking group; compatible identity", []string{"Shop", "Store"}},
		{"host", "compatible server", []string{"4222", "4223"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			edited := strings.NewReplacer(c.edits...).Replace(shop)
			if edited == shop {
				t.Fatal("the edit changed nothing")
			}
			if report := diff.Compare(load(t, shop), load(t, edited)); brief(report) != c.want {
				t.Errorf("got %q, want %q\n%s", brief(report), c.want, report.Text())
			}
		})
	}
}

// changed compares two versions of a message that goes in the directions that uses lists.
func changed(t *testing.T, uses, message string, edits ...string) string {
	t.Helper()
	doc := "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\nchannels: {c: {address: c, messages: {m: " + message + "}}}\noperations:\n"
	for action := range strings.FieldsSeq(uses) {
		doc += fmt.Sprintf("  %s: {action: %[1]s, channel: {$ref: '#/channels/c'}}\n", action)
	}
	return brief(diff.Compare(load(t, doc), load(t, strings.NewReplacer(edits...).Replace(doc))))
}

func TestSchemasByDirection(t *testing.T) {
	const (
		open      = "{payload: {type: object, properties: {a: {type: string}}}}"
		closed    = "{payload: {type: object, additionalProperties: false, properties: {a: {type: string}}}}"
		record    = "payload: {schemaFormat: application/vnd.apache.avro, schema: {type: record, name: R, fields: [{name: a, type: long}]}}}"
		framed    = "{bindings: {kafka: {schemaIdLocation: payload}}, " + record
		protobuf  = `{payload: {schemaFormat: application/vnd.google.protobuf, schema: 'syntax = "proto3"; message M { optional int64 a = 2; }'}}`
		defaulted = "{payload: {items: {allOf: [{properties: {a: {type: string}}}, {properties: {a: {default: EUR}}}]}}}"
		branches  = "{payload: {oneOf: [{required: [k], properties: {b: {}, k: {const: x}}}, {required: [k], properties: {k: {const: y}, c: {default: 1}}}]}}"
		keyed     = "{bindings: {kafka: {key: {type: string}}}}"
	)
	for _, c := range []struct{ name, message, from, to, sent, received string }{
		{"renamed in a branch", "{payload: {oneOf: [{type: string}, {type: object, properties: {a: {type: string}}}]}}", "{a:", "{b:", "breaking", "compatible"},
		{"items that say nothing", "{payload: {type: array, items: {properties: {a: {type: string}}}}}", ", items: {properties: {a: {type: string}}}", "", "breaking", "compatible"},
		{"optional field, open", open, "{a:", "{b: {type: integer}, a:", "compatible", "compatible"},
		{"optional field, closed", closed, "{a:", "{b: {type: integer}, a:", "breaking", "compatible"},
		{"removed field, closed", closed, "a: {type: string}", "", "breaking", "breaking"},
		{"renamed field, open", open, "{a:", "{b:", "breaking", "compatible"},
		{"removed field that was deprecated", "{payload: {properties: {a: {deprecated: true}}}}", "a: {deprecated: true}", "", "compatible", "compatible"},
		{"removed header", "{headers: {properties: {a: {}}}}", "a: {}", "", "breaking", "compatible"},
		{"removed field of a branch", branches, "b: {}, ", "", "breaking", "compatible"},
		{"field moved out of a branch", "{payload: {anyOf: [{properties: {a: {}}}]}}", "anyOf: [{properties: {a: {}}}]", "properties: {a: {}}, anyOf: [{}]", "compatible", "compatible"},
		{"branches with one constant, reordered", "{payload: {anyOf: [{properties: {k: {const: x}, a: {}}}, {properties: {k: {const: x}, b: {}}}]}}",
			"a: {}}}, {properties: {k: {const: x}, b: {}", "b: {}, c: {}}}, {properties: {k: {const: x}, a: {}, c: {}", "compatible", "compatible"},
		{"extensible enum", "{payload: {type: string, x-extensible-enum: [a]}}", "[a]", "[a, b]", "compatible", "compatible"},
		{"enum or any string", "{payload: {anyOf: [{type: string, enum: [a]}, {type: string}]}}", "[a]", "[a, b]", "compatible", "compatible"},
		{"default", defaulted, "EUR", "USD", "breaking", "breaking"},
		{"default of a branch's field", branches, "default: 1", "default: 2", "breaking", "breaking"},
		{"default spelled otherwise", branches, "default: 1", "default: 1.0", "", ""},
		{"default removed", defaulted, "default: EUR", "", "compatible", "compatible"},
		{"encoding", open, "string", "string, contentEncoding: base64", "breaking", "breaking"},
		{"nullable", open, "string", "[string, 'null']", "breaking", "compatible"},
		{"other type", open, "string", "integer", "breaking", "breaking"},
		{"other pattern", "{payload: {type: string, pattern: ^a}}", "^a", "^b", "unknown", "unknown"},
		{"new branch", "{payload: {oneOf: [{type: string}, {type: boolean}]}}", "boolean}", "boolean}, {type: integer}", "breaking", "compatible"},
		{"Kafka key", keyed, "string", "integer", "unknown", "unknown"},
		{"Kafka key's prose", keyed, "string", "string, description: Who.", "", ""},
		{"Avro prose", "{" + record, "name: a,", "doc: Some., name: a,", "", ""},
		{"Avro field with no schema id", "{" + record, "long}", "long}, {name: b, type: int, default: 0}", "unknown", "unknown"},
		{"Avro field with a default", framed, "long}", "long}, {name: b, type: int, default: 0}", "compatible", "compatible"},
		{"Avro field with none", framed, "long}", "long}, {name: b, type: int}", "compatible", "breaking"},
		{"Avro promotion", framed, "long", "double", "breaking", "compatible"},
		{"Avro logical type", framed, "long", "{type: long, logicalType: timestamp-millis}", "unknown", "unknown"},
		{"Protobuf comment", protobuf, "message M", "/* Some. */ message M", "", ""},
		{"Protobuf field", protobuf, "M {", "M { optional string b = 1;", "compatible", "compatible"},
		{"Protobuf number", protobuf, "= 2", "= 3", "breaking", "breaking"},
		{"Protobuf type", protobuf, "int64", "string", "breaking", "breaking"},
		{"Avro field removed", strings.Replace(framed, "long}", "long}, {name: b, type: int, default: 0}", 1), ", {name: b, type: int, default: 0}", "", "breaking", "compatible"},
	} {
		both := max(rank[c.sent], rank[c.received])
		for uses, want := range map[string]int{"send": rank[c.sent], "receive": rank[c.received], "send receive": both} {
			got := changed(t, uses, c.message, c.from, c.to)
			if worst, _, _ := strings.Cut(got, " "); rank[worst] != want {
				t.Errorf("%s, %s: got %q", c.name, uses, got)
			}
		}
	}
}

func TestVariantsOfADiscriminator(t *testing.T) {
	const doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
channels: {c: {address: c, messages: {m: {payload: {properties: {v: {$ref: '#/components/schemas/%s'}}}}}}}
operations: {o: {action: %s, channel: {$ref: '#/channels/c'}}}
components:
  schemas:
    Vehicle: {type: object, discriminator: k, required: [k], properties: {k: {type: string}}}
    Either: {oneOf: [{$ref: '#/components/schemas/Car'}, {$ref: '#/components/schemas/Bike'}]}
    Car: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {seats: {type: integer, maximum: 9}}}]}
    Bike: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {bell: {type: boolean}}}]}
    Taxi: {allOf: [{$ref: '#/components/schemas/Car'}, {properties: {fare: {type: number, default: 3}}}]}
`
	for _, c := range []struct{ name, from, to, sent, received string }{
		{"a child's type", "integer", "string", "breaking", "breaking"},
		{"a child widens", "maximum: 9", "maximum: 10", "breaking", "compatible"},
		{"a grandchild narrows", "number", "integer", "compatible", "breaking"},
		{"a grandchild's default", "default: 3", "default: 4", "breaking", "breaking"},
		{"a child loses a field", "bell: {type: boolean}", "", "breaking", "compatible"},
		{"a child gains a field", "bell:", "basket: {}, bell:", "compatible", "compatible"},
		{"another tag", "Taxi", "Cab", "", "breaking"},
		{"another discriminator", "discriminator: k, required: [k], properties: {k", "discriminator: j, required: [j], properties: {j", "breaking", "breaking"},
	} {
		for _, root := range []string{"Vehicle", "Either"} {
			for action, want := range map[string]string{"send": c.sent, "receive": c.received} {
				before := fmt.Sprintf(doc, root, action)
				report := diff.Compare(load(t, before), load(t, strings.Replace(before, c.from, c.to, 1)))
				if len(report) == 0 || !strings.HasPrefix(brief(report), want) {
					t.Errorf("%s, %s, %s: want %s, got\n%s", c.name, root, action, want, report.Text())
				}
			}
		}
	}
}

func TestSettingsThatWidenWhatIsReceived(t *testing.T) {
	const doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
x-evgen: {enums: open, times: lenient}
channels: {c: {messages: {m: {payload: {properties: {e: {type: string, enum: [a, b]}, t: {type: string, format: date-time}}}}}}}
operations: {o: {action: %s, channel: {$ref: '#/channels/c'}}}`
	for _, c := range []struct{ action, from, to, want string }{
		{"send", "[a, b]", "[a, b, c]", "breaking payload /e"},
		{"receive", "[a, b]", "[a, c]", "compatible payload /e; compatible payload /e"},
		{"receive", "enums: open, ", "", "breaking payload /e"},
		{"receive", ", times: lenient", "", "breaking payload /t"},
		{"send", "enums: open, times: lenient", "", ""},
	} {
		before := fmt.Sprintf(doc, c.action)
		if got := brief(diff.Compare(load(t, before), load(t, strings.Replace(before, c.from, c.to, 1)))); got != c.want {
			t.Errorf("%s, %q to %q: got %q, want %q", c.action, c.from, c.to, got, c.want)
		}
	}
}

func TestPlacesAndBodies(t *testing.T) {
	const doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
servers: {one: {host: a, protocol: mqtt, pathname: /x}, two: {host: b, protocol: kafka}}
channels:
  c:
    address: c
    servers: [{$ref: '#/servers/one'}]
    bindings: {amqp: {is: routingKey, exchange: {name: e}}}
    messages: {m: {payload: {}}}
  d:
    address: d
    messages: {r: {name: r, payload: {schemaFormat: application/vnd.apache.avro, schema: {type: record, name: R, fields: []}}}}
operations: {o: {action: send, channel: {$ref: '#/channels/c'}}}
`
	for _, c := range []struct{ from, to, want, back string }{
		{"servers/one", "servers/two", "breaking channel-moved", "breaking channel-moved"},
		{"servers: [{$ref: '#/servers/one'}]", "", "", "breaking channel-moved"},
		{"two: {host: b, protocol: kafka", "three: {host: b, protocol: nats", "breaking protocol", "breaking protocol"},
		{"/x", "/y", "breaking channel-moved", "breaking channel-moved"},
		{"/x", "/x/", "", ""},
		{"routingKey", "queue", "breaking channel-moved", "breaking channel-moved"},
		{"name: e", "name: e, vhost: v", "breaking channel-moved", "breaking channel-moved"},
		{"name: e", "name: e, vhost: /", "", ""},
		{"kafka", "kafka, bindings: {kafka: {schemaRegistryUrl: 'http://r'}}", "breaking envelope", "breaking envelope"},
		{"payload: {}", "", "breaking payload", "compatible payload"},
		{"{m: {", "{other: {", "compatible message-renamed", "compatible message-renamed"},
		{"{m: {", "{m: {name: given, ", "compatible message-renamed", "breaking message-renamed"},
	} {
		before, after := load(t, doc), load(t, strings.Replace(doc, c.from, c.to, 1))
		if got, back := brief(diff.Compare(before, after)), brief(diff.Compare(after, before)); got != c.want || back != c.back {
			t.Errorf("%s to %s: got %q, and back %q", c.from, c.to, got, back)
		}
	}
}

func TestProtobufJudgesOnlyWhatAMessageUses(t *testing.T) {
	const (
		head = "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\nchannels: {c: {messages: {m: {payload: {$ref: 'shop.proto%s'}}}}}"
		file = `syntax = "proto3"; /* @RootNode */ message Order { Line line = 1; } message Line { int32 n = 1; State s = 2; }
			enum State { NEW = 0; } message Other { int64 id = 1; }`
	)
	for _, c := range []struct {
		fragment, want string
		edits          []string
	}{
		{"#Order", "", []string{"int64 id", "string id"}},
		{"#Order", "", []string{"message Line", "message Added { bool b = 1; } message Line"}},
		{"#Order", "compatible payload", []string{"int32 n = 1;", "int32 n = 1; bool b = 3;", "int64 id = 1;", "int64 id = 1; bool b = 2;"}},
		{"#Order", "breaking payload", []string{"int32 n", "string n"}},
		{"#Order", "breaking payload", []string{"NEW = 0", "OLD = 0; NEW = 1"}},
		{"", "", []string{"int64 id", "string id"}},
		{"", "breaking payload", []string{"/* @RootNode */", "", "message Other", "\n// @RootNode\nmessage Other"}},
	} {
		read := func(text string) *spec.Document {
			files := fstest.MapFS{"api.yaml": {Data: fmt.Appendf(nil, head, c.fragment)}, "shop.proto": {Data: []byte(text)}}
			return spec.Load("api.yaml", spec.Options{FS: files}, &diag.List{})
		}
		if got := brief(diff.Compare(read(file), read(strings.NewReplacer(c.edits...).Replace(file)))); got != c.want {
			t.Errorf("%q: got %q, want %q", c.edits, got, c.want)
		}
	}
}

func TestFieldsPastTheListAreNotCalledCompatible(t *testing.T) {
	var required, properties strings.Builder
	for i := range 120 {
		fmt.Fprintf(&required, "f%d,", i)
		fmt.Fprintf(&properties, "f%d: {},", i)
	}
	after := strings.Replace(shop, "required: [sum], properties: {", fmt.Sprintf("required: [%s sum], properties: {%s ", &required, &properties), 1)
	if report := diff.Compare(load(t, shop), load(t, after)); len(report) == 0 || report.Breaking() != len(report) {
		t.Error(report.Text())
	}
}

var rank = map[string]int{"compatible": 1, "unknown": 2, "breaking": 3}

func TestRemovedAndMoved(t *testing.T) {
	const head = "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\nchannels: "
	before := load(t, head+`{a: {address: a, messages: {x: {}, y: {}, z: {}}}, b: {address: b}, c: {address: c}}`)
	after := load(t, head+`{a: {address: a, messages: {x: {}}}, b: {address: b, messages: {y: {}}}}`)
	const want = "breaking message-moved; breaking message-removed; breaking channel-removed; compatible message-added"
	if got := brief(diff.Compare(before, after)); got != want {
		t.Errorf("got %q", got)
	}
}

func TestRepliesGoTheOtherWay(t *testing.T) {
	const doc = `asyncapi: 3.0.0
info: {title: T, version: '1'}
channels:
  ask: {address: ask, messages: {q: {}}}
  answer: {address: null, messages: {a: {payload: {enum: [%s]}}}}
operations:
  serve: {action: receive, channel: {$ref: '#/channels/ask'}, reply: {channel: {$ref: '#/channels/answer'}}}
`
	narrow, wide := load(t, fmt.Sprintf(doc, "1")), load(t, fmt.Sprintf(doc, "1, 2"))
	if got := brief(diff.Compare(narrow, wide)) + "; " + brief(diff.Compare(wide, narrow)); got != "breaking payload; compatible payload" {
		t.Errorf("got %q", got)
	}
}

func TestAcrossMajorVersions(t *testing.T) {
	v2 := load(t, `asyncapi: 2.6.0
info: {title: Shop, version: 0.9.0}
servers:
  main: {url: 'nats://localhost:4222', protocol: nats}
channels:
  orders.{region}:
    parameters:
      region: {schema: {type: string, enum: [us, eu]}}
    subscribe:
      message:
        name: order.created
        x-evgen: {key: '$message.payload#/id'}
        payload: {type: object, additionalProperties: false, required: [id], properties: {state: {enum: [new, old]}, id: {type: string}}}
  payments:
    publish:
      operationId: book
      message:
        name: payment.made
        headers: {type: object, properties: {tenant: {type: string}}}
        payload: {type: object, required: [sum], properties: {sum: {type: integer, exclusiveMaximum: 101}}}
`)
	if report := slices.Concat(diff.Compare(v2, load(t, shop)), diff.Compare(load(t, shop), v2)); len(report) > 0 {
		t.Error(report.Text())
	}
}

func TestTextStaysText(t *testing.T) {
	report := diff.Report{{Impact: diff.Breaking, Channel: "a|b\x1b[2J", Message: "<img>\n# x"}}
	if text := report.Text(); strings.Contains(text, "\x1b") || strings.Count(text, "\n") != 2 {
		t.Errorf("text: %q", text)
	}
	if md := report.Markdown(); !strings.Contains(md, `| a\|b\\x1b\[2J | \<img\>\\n\# x |`) {
		t.Errorf("Markdown: %s", md)
	}
	var parsed []struct{ Message string }
	if err := json.Unmarshal([]byte(printout.JSON(report)), &parsed); err != nil || parsed[0].Message != report[0].Message {
		t.Errorf("JSON: %v, %v", parsed, err)
	}
}

func TestRealDocumentsEqualThemselves(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(corpus + "/index.tsv")
	if err != nil {
		t.Skip("the corpus is not beside the checkout")
	}
	rows := strings.Split(strings.TrimSpace(string(index)), "\n")
	entry := slices.Index(strings.Split(rows[0], "\t"), "root")
	for _, row := range rows[1:] {
		fields := strings.Split(row, "\t")
		path := filepath.Join(corpus, fields[0], fields[entry])
		var diags diag.List
		before, after := spec.Load(path, spec.Options{}, &diags), spec.Load(path, spec.Options{}, &diags)
		if before == nil {
			t.Logf("%s does not load", path)
		} else if report := diff.Compare(before, after); strings.Count(brief(report), "unchecked") < len(report) {
			t.Errorf("%s:\n%s", path, report.Text())
		}
	}
}
