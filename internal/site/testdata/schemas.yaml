asyncapi: 3.0.0
info: {title: Schemas, version: 1.0.0}
channels:
  all:
    address: all
    messages:
      rules:
        payload:
          type: object
          required: [code, elsewhere]
          additionalProperties: false
          properties:
            code: {type: string, minLength: 3, maxLength: 3, pattern: '^[A-Z]+$', description: An **ISO** code}
            elsewhere: {type: integer, format: int32, minimum: 1, exclusiveMaximum: 10, default: 5, deprecated: true}
            tags: {type: array, uniqueItems: true, items: {enum: [a, b]}}
            note: {anyOf: [{type: string, maxLength: 9}, {type: 'null'}]}
            labels: {type: object, additionalProperties: {type: number}}
            pair: {type: array, items: [{type: string}, false]}
      tree: {payload: {$ref: '#/components/schemas/Node'}}
      pets: {payload: {$ref: '#/components/schemas/Pet'}}
      choice:
        payload:
          oneOf: [{type: string}, {type: object, properties: {card: {type: string}}}]
          if: {required: [card]}
          then: {required: [expiry]}
      avro:
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema:
            type: record
            name: Link
            fields:
              - {name: at, type: {type: long, logicalType: timestamp-millis}, doc: When}
              - {name: next, type: ['null', Link], default: null}
      proto:
        payload:
          schemaFormat: application/vnd.google.protobuf;version=3
          schema: |
            syntax = "proto3";
            message Reading {
              enum Unit { NONE = 0; LUX = 1; }
              // In order
              repeated sint32 levels = 4;
              Unit unit = 7;
            }
      wrong:
        payload: {type: object, required: [count], properties: {count: {type: integer, minimum: 7, maximum: 7}}}
        examples: [{payload: {count: 1}}]
components:
  schemas:
    Node:
      type: object
      properties:
        children: {type: array, items: {$ref: '#/components/schemas/Node'}}
    Pet:
      type: object
      discriminator: kind
      required: [kind]
      properties: {kind: {type: string}}
    Cat:
      allOf:
        - $ref: '#/components/schemas/Pet'
        - properties: {lives: {type: integer}}
