asyncapi: 3.0.0
info:
  title: Chaos
  version: 1.0.0
  description: Sets nothing about delivery, so that the defaults are what is tried.
defaultContentType: application/json

servers:
  nats: {host: '127.0.0.1:4222', protocol: nats}
  kafka: {host: '127.0.0.1:9092', protocol: kafka}
  rabbit: {host: '127.0.0.1:5672', protocol: amqp}

channels:
  steps:
    address: chaos.steps
    messages:
      step:
        name: step
        payload: {$ref: '#/components/schemas/Step'}
        x-evgen: {key: $message.payload#/key}

operations:
  sendStep: {action: send, channel: {$ref: '#/channels/steps'}}
  takeStep: {action: receive, channel: {$ref: '#/channels/steps'}}

components:
  schemas:
    Step:
      type: object
      required: [key, number]
      properties:
        key: {type: string, minLength: 1}
        number: {type: integer, minimum: 0}
