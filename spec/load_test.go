package spec_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestVersion2(t *testing.T) {
	doc := load(t, v2+`
defaultContentType: application/json
servers:
  prod:
    url: 'wss://{host}:443/feed?v=1'
    protocol: WSS
    variables: {host: {default: a, enum: [a, b]}}
    security: [{token: []}]
channels:
  loads/{drum}:
    servers: [prod]
    parameters: {drum: {schema: {type: integer}, location: '$message.payload#/a~1b'}}
    publish:
      message:
        oneOf:
          - {name: named, messageId: other}
          - {messageId: identified}
          - $ref: '#/components/messages/keyed'
          - {payload: {type: string}}
    subscribe: {operationId: report, message: {contentType: text/plain}}
  other:
    subscribe: {message: {$ref: '#/components/messages/keyed'}}
components:
  securitySchemes: {token: {type: httpApiKey, in: header, name: X-Token}}
  messages: {spare: {}, keyed: {}}
`)
	equal(t, "messages", names(doc.Messages), "named identified keyed loads/{drum}.publish.4 loads/{drum}.subscribe spare")
	equal(t, "channels of a shared message", doc.Messages[2].Channels, doc.Channels)
	equal(t, "content types", []string{doc.Messages[0].ContentType, doc.Messages[4].ContentType}, []string{"application/json", "text/plain"})
	equal(t, "entity of a made-up name", doc.Messages[4].Ext.Entity, "")
	publish, subscribe := doc.Operations[0], doc.Operations[1]
	equal(t, "publish", []any{publish.Action, publish.Name, publish.Unnamed}, []any{spec.Receive, "receive loads/{drum}", true})
	equal(t, "subscribe", []any{subscribe.Action, subscribe.Name, subscribe.Unnamed}, []any{spec.Send, "report", false})
	p, s := doc.Channels[0].Parameters[0], doc.Channels[0].Servers[0]
	equal(t, "parameter", []any{p.Schema.Types, p.Location.In, p.Location.Path}, []any{spec.TypeInteger, spec.InPayload, []string{"a/b"}})
	equal(t, "server", []string{s.Protocol, s.Scheme, s.Host, s.Pathname, s.Variables[0].Default, s.Security[0].Parameter},
		[]string{"wss", "wss", "{host}:443", "/feed?v=1", "a", "X-Token"})
}

func TestVersion3(t *testing.T) {
	doc := load(t, v3+`
x-evgen: {envelope: flat}
channels:
  asks:
    address: 'ask.{zone}.{zone}'
    parameters: {zone: {enum: [eu], default: eu}}
    messages: {ask: {}, alias: {$ref: '#/components/messages/order.created'}}
    bindings: {kafka: {$ref: '#/x-kafka'}}
    x-evgen: {stream: ASKS, retention: workqueue, maxAge: 1d12h, maxBytes: 2GiB, maxMessages: 9, replicas: 3}
  answers: {$ref: '#/components/channels/answers'}
  echoes: {$ref: '#/components/channels/answers'}
operations:
  serve:
    action: receive
    channel: {$ref: '#/channels/asks'}
    messages: [{$ref: '#/channels/asks/messages/alias'}]
    reply: {channel: {$ref: '#/channels/echoes'}, address: {location: '$message.header#/replyTo'}}
    traits: [{x-evgen: {group: g, maxDeliver: 2}}]
    x-evgen: {maxDeliver: 3, deliver: {sequence: 7}, backoff: [1s, 1.5m], ackWait: 30s, deadLetter: false}
  answer:
    action: send
    channel: {$ref: '#/channels/answers'}
    messages: [{$ref: '#/channels/answers/messages/answer'}]
x-kafka: {topic: asks}
components:
  channels:
    answers: {address: null, messages: {answer: {}}, x-evgen: {envelope: none, durable: false}}
  messages:
    order.created: {x-evgen: {key: '$message.header#/id', version: 2, encrypt: true, action: placed}}
`)
	asks, echoes, serve := doc.Channels[0], doc.Channels[2], doc.Operations[0]
	equal(t, "messages", names(doc.Messages), "ask order.created answer")
	equal(t, "listed", names(serve.Messages)+"|"+names(serve.Reply.Messages), "order.created|answer")
	equal(t, "reply", []any{serve.Reply.Channel == echoes, echoes.Dynamic, serve.Reply.Address.Path}, []any{true, true, []string{"replyTo"}})
	equal(t, "parameters", []any{len(asks.Parameters), asks.Parameters[0].Schema.Enum[0].Text}, []any{1, "eu"})
	equal(t, "binding", asks.Bindings["kafka"].Get("topic").Str(), "asks")
	equal(t, "channel", asks.Ext, spec.ChannelExt{
		Pos: asks.Ext.Pos, Envelope: spec.EnvelopeFlat, EnvelopeStated: true, Stream: "ASKS", Retention: spec.RetainWorkQueue,
		MaxAge: 36 * time.Hour, MaxBytes: 2 << 30, MaxMessages: 9, Replicas: 3,
	})
	equal(t, "transient channel", echoes.Ext, spec.ChannelExt{Pos: echoes.Ext.Pos, Envelope: spec.EnvelopeNone, EnvelopeStated: true, Durable: new(false)})
	equal(t, "delivery", serve.Delivery, spec.Delivery{
		Pos: serve.Delivery.Pos, Group: "g", MaxDeliver: 3, Deliver: spec.Deliver{Policy: spec.DeliverFromSequence, Sequence: 7},
		Backoff: []time.Duration{time.Second, 90 * time.Second}, AckWait: 30 * time.Second, DiscardDeadLetters: true,
	})
	ext := doc.Messages[1].Ext
	equal(t, "message", []any{ext.Entity, ext.Action, ext.Version, ext.Encrypt, ext.Key.In}, []any{"order", "placed", 2, true, spec.InHeader})
}

