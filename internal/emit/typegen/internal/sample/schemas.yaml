# Each key under properties is a root. The examples are values that it accepts, and seed the fuzzer.
properties:
  order:
    $ref: '#/definitions/Order'
  numbers:
    type: object
    additionalProperties: false
    properties:
      count: {type: integer, exclusiveMinimum: 0, maximum: 9007199254740992, default: 3}
      small: {type: integer, format: uint8, multipleOf: 5}
      ticks: {type: integer, format: uint64}
      price: {type: number, minimum: 0.1, exclusiveMaximum: 100, multipleOf: 0.01}
      ratio: {type: number, minimum: -1}
      exact: {type: number, maximum: 9223372036854775807}
      level: {enum: [-1, 0, 1]}
    examples:
      - {count: 1, small: 250, ticks: 18446744073709551615, price: 19.99, ratio: -1.5e-9, exact: 9223372036854775807, level: -1}
  states:
    type: object
    required: [holder]
    properties:
      holder: {type: [string, 'null']}
      days: {type: integer, nullable: true, default: null}
      tags: {type: array, items: {type: string, pattern: '^(?!-)\S+$'}, uniqueItems: true, default: [a, b]}
      thumb: {type: string, format: byte}
      anything: {}
      gone: false
    examples:
      - {holder: null, days: 2, tags: [x, y], thumb: +/8=, anything: {a: [1, {b: null}]}, other: 1}
  payment:
    discriminator: kind
    oneOf:
      - $ref: '#/definitions/Card'
      - $ref: '#/definitions/Transfer'
    examples: [{kind: card, last4: '1234'}, {iban: DE1, kind: transfer}]
  shape:
    oneOf:
      - {title: circle, type: object, required: [r], properties: {r: {type: number}}}
      - {title: box, type: object, required: [w], properties: {w: {type: number}}}
      - {type: string, format: date-time}
      - {type: array, items: {type: integer}}
      - {type: 'null'}
    examples: [{r: 1}, {w: 2, x: 0}, '2030-01-01T00:00:00Z', [1], null]
  tree:
    $ref: '#/definitions/Tree'
  expression:
    $ref: '#/definitions/Expression'
  labels:
    type: object
    patternProperties: {'^x-': {type: integer}}
    additionalProperties: false
    maxProperties: 3
    examples: [{x-a: 1, x-b: 2}]
  loose:
    properties: {name: {type: string}, zip: {type: string}}
    dependencies: {name: [zip]}
    if: {required: [zip]}
    then: {properties: {zip: {minLength: 4}}}
    examples: [{name: a, zip: '1234'}, 7, null]
  pair:
    type: array
    items: [{type: string}, {type: integer}]
    additionalItems: false
    contains: {const: 1}
    examples: [[a, 1]]
  heir:
    allOf:
      - $ref: '#/definitions/Line'
      - required: [gift]
        properties:
          quantity: {maximum: 5}
          from: {type: string, x-go-name: Sender, x-go-tags: {db: sender}}
          host: {type: string, format: ipv4, x-go-type: Addr, x-go-type-import: net/netip}
    examples: [{sku: ABC-0001, quantity: 5, gift: false, from: me, host: 192.0.2.1}]
  word: {type: string, minLength: 2, maxLength: 3, examples: [añb]}
  entry:
    discriminator: {propertyName: kind, mapping: {refund: '#/definitions/Credit', voucher: '#/definitions/Credit', fare: '#/definitions/Debit'}}
    oneOf: [{$ref: '#/definitions/Credit'}, {$ref: '#/definitions/Debit'}, {$ref: '#/definitions/Memo'}]
    examples: [{kind: voucher}, {kind: fare, route: A}, {route: A}, {kind: Memo, text: a}]
  vehicle:
    $ref: '#/definitions/Vehicle'
  command:
    discriminator: {propertyName: op, mapping: {1: '#/definitions/Open', 2: '#/definitions/Close', 3: '#/definitions/Pause'}}
    oneOf: [{$ref: '#/definitions/Open'}, {$ref: '#/definitions/Close'}, {$ref: '#/definitions/Pause'}]
    examples: [{op: 1, door: a}, {op: 0, door: a}, {op: 2, force: true}, {op: 3, seconds: 1}]
  outcome:
    oneOf:
      - {title: Done, type: object, required: [ok], properties: {ok: {const: true}}}
      - {title: Failed, type: object, required: [ok], properties: {ok: {const: false}}}
    examples: [{ok: true}, {ok: false}]
  frame:
    $ref: '#/definitions/Frame'
