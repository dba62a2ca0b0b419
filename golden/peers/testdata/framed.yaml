# Avro and Protobuf with schema ids, for serializers.py.
asyncapi: 3.0.0
info: {title: Ferry, version: 1.0.0}
servers:
  kafka: {host: "localhost:9092", protocol: kafka}
channels:
  avroPrefix:
    address: avro.prefix
    bindings: &single {kafka: {partitions: 1}}
    messages:
      avroPrefix:
        bindings: &prefix {kafka: {schemaIdLocation: payload}}
        payload: {$ref: crossing.avsc}
  avroHeader:
    address: avro.header
    bindings: *single
    messages:
      avroHeader:
        bindings: &header {kafka: {schemaIdLocation: header}}
        payload: {$ref: crossing.avsc}
  avroBytes:
    address: avro.bytes
    bindings: *single
    messages:
      avroBytes:
        bindings: *prefix
        payload: {schemaFormat: application/vnd.apache.avro;version=1.9.0, schema: bytes}
  avroKeyed:
    address: avro.keyed
    bindings: *single
    messages:
      avroKeyed:
        bindings:
          kafka: {schemaIdLocation: payload, key: {$ref: route.avsc}}
        payload: {$ref: crossing.avsc}
  protoPrefix:
    address: proto.prefix
    bindings: *single
    messages:
      protoPrefix: {bindings: *prefix, payload: {$ref: "ferry/v1/refund.proto#Refund"}}
  protoHeader:
    address: proto.header
    bindings: *single
    messages:
      protoHeader: {bindings: *header, payload: {$ref: "ferry/v1/refund.proto#Refund.Denial"}}
operations:
  sendAvroPrefix: {action: send, channel: {$ref: "#/channels/avroPrefix"}}
  onAvroPrefix: {action: receive, channel: {$ref: "#/channels/avroPrefix"}}
  sendAvroHeader: {action: send, channel: {$ref: "#/channels/avroHeader"}}
  onAvroHeader: {action: receive, channel: {$ref: "#/channels/avroHeader"}}
  sendProtoPrefix: {action: send, channel: {$ref: "#/channels/protoPrefix"}}
  onProtoPrefix: {action: receive, channel: {$ref: "#/channels/protoPrefix"}}
  sendProtoHeader: {action: send, channel: {$ref: "#/channels/protoHeader"}}
  onProtoHeader: {action: receive, channel: {$ref: "#/channels/protoHeader"}}
  sendAvroBytes: {action: send, channel: {$ref: "#/channels/avroBytes"}}
  onAvroBytes: {action: receive, channel: {$ref: "#/channels/avroBytes"}}
  sendAvroKeyed: {action: send, channel: {$ref: "#/channels/avroKeyed"}}
  onAvroKeyed: {action: receive, channel: {$ref: "#/channels/avroKeyed"}}
