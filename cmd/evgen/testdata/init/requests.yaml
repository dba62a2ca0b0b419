# Every kind of handler, text that would break Go source, and a key to load.
asyncapi: 3.0.0
info: {title: "Requests `*/\n\"", version: 1.0.0}
servers:
  production: {host: broker.example.com, protocol: nats}
  local: {host: 'localhost:4222', protocol: nats}
channels:
  notes:
    address: 'notes.{region}.{author}'
    parameters: {region: {enum: [eu, us]}, author: {}}
    messages:
      written:
        name: "note `\"written\"`"
        payload: {type: object, required: [text], properties: {text: {type: string}}}
        examples: [{payload: {text: 1}}, {payload: {text: "a `b`\n"}}]
      sealed:
        payload: {type: object, required: [secret], properties: {secret: {type: string}}}
        x-evgen: {encrypt: true}
  inbox: {address: null, messages: {letter: {payload: {type: string}}}}
  clock: {address: clock, messages: {when: {}}}
  times: {address: null, messages: {now: {payload: {type: array, items: {type: string, format: date-time}}}}}
  search: {address: search, messages: {query: {payload: {type: object, properties: {word: {type: string}}}}}}
  results:
    address: null
    messages:
      found: {payload: {type: object, required: [page], properties: {page: {type: integer}}}}
      missing: {payload: {type: 'null'}}
operations:
  type: {action: receive, channel: {$ref: '#/channels/notes'}}
  readInbox: {action: receive, channel: {$ref: '#/channels/inbox'}}
  tellTime: {action: receive, channel: {$ref: '#/channels/clock'}, reply: {channel: {$ref: '#/channels/times'}}}
  find: {action: receive, channel: {$ref: '#/channels/search'}, reply: {channel: {$ref: '#/channels/results'}}}
