asyncapi: 3.0.0
info: {title: Payloads, version: 1.0.0}
defaultContentType: application/json
components:
  messages:
    order: {payload: {$ref: '#/components/schemas/Order'}}
    flat: {payload: {$ref: '#/components/schemas/Ticket'}}
    nested: {payload: {$ref: '#/components/schemas/Push'}}
    unions: {payload: {$ref: '#/components/schemas/Session'}}
    numbers: {payload: {$ref: '#/components/schemas/Track'}}
    text: {payload: {$ref: '#/components/schemas/Thread'}}
    uniqueItems: {payload: {type: array, items: {type: array, uniqueItems: true, items: {type: string}}}}
    multipleOf: {payload: {type: array, items: {$ref: '#/components/schemas/Charge'}}}
    uri: {payload: {type: array, items: {type: string, format: uri}}}
    map: {payload: {type: array, items: {type: object, additionalProperties: {type: string}}}}
    untagged: {payload: {type: array, items: {$ref: '#/components/schemas/Account'}}}
  schemas:
    # The order of examples/orders.
    Order:
      type: object
      required: [orderId, customerId, status, currency, total, placedAt, lines]
      properties:
        orderId: {type: string, format: uuid}
        customerId: {type: string, minLength: 1, maxLength: 64}
        status: {type: string, enum: [placed, paid, shipped, cancelled]}
        currency: {type: string, pattern: '^[A-Z]{3}$'}
        total: {type: number, minimum: 0}
        placedAt: {type: string, format: date-time}
        note: {type: string, maxLength: 500}
        lines: {type: array, minItems: 1, items: {$ref: '#/components/schemas/Line'}}
    Line:
      type: object
      required: [sku, name, quantity, unitPrice]
      properties:
        sku: {type: string, pattern: '^[A-Z]{3}-[0-9]{4}$'}
        name: {type: string, minLength: 1, maxLength: 200}
        quantity: {type: integer, minimum: 1, maximum: 1000}
        unitPrice: {type: number, minimum: 0}
        gift: {type: boolean}

    # One level, which grows by the length of a string.
    Ticket:
      type: object
      required: [id, number, state, title, reporter, openedAt, priority, public, body]
      properties:
        id: {type: string, format: uuid}
        number: {type: integer, minimum: 1}
        state: {type: string, enum: [open, waiting, closed]}
        title: {type: string, minLength: 1, maxLength: 200}
        reporter: {type: string, format: email}
        openedAt: {type: string, format: date-time}
        priority: {type: integer, minimum: 0, maximum: 5}
        public: {type: boolean}
        satisfactionScore: {type: number, minimum: 0, maximum: 1}
        locale: {type: string, pattern: '^[a-z]{2}-[A-Z]{2}$'}
        body: {type: string, maxLength: 100000}

    Push:
      type: object
      required: [ref, commits]
      properties:
        ref: {type: string, minLength: 1}
        commits: {type: array, items: {$ref: '#/components/schemas/Commit'}}
    Commit:
      type: object
      required: [id, author, changes]
      properties:
        id: {type: string, pattern: '^[0-9a-f]{12}$'}
        author:
          type: object
          required: [name, account]
          properties:
            name: {type: string, maxLength: 100}
            account:
              type: object
              required: [id, admin]
              properties: {id: {type: integer, minimum: 1}, admin: {type: boolean}}
        changes:
          type: array
          minItems: 1
          items:
            type: object
            required: [path, lines]
            properties:
              path: {type: string, minLength: 1}
              lines:
                type: object
                required: [added, removed]
                properties: {added: {type: integer, minimum: 0}, removed: {type: integer, minimum: 0}}
        labels: {type: array, maxItems: 10, items: {type: string}}

    Session:
      type: object
      required: [user, actions]
      properties:
        user: {type: string}
        actions: {type: array, items: {$ref: '#/components/schemas/Action'}}
    Action:
      oneOf:
        - type: object
          required: [kind, x, y, target]
          properties: {kind: {type: string, const: click}, x: {type: integer, minimum: 0}, y: {type: integer, minimum: 0}, target: {type: string}}
        - type: object
          required: [kind, path, millis]
          properties: {kind: {type: string, const: view}, path: {type: string, minLength: 1}, millis: {type: integer, minimum: 0}}
        - type: object
          required: [kind, sku, amount]
          properties: {kind: {type: string, const: purchase}, sku: {type: string, pattern: '^[A-Z]{3}-[0-9]{4}$'}, amount: {type: number, minimum: 0}}

    # Short decimals, floats with all 17 digits, and long integers.
    Track:
      type: object
      required: [device, points]
      properties:
        device: {type: integer}
        points:
          type: array
          items:
            type: object
            required: [t, lat, lon, speed, samples]
            properties:
              t: {type: integer, minimum: 0}
              lat: {type: number, minimum: -90, maximum: 90}
              lon: {type: number, minimum: -180, maximum: 180}
              speed: {type: number, minimum: 0}
              samples: {type: array, items: {type: number}}

    Thread:
      type: object
      required: [topic, posts]
      properties:
        topic: {type: string, maxLength: 100}
        posts:
          type: array
          items:
            type: object
            required: [from, text]
            properties:
              from: {type: string, minLength: 1, maxLength: 40}
              text: {type: string, minLength: 1, maxLength: 2000}

    Charge:
      type: object
      required: [id, amount]
      properties: {id: {type: integer}, amount: {type: number, multipleOf: 0.01}}
    Account:
      oneOf:
        - {type: object, required: [iban, name], properties: {iban: {type: string}, name: {type: string}}}
        - {type: object, required: [card, name], properties: {card: {type: string}, name: {type: string}}}
