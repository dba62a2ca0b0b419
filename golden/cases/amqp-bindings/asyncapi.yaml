# Each field of a binding is honoured, for its own operation alone, or gets a warning.
# golden/interop runs this package against RabbitMQ.
asyncapi: 3.0.0
info: {title: Till, version: 1.0.0}
defaultContentType: application/json
servers:
  broker: {host: 127.0.0.1, protocol: amqp}
channels:
  till:
    address: till
    bindings:
      amqp:
        is: routingKey
        queue: {name: ignored}
    messages:
      status:
        bindings:
          amqp: {messageType: till.status, contentEncoding: gzip}
        payload: {type: object, required: [up], properties: {up: {type: boolean}}}
      payment:
        payload: {type: object, required: [card], properties: {card: {type: string}}}
  prices:
    address: till.prices
    bindings:
      amqp:
        is: queue
        queue: {durable: true, arguments: {x-max-length: 10}}
    messages:
      item:
        payload: {type: object, required: [cents], properties: {cents: {type: integer}}}
  totals:
    address: null
    messages:
      total:
        payload: {type: object, required: [cents], properties: {cents: {type: integer}}}
operations:
  sendStatus:
    action: send
    channel: {$ref: '#/channels/till'}
    messages: [$ref: '#/channels/till/messages/status']
    bindings:
      amqp: {expiration: 60000, deliveryMode: 1, cc: [till.public], mandatory: false, userId: guest}
  sendPayment:
    action: send
    channel: {$ref: '#/channels/till'}
    messages: [$ref: '#/channels/till/messages/payment']
    bindings:
      amqp: {deliveryMode: 2, mandatory: true}
  quote:
    action: receive
    channel: {$ref: '#/channels/prices'}
    reply:
      channel: {$ref: '#/channels/totals'}
    bindings:
      amqp: {ack: false}
