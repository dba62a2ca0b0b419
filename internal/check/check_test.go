package check_test

import (
	"strings"
	"testing"
)

// outline gives each finding as its severity, its kind, its pointer and, after an equals sign, its example.
func outline(t *testing.T, protocol string, sender, receiver side) (summary, text string) {
	t.Helper()
	report := checkPair(t, protocol, sender, receiver)
	var lines []string
	for _, f := range report.Findings {
		line := strings.TrimSpace(string(f.Severity) + " " + f.Kind + " " + f.Pointer)
		if f.Example != "" {
			line += " ="
		}
		if f.SenderAt.File == "" && f.ReceiverAt.File == "" || f.Sender != "" && f.Receiver != "" && (f.SenderAt.File != "a.yaml" || f.ReceiverAt.File != "b.yaml") {
			t.Errorf("the places are %v and %v: %s", f.SenderAt, f.ReceiverAt, f.Text)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; "), report.Text()
}

type pairCase struct {
	name, protocol   string
	sender, receiver side
	want             string
}

func runPairs(t *testing.T, cases []pairCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, text := outline(t, c.protocol, c.sender, c.receiver)
			if t.Log(text); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func payload(schema string) side { return side{message: "payload: " + schema} }

func field(schema string) side {
	return payload("{type: object, required: [f], properties: {f: " + schema + ", note: {type: string}}}")
}

func TestPayloads(t *testing.T) {
	open := field("{type: string, enum: [a, b]}")
	open.top = "x-evgen: {enums: open}"
	lenient := field("{type: string, format: date-time}")
	lenient.top = "x-evgen: {times: lenient}"
	variant := func(kind, amount string) string {
		return "{type: object, required: [kind, " + kind + "], properties: {kind: {const: " + kind + "}, " + kind + ": {type: " + amount + "}}}"
	}
	runPairs(t, []pairCase{
		{"narrower", "", field("{type: integer, minimum: 0, maximum: 500}"), field("{type: number}"), ""},
		{"more digits than a float64", "", field("{type: integer}"), field("{type: number}"), "warning payload /f ="},
		{
			"a tag that only the receiver knows", "", payload("{type: object, required: [kind], properties: {kind: {type: string}}}"),
			payload("{discriminator: kind, anyOf: [" + variant("x", "string") + ", {type: object}]}"), "warning undeclared /x =",
		},
		{"type", "", field("{type: string}"), field("{type: integer}"), "error payload /f ="},
		{"null", "", field("{type: [string, 'null']}"), field("{type: string}"), "error payload /f ="},
		{"fraction", "", field("{type: number, minimum: 0, maximum: 9}"), field("{type: integer}"), "error payload /f ="},
		{"int32", "", field("{type: integer, minimum: 0}"), field("{type: integer, format: int32}"), "error payload /f ="},
		{"enum", "", field("{enum: [a, b, c]}"), field("{enum: [a, b]}"), "error payload /f ="},
		{"length", "", field("{type: string, pattern: '^[a-z]+$'}"), field("{type: string, maxLength: 40}"), "error payload /f ="},
		{"format", "", field("{type: string}"), field("{type: string, format: uuid}"), "error payload /f ="},
		{"pattern", "", field("{type: string, pattern: '^[A-Z]+$'}"), field("{type: string, pattern: '^[0-9]+$'}"), "error payload /f ="},
		{"pattern within another", "", field("{type: string, pattern: '^a+$'}"), field("{type: string, pattern: '^[ab]+$'}"), "unknown payload /f"},
		{"items", "", field("{type: array, items: {type: string}}"), field("{type: array, items: {type: boolean}}"), "error payload /f/* ="},
		{"repeats", "", field("{type: array}"), field("{type: array, uniqueItems: true}"), "error payload /f ="},
		{"map", "", field("{type: object, additionalProperties: {type: string}}"), field("{additionalProperties: {type: boolean}}"), "error payload /f/* ="},
		{"closed", "", field("{type: object}"), field("{additionalProperties: false}"), "error payload /f ="},
		{"required", "", field("{type: object}"), field("{required: [id]}"), "error payload /f/id ="},
		{
			"one variant", "", payload("{oneOf: [" + variant("x", "string") + "," + variant("y", "string") + "]}"),
			payload("{oneOf: [" + variant("x", "string") + "," + variant("y", "boolean") + "]}"), "error payload =",
		},
		{"undeclared", "", field("{type: object}"), field("{properties: {id: {type: string}}}"), "warning undeclared /f/id ="},
		{"open enum of the receiver", "", field("{type: string}"), open, ""},
		{"open enum of the sender", "", open, field("{type: string, enum: [b, a]}"), ""},
		{"more in an open enum", "", open, field("{type: string, enum: [a, c]}"), "error payload /f ="},
		{"lenient times", "", lenient, field("{type: string, format: date-time}"), "warning undeclared /f ="},
		{"no payload", "", side{}, field("{}"), "error payload"},
		{"any payload", "", field("{}"), side{}, ""},
		{"content type", "", side{message: "contentType: text/plain, payload: {type: string}"}, payload("{type: string}"), "error content-type"},
		{
			"xml", "", side{message: "contentType: application/xml, payload: {type: object}"},
			side{message: "contentType: application/xml, payload: {type: object, required: [a]}"}, "unknown payload",
		},
	})
}

func TestAnExampleIsShortAndShowsItsOwnFault(t *testing.T) {
	const schema = "{type: object, required: [id], properties: {id: {type: ID}, note: {type: string}, lines: {type: array, items: {type: object, properties: {n: {type: integer, minimum: 1, maximum: MOST}}}}}}"
	report := checkPair(t, "",
		payload(strings.NewReplacer("ID", "boolean", "MOST", "10").Replace(schema)), payload(strings.NewReplacer("ID", "string", "MOST", "9").Replace(schema)))
	var examples []string
	for _, f := range report.Findings {
		examples = append(examples, f.Example)
	}
	if got, want := strings.Join(examples, " "), `{"id":true} {"id":true,"lines":[{"n":10}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func headers(properties string) side {
	return side{message: "headers: {type: object, " + properties + "}"}
}

func TestHeadersAndParameters(t *testing.T) {
	region := func(name, enum string) side {
		return side{channel: "address: 'a.{" + name + "}', parameters: {" + name + ": {" + enum + "}}"}
	}
	runPairs(t, []pairCase{
		{"missing", "nats", side{}, headers("required: [tenant]"), "error headers /tenant ="},
		{"optional", "nats", side{}, headers("properties: {tenant: {type: integer}}"), ""},
		{"case", "nats", headers("required: [Tenant], properties: {Tenant: {type: string}}"), headers("required: [tenant], properties: {tenant: {type: string}}"), ""},
		{"number as text", "nats", headers("properties: {n: {type: integer}}"), headers("properties: {n: {type: string}}"), ""},
		{"text as number", "nats", headers("properties: {n: {type: string}}"), headers("properties: {n: {type: integer}}"), "error headers /n ="},
		{"digits as number", "nats", headers("properties: {n: {enum: ['1']}}"), headers("properties: {n: {type: integer}}"), ""},
		{"null on both sides", "nats", headers("required: [n], properties: {n: {type: [string, 'null']}}"), headers("required: [n], properties: {n: {type: [string, 'null']}}"), "error headers /n ="},
		{"null is left out", "nats", headers("required: [n], properties: {n: {type: [string, 'null']}}"), headers("required: [n]"), "error headers /n ="},
		{"from the envelope", "kafka", side{}, headers("required: [ce_id], properties: {ce_id: {type: string}}"), ""},
		{"no headers travel", "ws", side{}, headers("required: [tenant]"), ""},
		{"fewer values", "nats", region("r", "enum: [eu]"), region("zone", "enum: [eu, us]"), ""},
		{"more values", "nats", region("r", "enum: [eu, us]"), region("zone", "enum: [eu]"), "error parameter /zone ="},
		{"any value", "nats", region("r", ""), region("zone", "enum: [eu]"), "error parameter /zone ="},
		{"fixed value", "nats", side{channel: "address: a.us"}, region("zone", "enum: [eu]"), "error parameter /zone ="},
		{"listed fixed value", "nats", side{channel: "address: a.eu"}, region("zone", "enum: [eu]"), ""},
	})
}

func TestIdentifying(t *testing.T) {
	const none = "x-evgen: {envelope: none}"
	extension := func(keys string) side { return side{message: "x-evgen: {" + keys + "}"} }
	text := "payload: {type: object, required: [a], properties: {a: {type: string}}}"
	tagged := func(tag string) string {
		return "payload: {type: object, required: [t], properties: {t: {const: " + tag + "}}}"
	}
	runPairs(t, []pairCase{
		{"another name", "nats", side{message: "name: x"}, side{message: "name: y"}, "error unknown-message"},
		{"one more", "nats", side{others: "n: {}"}, side{message: "name: m"}, "error unknown-message"},
		{"one more, skipped", "nats", side{others: "n: {}"}, side{message: "name: m", operation: "x-evgen: {unknownMessages: skip}"}, ""},
		{"all skipped", "nats", side{message: "name: x"}, side{message: "name: m", operation: "x-evgen: {unknownMessages: skip}"}, "warning unread; warning unsent"},
		{
			"listed and not taken", "nats", side{others: "n: {payload: {type: string}}"},
			side{others: "n: {payload: {type: integer}}", operation: "messages: [{$ref: '#/channels/c/messages/m'}]"}, "",
		},
		{"no type is sent", "nats", side{top: none, message: "name: x"}, side{message: "name: y"}, ""},
		{"by constants", "ws", side{message: tagged("x")}, side{message: "name: y, " + tagged("x"), others: "n: {" + tagged("z") + "}"}, ""},
		{"fits none", "ws", side{message: "name: x, " + tagged("x")}, side{message: tagged("y"), others: "n: {" + tagged("z") + "}"}, "error unknown-message ="},
		{"its namesake is meant", "ws", field("{type: string}"), side{message: field("{type: integer}").message, others: "n: {payload: {}}"}, "error payload /f ="},
		{"fits two", "ws", side{message: text}, side{message: text, others: "n: {" + text + "}"}, "error ambiguous ="},
		{"version", "nats", extension("version: 2"), extension("version: 1"), "error version"},
		{"any version", "nats", extension("version: 2"), side{}, ""},
		{"encrypted", "nats", extension("encrypt: true"), side{}, "error encryption"},
		{"not encrypted", "nats", side{}, extension("encrypt: true"), "error encryption"},
		{"flat", "nats", side{top: "x-evgen: {envelope: flat}"}, side{}, "error envelope"},
		{"structured", "nats", side{top: "x-evgen: {envelope: cloudevents-structured}"}, side{}, ""},
	})
}

func TestKeysAndReplies(t *testing.T) {
	keyed := func(key string) side {
		s := payload("{type: object, properties: {a: {type: string}, b: {type: string}}}")
		if key != "" {
			s.message += ", x-evgen: {key: '$message.payload#/" + key + "'}"
		}
		return s
	}
	keySchema := func(schema string) side { return side{message: "bindings: {kafka: {key: " + schema + "}}"} }
	avroKey := func(id string) side {
		return keySchema("{type: record, name: K, fields: [{name: id, type: " + id + "}]}")
	}
	correlated := func(header string) side {
		return side{message: "correlationId: {location: '$message.header#/" + header + "'}"}
	}
	request := func(address, schema string) side {
		return side{
			operation: "reply: {channel: {$ref: '#/components/channels/r'}}",
			top:       "components: {channels: {r: {address: " + address + ", messages: {answer: {payload: " + schema + "}}}}}",
		}
	}
	runPairs(t, []pairCase{
		{"same key", "kafka", keyed("a"), keyed("a"), ""},
		{"another key", "nats", keyed("a"), keyed("b"), "error key"},
		{"no key on Kafka", "kafka", keyed(""), keyed("a"), "error key"},
		{"no key on NATS", "nats", keyed(""), keyed("a"), ""},
		{"key schema", "kafka", keySchema("{type: string}"), keySchema("{type: string, format: uuid}"), "error key ="},
		{"key type", "kafka", keySchema("{type: string}"), keySchema("{type: integer}"), "warning key"},
		{"Avro key", "kafka", avroKey("string"), avroKey("int"), "error key id ="},
		{"correlation id", "nats", correlated("a"), correlated("b"), "warning correlation-id"},
		{"reply", "nats", request("null", "{type: string}"), request("null", "{enum: [a]}"), ""},
		{"reply elsewhere", "nats", request("r", "{}"), request("q", "{}"), "error reply"},
		{"no reply", "kafka", request("r", "{}"), side{}, "error reply"},
		{"no request", "nats", side{}, request("null", "{}"), "error reply"},
	})
	report := checkPair(t, "nats", request("null", "{type: integer}"), request("null", "{type: string}"))
	if f := report.Findings; len(f) != 1 || f[0].Sender != "B" || f[0].Message != "answer" || f[0].Example == "" {
		t.Errorf("a reply of another type: %s", report.Text())
	}
}

func TestAvroAndProtobuf(t *testing.T) {
	avro := func(binding, fields string) side {
		return side{message: binding + "payload: {schemaFormat: 'application/vnd.apache.avro;version=1.9.0', schema: {type: record, name: R, fields: [" + fields + "]}}"}
	}
	const framed = "bindings: {kafka: {schemaIdLocation: payload}}, "
	const a, b = "{name: a, type: string}", "{name: b, type: int, default: 0}"
	proto := func(message string) side {
		return side{message: `payload: {schemaFormat: 'application/vnd.google.protobuf;version=3', schema: 'syntax = "proto3"; message ` + message + `'}`}
	}
	runPairs(t, []pairCase{
		{"same", "kafka", avro("", a), avro("", a), ""},
		{"resolved", "kafka", avro(framed, a+","+b), avro(framed, a), ""},
		{"default", "kafka", avro(framed, a), avro(framed, a+","+b), "warning payload R.b"},
		{"no id to resolve by", "kafka", avro("", a), avro("", a+","+b), "error payload =; warning payload R.b"},
		{"type", "kafka", avro(framed, a), avro(framed, "{name: a, type: int}"), "error payload a ="},
		{"no registry", "kafka", avro(framed, a), avro("", a), "error envelope"},
		{"against JSON", "kafka", avro("", a), payload("{type: object}"), "error content-type"},
		{"more fields", "kafka", proto("M { string a = 1; int32 b = 2; }"), proto("N { string a = 1; }"), ""},
		{"fewer fields", "kafka", proto("M { string a = 1; }"), proto("M { string a = 1; int32 b = 2; }"), "warning payload M.b"},
		{"nested names", "kafka", proto("M { message X { bool c = 1; } X a = 1; }"), proto("M { message Y { bool c = 1; } Y a = 1; }"), ""},
		{"wider", "kafka", proto("M { int64 a = 1; }"), proto("M { int32 a = 1; }"), "warning payload M.a"},
		{"number", "kafka", proto("M { string a = 1; }"), proto("M { string a = 2; }"), "error payload M.a"},
		{"text as a message", "kafka", proto("M { string a = 1; }"), proto("M { message X {} X a = 1; }"), "error payload M.a ="},
	})
}

func TestSettings(t *testing.T) {
	channel := func(keys string) side { return side{channel: "address: a, " + keys} }
	runPairs(t, []pairCase{
		{"stream", "nats", channel("x-evgen: {stream: S, maxAge: 1h}"), channel("x-evgen: {stream: S, maxAge: 2h}"), "error settings maxAge"},
		{"same age", "nats", channel("x-evgen: {stream: S, maxAge: 1h}"), channel("x-evgen: {stream: S, maxAge: 60m}"), ""},
		{"left out", "nats", channel("x-evgen: {stream: S, maxAge: 1h}"), side{}, ""},
		{"two streams", "nats", channel("x-evgen: {stream: S}"), channel("x-evgen: {stream: T}"), "error settings stream"},
		{"not on NATS", "kafka", channel("x-evgen: {stream: S}"), channel("x-evgen: {stream: T}"), ""},
		{"not durable", "nats", channel("x-evgen: {durable: false}"), side{}, "warning settings durable"},
		{"topic", "kafka", channel("bindings: {kafka: {partitions: 3}}"), channel("bindings: {kafka: {partitions: 6}}"), "error settings partitions"},
		{
			"exchange", "amqp", channel("bindings: {amqp: {exchange: {name: e, type: topic}}}"),
			channel("bindings: {amqp: {exchange: {name: e, type: direct}}}"), "error settings type",
		},
	})
}
