# Messages that look alike: on a WebSocket their direction tells them apart, and elsewhere their name.
asyncapi: 3.0.0
info: {title: Desk, version: 1.0.0}
defaultContentType: application/json
servers:
  local: {host: 'localhost:8080', protocol: ws}
channels:
  chat:
    address: /chat
    messages:
      answer: {payload: {$ref: '#/components/schemas/Line'}}
      question: {payload: {$ref: '#/components/schemas/Line'}}
operations:
  reply:
    action: send
    channel: {$ref: '#/channels/chat'}
    messages: [{$ref: '#/channels/chat/messages/answer'}]
  listen:
    action: receive
    channel: {$ref: '#/channels/chat'}
    messages: [{$ref: '#/channels/chat/messages/question'}]
components:
  schemas:
    Line: {type: object, required: [text], properties: {text: {type: string}}}
