asyncapi: 3.0.0
info: {title: Hooks, version: 1.0.0}
servers:
  public: {host: hooks.example.com, protocol: https}
channels:
  pushes:
    address: /pushes
    messages:
      push: {payload: {type: object, properties: {branch: {type: string}}}}
operations:
  build: {action: receive, channel: {$ref: '#/channels/pushes'}}
