asyncapi: 3.0.0
id: urn:example:plant
info: {title: Plant, version: 1.0.0}
defaultContentType: application/json
servers:
  rabbit: {host: 127.0.0.1, protocol: amqp}
  mosquitto: {host: 127.0.0.1, protocol: mqtt}
  web: {host: 127.0.0.1, protocol: ws}
channels:
  readings:
    address: plant/{line}/reading
    servers: [$ref: '#/servers/mosquitto']
    parameters: {line: {}}
    messages: {reading: {$ref: '#/components/messages/reading'}}
  speed:
    address: plant/{line}/speed
    servers: [$ref: '#/servers/mosquitto']
    parameters: {line: {}}
    messages: {speed: {$ref: '#/components/messages/speed'}}
  recipes:
    address: recipes
    servers: [$ref: '#/servers/mosquitto', $ref: '#/servers/web']
    x-evgen: {envelope: cloudevents-structured}
    messages:
      recipe:
        x-evgen: {encrypt: true}
        payload: {type: object, required: [steps], properties: {steps: {type: string}}}
  batches:
    address: batch.{line}
    servers: [$ref: '#/servers/rabbit']
    parameters: {line: {}}
    bindings:
      amqp: {is: routingKey, exchange: {name: plant, type: topic}}
    messages: {reading: {$ref: '#/components/messages/reading'}}
  jobs:
    address: jobs
    servers: [$ref: '#/servers/rabbit']
    bindings:
      amqp: {queue: {name: plant-jobs, durable: true}}
    messages: {speed: {$ref: '#/components/messages/speed'}}
  panel:
    address: /panel
    servers: [$ref: '#/servers/web']
    bindings:
      ws:
        query: {type: object, required: [shift], properties: {shift: {enum: [day, night]}}}
        headers: {type: object, required: [X-Site], properties: {X-Site: {type: string, default: north}}}
    messages:
      reading: {$ref: '#/components/messages/reading'}
      speed: {$ref: '#/components/messages/speed'}
operations:
  recordReading: {action: receive, channel: {$ref: '#/channels/readings'}}
  setSpeed:
    action: send
    channel: {$ref: '#/channels/speed'}
    bindings: {mqtt: {qos: 2, retain: true}}
  sendRecipe: {action: send, channel: {$ref: '#/channels/recipes'}}
  recordBatch: {action: receive, channel: {$ref: '#/channels/batches'}}
  queueJob: {action: send, channel: {$ref: '#/channels/jobs'}}
  adjust:
    action: receive
    channel: {$ref: '#/channels/panel'}
    messages: [$ref: '#/channels/panel/messages/speed']
  show:
    action: send
    channel: {$ref: '#/channels/panel'}
    messages: [$ref: '#/channels/panel/messages/reading']
components:
  messages:
    reading:
      payload: {type: object, required: [celsius], properties: {celsius: {type: integer, minimum: -273}}}
    speed:
      payload: {type: object, required: [rpm], properties: {rpm: {type: integer}}}