func TestTraitsApplyInEachVersionsOrder(t *testing.T) {
	const rest = `
channels: {}
components:
  schemas:
    Routing: {type: object, properties: {tower: {type: string, maxLength: 4}}}
  messages:
    probe:
      contentType: own
      headers: {properties: {tower: {maxLength: 8}}}
      traits:
        - {summary: first, contentType: first, headers: {$ref: '#/components/schemas/Routing'}}
        - {summary: second, contentType: second, headers: {properties: {ringer: {type: string}}}}
`
	for version, want := range map[string][]any{v2: {"second", "second", 4, 2, 4}, v3: {"second", "own", 8, 2, 4}} {
		doc := load(t, version+rest)
		m := doc.Messages[0]
		equal(t, version, []any{
			m.Summary, m.ContentType, *m.Headers.Property("tower").Schema.MaxLength, len(m.Headers.Properties),
			*doc.Schemas[0].Property("tower").Schema.MaxLength,
		}, want)
	}
}

func TestAnchorsGiveTheModelOfTheSpelledOutDocument(t *testing.T) {
	const head = v3 + "components:\n  schemas:\n"
	sameModel(t,
		load(t, head+"    A: &a {type: object, properties: {x: &x {enum: [on]}, y: *x}}\n    B: {<<: *a, title: B}\n    C: *a"),
		load(t, head+`    A: {type: object, properties: {x: {enum: ["on"]}, y: {enum: ["on"]}}}
    B: {type: object, properties: {x: {enum: ["on"]}, y: {enum: ["on"]}}, title: B}
    C: {type: object, properties: {x: {enum: ["on"]}, y: {enum: ["on"]}}}`))
}

func TestForeignPayloads(t *testing.T) {
	document := v3 + `
components:
  messages:
    a: {payload: {schemaFormat: 'application/vnd.apache.avro;version=1.9.0', schema: {$ref: a.avsc}}}
    b: {payload: {schemaFormat: 'application/vnd.google.protobuf;version=3', schema: {$ref: 'proto/shop/b.proto#/B'}}}
    c: {payload: {$ref: '#/components/schemas/C'}, x-go-type: example.com/pb.C}
    d: {payload: {$ref: proto/shop/b.proto}}
    e: {payload: {schemaFormat: application/xml, schema: {$ref: e.xml}}}
  schemas:
    C: {schemaFormat: application/vnd.google.protobuf, schema: 'message C {}'}
`
	const b = "import \"shop/money.proto\";\nmessage B {}"
	others := []string{
		"a.avsc", `{"type":"record","name":"A","fields":[{"name":"k","type":{"$ref":"k.avsc"}}]}`, "k.avsc", `"string"`,
		"proto/shop/b.proto", b, "proto/shop/money.proto", "message Money {}\r\n", "e.xml", "<a: b: c/>",
	}
	var diags diag.List
	doc := spec.Load("api.yaml", folder(document, others...), &diags)
	equal(t, "problems", fmt.Sprint(diags.All()),
		"[api.yaml:10:33: warning: evgen does not read this schema's language, so the payload stays bytes and is not checked]")
	m := doc.Messages
	equal(t, "avro", string(m[0].Foreign.Node.JSON()), `{"type":"record","name":"A","fields":[{"name":"k","type":"string"}]}`)
	equal(t, "file", *m[1].Foreign, spec.ForeignSchema{
		Pos: m[1].Foreign.Pos, Language: spec.Protobuf, Format: "application/vnd.google.protobuf;version=3", Text: b,
		File: "proto/shop/b.proto", Fragment: "B", Imports: map[string]string{"shop/money.proto": "message Money {}\n"},
	})
	equal(t, "inline", []string{m[2].Foreign.Text, m[2].Foreign.GoType.Import}, []string{"message C {}", "example.com/pb"})
	equal(t, "by extension", m[3].Foreign.Language, spec.Protobuf)
	equal(t, "unknown", []any{m[4].Foreign.Language, m[4].Foreign.Text}, []any{spec.UnknownLanguage, "<a: b: c/>"})
	equal(t, "JSON schemas", len(doc.Schemas), 0)
	checkBundle(t, "api.yaml", folder(document, others...), doc)
}

func TestReadDeliveryLeavesExtraKeysToTheCaller(t *testing.T) {
	var diags diag.List
	n := source.Parse("t.yaml", []byte("{backoff: 2s, deliver: {time: 2030-01-01T01:00:00+01:00}, deadLetter: {handler: h}, own: 1}"), &diags)
	equal(t, "delivery", spec.ReadDelivery(n, &diags, "own"), spec.Delivery{
		Pos: n.Pos, Backoff: []time.Duration{2 * time.Second},
		Deliver: spec.Deliver{Policy: spec.DeliverFromTime, Time: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)},
	})
	equal(t, "errors with the extra key", diags.HasErrors(), false)
	spec.ReadDelivery(n, &diags)
	equal(t, "errors without it", diags.HasErrors(), true)
}
