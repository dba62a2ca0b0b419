# Avro with no registry, for Peer.java.
asyncapi: 3.0.0
info: {title: Ferry, version: 1.0.0}
servers:
  kafka: {host: "localhost:9092", protocol: kafka}
channels:
  crossings:
    address: java.crossings
    bindings:
      kafka: {partitions: 7}
    messages:
      crossing:
        name: crossing
        bindings:
          kafka:
            key: {$ref: route.avsc}
        headers:
          type: object
          required: [vessel, attempt]
          properties:
            vessel: {type: string}
            attempt: {type: integer}
        payload: {$ref: crossing.avsc}
operations:
  sendCrossing: {action: send, channel: {$ref: "#/channels/crossings"}}
  onCrossing: {action: receive, channel: {$ref: "#/channels/crossings"}}
