# Each logical type, roots that are no record, and names that clash in Go.
asyncapi: 2.6.0
info: {title: Awkward Avro, version: 1.0.0}
channels: {}
components:
  messageTraits:
    avro: &avro {schemaFormat: application/vnd.apache.avro;version=1.9.0}
  messages:
    logical:
      <<: *avro
      payload: &logical
        type: record
        name: Catalog
        fields:
          - {name: date, type: &date {type: int, logicalType: date}}
          - {name: timeMillis, type: &millis {type: int, logicalType: time-millis}}
          - {name: timeMicros, type: {type: long, logicalType: time-micros}}
          - {name: nanos, type: {type: long, logicalType: timestamp-nanos}}
          - {name: local, type: {type: long, logicalType: local-timestamp-millis}}
          - {name: uuid, type: {type: string, logicalType: uuid}}
          - {name: uuidBytes, type: {type: fixed, name: ID, size: 16, logicalType: uuid}}
          - {name: money, type: {type: fixed, name: Money, size: 4, logicalType: decimal, precision: 8, scale: 2}}
          - {name: span, type: {type: fixed, name: Span, size: 12, logicalType: duration}}
          - {name: unheardOf, type: {type: long, logicalType: unheard-of}}
          - {name: javaString, type: {type: string, avro.java.string: String}}
          - {name: nothing, type: "null"}
          - {name: single, type: [string]}
          - {name: nullLast, type: [float, "null"]}
          - {name: maybeBytes, type: ["null", bytes]}
          - {name: maybeList, type: ["null", {type: array, items: ["null", Money]}]}
          - {name: maybeMap, type: ["null", {type: map, values: ["null", double]}]}
          - {name: next, type: ["null", Catalog]}
    logicalAsJSON: {<<: *avro, contentType: application/avro+json, payload: *logical}
    logicalInAUnion:
      <<: *avro
      payload: [*logical, *date, Money, Span, ID, boolean, bytes, float, "null", {type: enum, name: a.Kind, symbols: [a, A, _]}, {type: enum, name: b.Kind, symbols: [type]}]
    times: {<<: *avro, payload: [*millis, {type: long, logicalType: timestamp-millis}, {type: string, logicalType: uuid}]}
    text: {<<: *avro, payload: {type: string}}
    list: {<<: *avro, payload: {type: array, items: [int, long]}}
    optional: {<<: *avro, payload: ["null", {type: record, name: error, fields: [{name: user_id, type: int}, {name: userId, type: int}, {name: _, type: int}]}]}
    empty: {<<: *avro, payload: {type: record, name: Publisher, fields: []}}
