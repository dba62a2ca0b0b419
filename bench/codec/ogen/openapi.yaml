# The schemas of the benchmark, for ogen. It generates only the types that an operation uses.
openapi: 3.1.0
info: {title: Payloads, version: 1.0.0}
paths:
  /:
    post:
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                order: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Order'}
                flat: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Ticket'}
                nested: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Push'}
                unions: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Session'}
                numbers: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Track'}
                text: {$ref: '../payloads.asyncapi.yaml#/components/schemas/Thread'}
      responses: {'204': {description: done}}
