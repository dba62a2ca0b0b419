asyncapi: 3.0.0
info:
  title: Bench
  version: 1.0.0
  description: The same order with and without a key. Nothing is set about delivery.
defaultContentType: application/json

servers:
  nats: {host: '127.0.0.1:4222', protocol: nats}
  kafka: {host: '127.0.0.1:9092', protocol: kafka}

channels:
  plain:
    address: orders.plain
    messages:
      created:
        name: order.created
        payload: {$ref: '../../examples/orders/orders.asyncapi.yaml#/components/schemas/Order'}
  keyed:
    address: orders.keyed
    messages:
      changed:
        name: order.changed
        payload: {$ref: '../../examples/orders/orders.asyncapi.yaml#/components/schemas/Order'}
        x-evgen: {key: $message.payload#/orderId}

operations:
  sendPlain: {action: send, channel: {$ref: '#/channels/plain'}}
  takePlain: {action: receive, channel: {$ref: '#/channels/plain'}}
  sendKeyed: {action: send, channel: {$ref: '#/channels/keyed'}}
  takeKeyed: {action: receive, channel: {$ref: '#/channels/keyed'}}
