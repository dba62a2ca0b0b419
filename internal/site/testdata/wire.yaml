asyncapi: 3.0.0
info: {title: Wire test, version: 1.0.0}
defaultContentType: application/json
servers:
  nats: {host: 127.0.0.1, protocol: nats}
  kafka: {host: 127.0.0.1, protocol: kafka}
  rabbit: {host: 127.0.0.1, protocol: amqp}
  mqtt5: {host: 127.0.0.1, protocol: mqtt, pathname: /plant}
  mqtt3: {host: 127.0.0.1, protocol: mqtt, protocolVersion: 3.1.1}
  redis: {host: 127.0.0.1, protocol: redis}
  socket: {host: 127.0.0.1, protocol: ws, pathname: /api}
  hooks: {host: 127.0.0.1, protocol: http, pathname: /hooks}
channels:
  plain:
    address: 'orders.{region}'
    parameters: {region: {enum: [eu]}}
    messages:
      plain:
        name: order.created
        headers: {type: object, properties: {tenant: {type: string}, attempt: {type: integer}}}
        payload: {$ref: '#/components/schemas/Order'}
        examples: [{headers: {tenant: acme, attempt: 2}, payload: {id: o 1}}]
        bindings: {amqp: {messageType: creation}, mqtt: {payloadFormatIndicator: 1}}
        x-evgen: {key: $message.payload#/id, category: sales, version: 2}
  bound:
    address: 'bound.{region}.{shop}'
    parameters: {region: {enum: [eu]}, shop: {enum: [north]}}
    bindings:
      kafka: {topic: 'topic.{region}'}
      amqp: {is: routingKey, exchange: {name: shop, type: topic}}
    messages: {bound: {contentType: text/plain, payload: {type: string}, examples: [{payload: hello}]}}
  queue:
    address: work
    bindings: {amqp: {is: queue, queue: {name: jobs}}}
    x-evgen: {envelope: none, durable: false}
    messages: {queue: {payload: {$ref: '#/components/schemas/Order'}}}
  structured:
    address: structured
    x-evgen: {envelope: cloudevents-structured}
    messages: {structured: {payload: {$ref: '#/components/schemas/Order'}}}
  flat:
    address: flat
    x-evgen: {envelope: flat}
    messages: {flat: {payload: {$ref: '#/components/schemas/Order'}, x-evgen: {encrypt: true}}}
  secret:
    address: secret
    x-evgen: {stream: SECRETS}
    messages: {secret: {payload: {$ref: '#/components/schemas/Order'}, x-evgen: {encrypt: true}}}
  avro:
    address: avro
    messages:
      avro:
        contentType: application/avro
        bindings: {kafka: {schemaIdLocation: payload}}
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema: {type: record, name: Reading, fields: [{name: level, type: long}]}
        examples: [{payload: {level: 3}}]
  path:
    address: rooms/lobby
    servers: [{$ref: '#/servers/socket'}, {$ref: '#/servers/mqtt5'}]
    messages: {path: {payload: {$ref: '#/components/schemas/Order'}}}
  request:
    address: quotes
    messages: {request: {payload: {$ref: '#/components/schemas/Order'}}}
  answers:
    address: null
    messages: {answer: {payload: {type: number}}}
operations:
  sendBound:
    action: send
    channel: {$ref: '#/channels/bound'}
    bindings:
      amqp: {priority: 3, expiration: 60000, deliveryMode: 1, cc: [copy]}
      mqtt: {qos: 2, retain: true}
  ask:
    action: send
    channel: {$ref: '#/channels/request'}
    reply: {channel: {$ref: '#/channels/answers'}}
components:
  schemas:
    Order: {type: object, properties: {id: {type: string}}}
