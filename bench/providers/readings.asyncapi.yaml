asyncapi: 3.0.0
info:
  title: Bench
  version: 1.0.0
  description: One small event, as devices and feeds send them. Nothing is set about delivery.
defaultContentType: application/json

servers:
  rabbit: {host: 127.0.0.1, protocol: amqp}
  mosquitto: {host: 127.0.0.1, protocol: mqtt}
  web: {host: 127.0.0.1, protocol: ws}

channels:
  readings:
    address: readings
    messages:
      reading:
        name: reading.taken
        payload:
          type: object
          required: [sensor, takenAt, celsius, humidity, state, samples]
          properties:
            sensor: {type: string, format: uuid}
            takenAt: {type: string, format: date-time}
            celsius: {type: number, minimum: -273.15}
            humidity: {type: integer, minimum: 0, maximum: 100}
            state: {enum: [ok, drifting, failed]}
            samples: {type: array, maxItems: 64, items: {type: integer}}

operations:
  send: {action: send, channel: {$ref: '#/channels/readings'}}
  take: {action: receive, channel: {$ref: '#/channels/readings'}}
