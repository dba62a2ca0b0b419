# Each field of a binding is honoured, for its own operation alone, or gets a warning.
asyncapi: 3.0.0
info: {title: Terminal, version: 1.0.0}
defaultContentType: application/json
servers:
  broker:
    host: 127.0.0.1
    protocol: mqtt
    bindings:
      mqtt: {sessionExpiryInterval: 0, keepAlive: 0, maximumPacketSize: 1024, cleanSesion: true}
  old:
    host: 127.0.0.1
    protocol: mqtt
    protocolVersion: 3.1.1
    bindings:
      mqtt: {sessionExpiryInterval: 60, lastWill: {message: gone}}
  socket: {host: 127.0.0.1, protocol: ws}
channels:
  terminal:
    address: terminal
    servers: [{$ref: '#/servers/broker'}]
    x-evgen: {envelope: cloudevents}
    messages:
      status:
        payload: {type: object, required: [up], properties: {up: {type: boolean}}}
        bindings:
          mqtt: {payloadFormatIndicator: 1, contentType: text/x, responseTopic: terminal/answers}
      payment:
        payload: {type: object, required: [card], properties: {card: {type: string}}}
        bindings:
          mqtt: {contentType: application/json, correlationData: {type: string}, responseTopic: {type: string}}
  doors:
    address: doors/{door}
    servers: [{$ref: '#/servers/old'}]
    parameters: {door: {}}
    messages:
      door:
        payload: {type: object, required: [open], properties: {open: {type: boolean}}}
  feed:
    address: /feed
    servers: [{$ref: '#/servers/socket'}]
    bindings:
      ws:
        method: POST
        query: {type: object, required: [key], properties: {depth: {type: integer, maximum: 9}}}
        headers: {type: object, properties: {Sec-WebSocket-Protocol: {const: feed.v1}}}
operations:
  sendStatus:
    action: send
    channel: {$ref: '#/channels/terminal'}
    messages: [{$ref: '#/channels/terminal/messages/status'}]
    bindings:
      mqtt: {qos: 0, retain: true}
  sendPayment:
    action: send
    channel: {$ref: '#/channels/terminal'}
    messages: [{$ref: '#/channels/terminal/messages/payment'}]
    bindings:
      mqtt: {qos: 2, retain: false}
  sendDoor:
    action: send
    channel: {$ref: '#/channels/doors'}
    bindings:
      mqtt: {retain: true, messageExpiryInterval: 5}
  watchDoors:
    action: receive
    channel: {$ref: '#/channels/doors'}
