asyncapi: 3.0.0
info: {title: Redis bindings, version: 1.0.0}
servers:
  redis: {host: 127.0.0.1, protocol: redis}
channels:
  jobs:
    address: jobs
    bindings: {redis: {method: lpop}}
  logs:
    address: logs.*
    bindings: {redis: {method: psubscribe}}
