package main

import (
	"strconv"
	"strings"
)

// A shape is one way for a document to grow. files returns a document of n parts as api.yaml, with what it
// refers to. Two editions differ in every part, which is the most work that diff can be given.
type shape struct {
	name  string
	parts int
	files func(n, edition int) map[string]string
}

var shapes = []shape{
	{"channels", 100, channels},
	{"shared", 100, shared},
	{"changed", 100, changed},
	{"tenants", 100, tenants},
	{"fields", 500, fields},
	{"enum", 2000, enum},
	{"union", 50, union},
	{"proto", 100, proto},
}

const preamble = `asyncapi: 3.0.0
info: {title: Synthetic, version: 1.0.0}
servers:
  local: {host: '127.0.0.1:4222', protocol: nats}
`

// each repeats a text with ~ as the number of the part, and @ as the edition.
func each(n, edition int, text string) string {
	var b strings.Builder
	text = strings.ReplaceAll(text, "@", strconv.Itoa(edition))
	for i := range n {
		b.WriteString(strings.ReplaceAll(text, "~", strconv.Itoa(i)))
	}
	return b.String()
}

// routes gives each message a channel that is both sent and received.
func routes(n int) string {
	return preamble + "channels:\n" + each(n, 0, `  topic~:
    address: shop.topic~.{region}
    parameters: {region: {enum: [eu, us]}}
    messages: {event~: {$ref: '#/components/messages/event~'}}
`) + "operations:\n" + each(n, 0, `  send~: {action: send, channel: {$ref: '#/channels/topic~'}}
  handle~: {action: receive, channel: {$ref: '#/channels/topic~'}}
`) + "components:\n  messages:\n"
}

// single is a document of one message, whose payload is the schema that follows.
var single = routes(1) + "    event0: {payload: {$ref: '#/components/schemas/Payload'}}\n  schemas:\n    Payload:\n"

func channels(n, edition int) map[string]string {
	return map[string]string{"api.yaml": routes(n) + each(n, edition, `    event~:
      x-evgen: {key: '$message.payload#/id'}
      payload: {$ref: '#/components/schemas/Record~'}
      examples: [{payload: {id: 5f0c6a52-3d55-4c4e-9a39-0c6f6f1d2b7e, state: open}}]
`) + `  schemas:
    Money:
      type: object
      required: [cents, currency]
      properties: {cents: {type: integer}, currency: {type: string, pattern: '^[A-Z]{3}$'}}
` + each(n, edition, `    Record~:
      type: object
      description: The record of topic ~.
      required: [id, state]
      properties:
        id: {type: string, format: uuid}
        state: {type: string, enum: [open, closed, state@]}
        at: {type: string, format: date-time}
        note: {type: [string, 'null'], maxLength: 20@}
        total: {$ref: '#/components/schemas/Money'}
        lines:
          type: array
          items:
            type: object
            properties: {sku: {type: string, minLength: 1}, count: {type: integer, minimum: 1}}
`)}
}

// shared has one large schema in every message.
func shared(n, edition int) map[string]string {
	return map[string]string{"api.yaml": routes(n) + each(n, edition, `    event~:
      payload:
        type: object
        properties: {common: {$ref: '#/components/schemas/Common'}, note: {type: string, maxLength: 10@}}
`) + "  schemas:\n    Common:\n      type: object\n      properties:\n" + each(n, edition, "        field~: {type: string}\n")}
}

// changed is shared with a last field that differs between the editions.
func changed(n, edition int) map[string]string {
	files := shared(n, edition)
	files["api.yaml"] += each(1, edition, "        last: {type: string, maxLength: 10@}\n")
	return files
}

// tenants is channels with addresses that start and end with a parameter.
func tenants(n, edition int) map[string]string {
	rewrite := strings.NewReplacer("address: shop.", "address: '{tenant}.", ".{region}\n", ".{region}'\n", "parameters: {", "parameters: {tenant: {}, ")
	return map[string]string{"api.yaml": rewrite.Replace(channels(n, edition)["api.yaml"])}
}

func fields(n, edition int) map[string]string {
	return map[string]string{"api.yaml": single + "      type: object\n      required:\n" + each(n, edition, "        - field~\n") +
		"      properties:\n" + each(n, edition, "        field~: {type: string, maxLength: 10@}\n        edition@extra~: {type: integer}\n")}
}

func enum(n, edition int) map[string]string {
	return map[string]string{"api.yaml": single + "      type: string\n      enum:\n" + each(n, edition, "        - edition@-value~\n")}
}

func union(n, edition int) map[string]string {
	return map[string]string{"api.yaml": single + "      oneOf:\n" + each(n, edition, "        - $ref: '#/components/schemas/Kind~'\n") +
		each(n, edition, `    Kind~:
      type: object
      required: [kind]
      properties: {kind: {const: kind~}, value~: {type: string, maxLength: 10@}}
`)}
}

func proto(n, edition int) map[string]string {
	return map[string]string{
		"api.yaml": routes(n) + each(n, edition, `    event~:
      payload:
        schemaFormat: application/vnd.google.protobuf;version=3
        schema: {$ref: 'shop.proto#Record~'}
`),
		"shop.proto": "syntax = \"proto3\";\npackage shop;\n" + each(n, edition, `// The record of topic ~.
message Record~ {
  string id = 1;
  int64 cents = 2;
  repeated string tags = 3;
  string note@ = 1@;
}
`),
	}
}