definitions:
  Open: {type: object, required: [op, door], properties: {op: {type: integer}, door: {type: string}}}
  Close: {type: object, required: [force], properties: {op: {type: integer, format: uint8}, force: {type: boolean}}}
  Pause: {type: object, required: [op, seconds], properties: {op: {type: [number, 'null']}, seconds: {type: integer}}}
  Frame: {type: object, discriminator: op, required: [op], properties: {op: {type: integer}}, examples: [{op: 0}, {op: 10}, {op: 7}]}
  Dispatch: {allOf: [{$ref: '#/definitions/Frame'}, {properties: {op: {enum: [5, 0]}}}]}
  Hello: {allOf: [{$ref: '#/definitions/Frame'}, {properties: {op: {const: 10}}}]}
  Credit: {type: object, required: [kind], properties: {kind: {type: string, minLength: 1}}}
  Debit: {type: object, properties: {kind: {type: string, minLength: 1}, route: {type: string}}}
  Memo: {type: object, required: [text], properties: {text: {type: string}}}
  Vehicle:
    type: object
    discriminator: kind
    required: [kind]
    properties: {kind: {type: string, minLength: 1}}
    examples: [{kind: Car, seats: 4}, {kind: Taxi, plate: X}, {kind: Boat}]
  Car: {allOf: [{$ref: '#/definitions/Vehicle'}, {properties: {seats: {type: integer}}}]}
  Taxi: {allOf: [{$ref: '#/definitions/Car'}, {properties: {plate: {type: string}}}]}
  Order:
    description: An order, as the shop takes it.
    type: object
    required: [orderId, status, placedAt, lines]
    properties:
      orderId: {type: string, format: uuid}
      status: {type: string, enum: [placed, paid]}
      placedAt: {type: string, format: date-time}
      note: {type: string, maxLength: 20, description: What the customer wrote.}
      lines: {type: array, minItems: 1, items: {$ref: '#/definitions/Line'}}
    examples:
      - orderId: 0b0e7c52-6f1d-4a3e-9c55-2d8a41f7b690
        status: paid
        placedAt: '2016-12-31T23:59:60.1234567891Z'
        note: "a \"né\"\n😀"
        lines: [{sku: ABC-0001, quantity: 2}, {quantity: 1, gift: true, sku: XYZ-9999}]
  Line:
    type: object
    required: [sku, quantity]
    properties:
      sku: {type: string, pattern: '^[A-Z]{3}-[0-9]{4}$'}
      quantity: {type: integer, format: int32, minimum: 1}
      gift: {type: boolean}
  Card:
    type: object
    required: [kind, last4]
    properties: {kind: {const: card}, last4: {type: string, minLength: 4}}
  Transfer:
    type: object
    required: [kind, iban]
    properties: {kind: {const: transfer}, iban: {type: string}}
  Tree:
    type: object
    properties:
      next: {$ref: '#/definitions/Tree'}
      children: {type: array, uniqueItems: true, items: {$ref: '#/definitions/Tree'}}
    additionalProperties: {type: integer}
    examples: [{next: {size: 1}, children: [{}, {children: []}]}]
  Expression:
    anyOf:
      - {type: integer}
      - {title: sum, type: object, properties: {of: {$ref: '#/definitions/Expression'}, plus: {type: integer}}}
      - {title: product, type: object, properties: {of: {$ref: '#/definitions/Expression'}, times: {type: integer}}}
    examples: [{of: {of: 1, times: 2}, plus: 3}]
