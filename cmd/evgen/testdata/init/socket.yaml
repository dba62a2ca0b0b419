# A WebSocket server with no operations.
asyncapi: 3.0.0
info: {title: Socket, version: 1.0.0}
servers:
  public: {host: example.com, protocol: wss}
channels:
  chat: {address: /chat, messages: {line: {payload: {type: string}}}}
