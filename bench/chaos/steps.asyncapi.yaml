asyncapi: 3.0.0
info:
  title: Chaos
  version: 1.0.0
  description: Sets nothing about delivery or storage, so that the defaults are what is tried.
defaultContentType: application/json

servers:
  nats: {host: '127.0.0.1:4222', protocol: nats}
  kafka: {host: '127.0.0.1:9092', protocol: kafka}
  rabbit: {host: '127.0.0.1:5672', protocol: amqp}
  mqtt: {host: '127.0.0.1:1883', protocol: mqtt}
  redis: {host: '127.0.0.1:6379', protocol: redis}

channels:
  keyed:
    address: chaos.keyed
    messages:
      keyedStep:
        name: step.keyed
        payload: {$ref: '#/components/schemas/Step'}
        x-evgen: {key: $message.payload#/key}
  plain:
    address: chaos.plain
    messages:
      plainStep:
        name: step.plain
        payload: {$ref: '#/components/schemas/Step'}

operations:
  sendKeyed: {action: send, channel: {$ref: '#/channels/keyed'}}
  takeKeyed: {action: receive, channel: {$ref: '#/channels/keyed'}}
  sendPlain: {action: send, channel: {$ref: '#/channels/plain'}}
  takePlain: {action: receive, channel: {$ref: '#/channels/plain'}}

components:
  schemas:
    Step:
      type: object
      required: [key, number, fate, padding]
      properties:
        key: {type: string, minLength: 1}
        number: {type: integer, minimum: 0, description: Counts the events of a run in publish order.}
        fate: {type: string, description: Tells the handler what to do.}
        padding: {type: string}
