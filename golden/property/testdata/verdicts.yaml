# Each entry checks payloads against the first of its schemas. A valid one must also come back unchanged.
- name: a tag selects its variant in a oneOf
  schemas:
    Entry:
      oneOf: &entries [{$ref: '#/components/schemas/Credit'}, {$ref: '#/components/schemas/Debit'}]
      discriminator: &byKind {propertyName: kind, mapping: {refund: Credit, voucher: Credit, fare: Debit}}
    Credit: &credit {type: object, required: [kind], properties: {kind: {type: string}, reason: {type: string}}}
    Debit: &debit {type: object, required: [kind], properties: {kind: {type: string}, route: {type: string}}}
  valid: ['{"kind":"voucher"}', '{"route":"A","kind":"f\u0061re"}', '{"kind":"other","route":7}']
  invalid: {'{"kind":"fare","route":7}': /route type, '{"kind":"other"}': oneOf, '{"kind":"Debit"}': oneOf}
- name: a tag selects its variant in an anyOf
  schemas:
    Entry: {anyOf: *entries, discriminator: *byKind}
    Credit: *credit
    Debit: *debit
  valid: ['{"kind":"fare"}', '{"kind":"other"}']
  invalid: {'{"kind":"fare","route":7}': /route type}
- name: a tag decides where the value has no Go type of its own
  schemas:
    Pair: {type: array, items: [{oneOf: *entries, discriminator: *byKind}]}
    Credit: *credit
    Debit: *debit
  valid: ['[{"kind":"fare"}]']
  invalid: {'[{"kind":"fare","route":7}]': /0/route type}
- name: a tag decides in a nested union
  schemas:
    Entry: {discriminator: kind, oneOf: [{oneOf: *entries}, {$ref: '#/components/schemas/Note'}]}
    Credit: *credit
    Debit: *debit
    Note: {type: object}
  valid: ['{"kind":"Debit"}', '{"kind":"Note"}', '{}']
  invalid: {'{"kind":"Debit","route":7}': /route type}
- name: branches inherit the discriminator
  schemas:
    Load: {oneOf: [{$ref: '#/components/schemas/Car'}, {$ref: '#/components/schemas/Lorry'}]}
    <<: &vehicles
      Vehicle: {type: object, discriminator: kind, required: [kind], properties: {kind: {type: string}}}
      Car: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {seats: {type: integer}}}]}
      Taxi: {allOf: [{$ref: '#/components/schemas/Car'}, {required: [plate]}]}
      Lorry: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {tows: {$ref: '#/components/schemas/Vehicle'}}}]}
      Bus: {allOf: [{$ref: '#/components/schemas/Vehicle'}]}
  valid: ['{"kind":"Car"}', '{"kind":"Lorry","seats":"none"}', '{"kind":"Taxi","plate":1}']
  invalid:
    '{"kind":"Car","seats":"x"}': /seats type
    '{"kind":"Taxi"}': /plate required
    '{"kind":"Bus","seats":"x"}': /kind discriminator
    '{"kind":"Boat"}': oneOf
- name: the descendants of a parent are its variants
  schemas:
    Deck:
      type: object
      properties:
        any: {description: wrapped, allOf: [{$ref: '#/components/schemas/Vehicle'}]}
        car: {$ref: '#/components/schemas/Car', nullable: true}
    <<: *vehicles
  valid: ['{"any":{"kind":"Vehicle"}}', '{"any":{"kind":"Boat","seats":"x"}}', '{"any":{"kind":"Bus"},"car":null}', '{"car":{"kind":"Taxi","plate":1}}']
  invalid:
    '{"any":{"kind":"Taxi","plate":1,"seats":"x"}}': /any/seats type
    '{"any":{"kind":"Lorry","tows":{"kind":"Taxi"}}}': /any/tows/plate required
    '{"any":{}}': /any/kind required
    '{"car":{"kind":"Taxi"}}': /car/plate required
- name: a parent lists its children, and one of them has its own
  schemas:
    Pet: {type: object, discriminator: kind, properties: {kind: {type: string}}, oneOf: [{$ref: '#/components/schemas/Cat'}, {$ref: '#/components/schemas/Dog'}]}
    Cat: {allOf: [{$ref: '#/components/schemas/Pet'}, {required: [purrs]}]}
    Dog: {allOf: [{$ref: '#/components/schemas/Pet'}, {required: [barks]}]}
    Pug: {allOf: [{$ref: '#/components/schemas/Dog'}, {required: [snores]}]}
  valid: ['{"kind":"Cat","purrs":1,"barks":1}', '{"purrs":1}', '{"kind":"Pug","barks":1,"snores":1}']
  invalid: {'{"kind":"Cat","barks":1}': /purrs required, '{"kind":"Pug","barks":1}': /snores required}
- name: a tag is a key, a title or an unambiguous last part
  schemas:
    com.acme.Base: {allOf: [{type: object}, {discriminator: t, properties: {t: {type: string}}}]}
    com.acme.Paid: {title: Payment, allOf: [{$ref: '#/components/schemas/com.acme.Base'}, {required: [sum]}]}
    com.acme.a.Sent: {allOf: [{$ref: '#/components/schemas/com.acme.Base'}, {required: [a]}]}
    com.acme.b.Sent: {allOf: [{$ref: '#/components/schemas/com.acme.Base'}, {required: [b]}]}
  valid: ['{"t":"Sent"}', '{"t":"Paid","sum":1}', '{}']
  invalid: {'{"t":"com.acme.Paid"}': /sum required, '{"t":"Payment"}': /sum required, '{"t":"Paid"}': /sum required, '{"t":"com.acme.b.Sent"}': /b required}
- name: a parent lists every tag, and children narrow it or go by name
  schemas:
    Shape: {type: object, discriminator: t, required: [t], properties: {t: {enum: [round, Box, other]}}}
    Circle: {allOf: [{$ref: '#/components/schemas/Shape'}, {required: [r], properties: {t: {const: round}}}]}
    Box: {allOf: [{$ref: '#/components/schemas/Shape'}, {required: [w]}]}
  valid: ['{"t":"round","r":1}', '{"t":"other"}']
  invalid: {'{"t":"round"}': /r required, '{"t":"Box"}': /w required, '{"t":"Circle","r":1}': /t enum}
- name: an error names the field inside a union
  schemas:
    Reply:
      oneOf:
        - {type: object, required: [result], properties: {result: {type: array, items: {type: object, properties: {n: {type: integer}}}}}}
        - {type: object, required: [error], properties: {error: {anyOf: [{type: string, minLength: 2}, {type: 'null'}]}}}
        - {type: array, items: {oneOf: [{type: object, required: [k], properties: {k: {const: a}, v: {type: string}}}, {type: object, required: [k], properties: {k: {const: b}}}]}}
  invalid: {'{"result":[{"n":"x"}]}': /result/0/n type, '{"error":"x"}': /error minLength, '[{"k":"a","v":1}]': /0/v type, '{}': oneOf}
- name: a number is kept or refused
  schemas:
    Sums:
      type: object
      properties:
        amount: {type: number, format: decimal}
        list: {type: array, items: {type: [number, 'null'], format: BigDecimal}}
        merged: {allOf: [{type: number}, {format: 'decimal(30,2)'}]}
        either: {oneOf: [{type: number, format: decimal128}, {type: string}]}
        own: {type: object, x-go-type: json.RawMessage, additionalProperties: {type: number}}
        price: {type: number, multipleOf: 0.01}
        step: {type: number, anyOf: [{multipleOf: 0.01}, {maximum: 0}]}
        units: {type: number}
  valid:
    - '{"amount":1144202340657403.12,"list":[0.123456789012345678,null],"merged":9007199254740993,"either":9007199254740993}'
    - '{"own":{"a":9007199254740993},"price":19.99,"units":9007199254740992}'
    - '{"price":0,"units":-1e23}'
  decoded: {'{"units":0.10000000000000001}': 'valid {"units":0.1}'}
  invalid:
    '{"price":90071992547409.93}': /price precision
    '{"step":90071992547409.93}': /step precision
    '{"units":9007199254740993}': /units precision
    '{"units":-9.007199254740993e15}': /units precision
    '{"units":123456789012345678901234.0}': /units precision
- name: times are strict by default
  schemas:
    Times: &times
      type: object
      properties:
        at: {type: string, format: date-time}
        day: {type: string, format: date}
        opens: {type: string, format: time}
        lasts: {type: string, format: duration}
        own: {type: string, format: date-time, x-go-type: string}
  invalid: {'{"at":"2031-03-20T05:41:23"}': /at format, '{"lasts":"00:20:00"}': /lasts format, '{"own":"2031-03-20T05:41Z"}': /own format}
- name: times as they are sent
  settings: {times: lenient}
  schemas: {Times: *times}
  valid:
    - '{"day":"2031-03-20T00:00:00","opens":"08:30:00","lasts":"-1.00:20:00.5","own":"2031-03-20T05:41:23"}'
    - '{"at":"2016-12-31T23:59:60Z","opens":"08:30+02","lasts":"PT-1H-30M"}'
  decoded:
    '{"at":"2031-03-20T05:41:23"}': 'valid {"at":"2031-03-20T05:41:23Z"}'
    '{"at":"2031-03-20 05:41:23.5+0200"}': 'valid {"at":"2031-03-20T05:41:23.5+02:00"}'
    '{"at":"2031-03-20T05:41+01:00[Europe/Paris]"}': 'valid {"at":"2031-03-20T05:41:00+01:00"}'
  invalid: {'{"at":"2031-02-30T05:41"}': /at format, '{"at":"2031-03-20T05:41[Europe/Paris]"}': /at format, '{"lasts":"P-"}': /lasts format, '{"day":"2031-03-20T01:00:00"}': /day format}
- name: enums that are open by their schema
  schemas:
    Paint:
      type: object
      properties:
        colour: {type: string, maxLength: 5, x-extensible-enum: [red, {value: blue}]}
        finish: {anyOf: [{enum: [matt, gloss]}, {type: string}]}
        closed: {enum: [a, b]}
  valid: ['{"colour":"green","finish":"satin"}']
  invalid: {'{"colour":"magenta"}': /colour maxLength, '{"closed":"c"}': /closed enum}
- name: enums that are open by the setting
  settings: {enums: open}
  schemas:
    Paint:
      type: object
      properties:
        colour: {enum: [red, blue]}
        coats: {oneOf: [{const: 1, title: One}, {const: 2, title: Two}]}
        pair: {type: array, items: [{enum: [a, b]}]}
        tin: {oneOf: [{type: object, required: [k], properties: {k: {enum: [a, b]}}}, {type: object, required: [k], properties: {k: {enum: [c, d]}}}]}
      not: {required: [colour], properties: {colour: {enum: [black, white]}}}
  valid: ['{"colour":"red","coats":2,"tin":{"k":"c"}}']
  decoded: {'{"colour":"green"}': unwritable /colour, '{"coats":3}': unwritable /coats, '{"pair":["c"]}': unwritable /pair/0}
  invalid: {'{"colour":1}': /colour type, '{"colour":"black"}': not}
- name: draft 2020-12
  schemas:
    Booking:
      $schema: https://json-schema.org/draft/2020-12/schema
      $ref: '#/components/schemas/Base'
      required: [seats]
      properties:
        seats: {type: array, prefixItems: [{type: integer}], contains: {const: aisle}, minContains: 0, unevaluatedItems: false}
      oneOf: [{required: [card], properties: {card: {type: string}}}, {required: [cash], properties: {cash: {}, change: {}}}]
      unevaluatedProperties: false
    Base: {type: object, required: [id], properties: {id: {type: string}}}
  valid: ['{"id":"a","seats":[1,"aisle"],"card":"x"}', '{"id":"a","seats":[],"cash":1,"change":1}']
  invalid:
    '{"id":1,"seats":[],"card":"x"}': /id type
    '{"id":"a","seats":[1,2],"card":"x"}': /seats/1 false
    '{"id":"a","seats":[],"card":"x","change":1}': /change false
    '{"id":"a","seats":[],"card":"x","zz":1}': /zz additionalProperties
- name: an enum that is too long for a switch
  schemas:
    Code:
      type: string
      enum: [
        c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20, c21, c22, c23, c24, c25,
        c26, c27, c28, c29, c30, c31, c32, c33, c34, c35, c36, c37, c38, c39, c40, c41, c42, c43, c44, c45, c46, c47, c48, c49,
        c50, c51, c52, c53, c54, c55, c56, c57, c58, c59, c60, c61, c62, c63, c64, c65, c66, c67, c68, c69, c70, c71, c72, c73,
        c74, c75, c76, c77, c78, c79, c80, c81, c82, c83, c84, c85, c86, c87, c88, c89, c90, c91, c92, c93, c94, c95, c96, c97,
        c98, c99, c100, c101, c102, c103, c104, c105, c106, c107, c108, c109, c110, c111, c112, c113, c114, c115, c116, c117,
        c118, c119, c120, c121, c122, c123, c124, c125, c126, c127, c128, c129, c130, c131, c132, c133, c134, c135, c136, c137,
        c138, c139, c140, c141, c142, c143, c144, c145, c146, c147, c148, c149, c150, c151, c152, c153, c154, c155, c156, c157,
        c158, c159, c160, c161, c162, c163, c164, c165, c166, c167, c168, c169, c170, c171, c172, c173, c174, c175, c176, c177,
        c178, c179, c180, c181, c182, c183, c184, c185, c186, c187, c188, c189, c190, c191, c192, c193, c194, c195, c196, c197,
        c198, c199, c200, c201, c202, c203, c204, c205, c206, c207, c208, c209, c210, c211, c212, c213, c214, c215, c216, c217,
        c218, c219, c220, c221, c222, c223, c224, c225, c226, c227, c228, c229, c230, c231, c232, c233, c234, c235, c236, c237,
        c238, c239, c240, c241, c242, c243, c244, c245, c246, c247, c248, c249, c250, c251, c252, c253, c254, c255, c256, c257,
        c258, c259]
  valid: ['"c0"', '"c259"']
  invalid: {'"c260"': enum}
- name: a default beside a $ref changes no verdict
  schemas:
    Trip:
      type: object
      properties:
        class: {$ref: '#/components/schemas/Class', default: second}
        by: {oneOf: [{$ref: '#/components/schemas/Car', default: {kind: Car}}, {$ref: '#/components/schemas/Lorry'}]}
    Class: {type: string, enum: [first, second]}
    <<: *vehicles
  valid: ['{}', '{"class":"first","by":{"kind":"Car"}}', '{"by":{"kind":"Taxi","plate":1}}']
  invalid:
    '{"class":"third"}': /class enum
    '{"by":{"kind":"Car","seats":"x"}}': /by/seats type
    '{"by":{"kind":"Taxi"}}': /by/plate required
- name: draft 2019-09 has items as a list, and additionalItems
  schemas:
    Row:
      $schema: &draft2019 https://json-schema.org/draft/2019-09/schema
      type: object
      properties:
        pair: {type: array, items: [{type: string}, {type: integer}], additionalItems: {type: boolean}}
        all: {type: array, items: {type: integer}, additionalItems: false}
  valid: ['{"pair":["a"]}', '{"pair":["a",1,true,false]}', '{"all":[1,2,3]}']
  invalid: {'{"pair":[1]}': /pair/0 type, '{"pair":["a",1,2]}': /pair/2 type}
- name: draft 2019-09 counts items and additionalItems as evaluated, but not contains
  schemas:
    Lists:
      $schema: *draft2019
      type: object
      properties:
        listed: {type: array, allOf: [{items: [{type: string}, {}]}], unevaluatedItems: {type: integer}}
        added: {type: array, allOf: [{items: [{}], additionalItems: {}}], unevaluatedItems: {type: integer}}
        alone: {type: array, additionalItems: {}, unevaluatedItems: {type: integer}}
        found: {type: array, contains: {minimum: 1}, unevaluatedItems: {type: integer}}
        maybe: {type: array, if: {items: [{const: a}]}, then: {items: [{}, {}]}, unevaluatedItems: {type: integer}}
  valid: ['{"listed":["a","b",1]}', '{"added":["a","b"]}', '{"alone":[1]}', '{"found":[1]}', '{"maybe":["a","b",1]}']
  invalid:
    '{"listed":["a","b","c"]}': /listed/2 type
    '{"alone":["a"]}': /alone/0 type
    '{"found":["a"]}': /found/0 type
    '{"maybe":[1,"b"]}': /maybe/1 type
- name: draft 2019-09 applies keywords beside $ref, and unevaluatedProperties sees through it
  schemas:
    Child:
      $schema: *draft2019
      $ref: '#/components/schemas/Base'
      required: [id]
      properties: {code: {$ref: '#/components/schemas/Code', maxLength: 2}}
      unevaluatedProperties: {type: boolean}
    Base: {type: object, properties: {id: {type: integer}}}
    Code: {type: string, minLength: 1}
  valid: ['{"id":1,"code":"ab"}', '{"id":1,"other":true}']
  invalid:
    '{}': /id required
    '{"id":"x"}': /id type
    '{"id":1,"code":"abc"}': /code maxLength
    '{"id":1,"code":""}': /code minLength
    '{"id":1,"other":1}': /other type
- name: draft 2019-09 has dependentRequired and dependentSchemas
  schemas:
    Payment:
      $schema: *draft2019
      type: object
      properties: {card: {type: string}, expiry: {type: string}, iban: {type: string}}
      dependentRequired: {card: [expiry]}
      dependentSchemas: {iban: {required: [bic], properties: {bic: {type: string}}}}
      unevaluatedProperties: {type: boolean}
  valid: ['{"card":"1","expiry":"2"}', '{"iban":"1","bic":"2"}', '{"bic":true}']
  invalid:
    '{"card":"1"}': /expiry dependencies
    '{"iban":"1"}': /bic required
    '{"iban":"1","bic":2}': /bic type
    '{"bic":"2"}': /bic type
- name: draft 2019-09 recurses with $recursiveRef
  schemas:
    Tree:
      $schema: *draft2019
      $recursiveAnchor: true
      type: object
      properties: {size: {type: integer}, children: {type: array, items: {$recursiveRef: '#'}}}
  valid: ['{"children":[{"size":1,"children":[]}]}']
  invalid: {'{"children":[{"size":"x"}]}': /children/0/size type}
- name: draft 2020-12 recurses with $dynamicRef
  schemas:
    Tree:
      $schema: https://json-schema.org/draft/2020-12/schema
      $dynamicAnchor: node
      type: object
      properties: {size: {type: integer}, next: {$dynamicRef: '#node'}}
  valid: ['{"next":{"size":1}}']
  invalid: {'{"next":{"next":{"size":"x"}}}': /next/next/size type}
- name: a schema that takes over a $recursiveAnchor applies at every level, and the one that it extends stays as it is
  schemas:
    Forest:
      type: object
      properties: {strict: {$ref: '#/components/schemas/Strict'}, loose: {$ref: '#/components/schemas/Tree'}}
    Strict: {$schema: *draft2019, $recursiveAnchor: true, $ref: '#/components/schemas/Tree', required: [size], unevaluatedProperties: false}
    Tree:
      $schema: *draft2019
      $recursiveAnchor: true
      type: object
      properties: {size: {type: integer}, children: {$ref: '#/components/schemas/Tree/$defs/list'}}
      $defs: {list: {type: array, items: {$recursiveRef: '#'}}}
  valid: ['{"strict":{"size":1,"children":[{"size":2}]}}', '{"loose":{"children":[{"sise":1}]}}']
  invalid:
    '{"strict":{"size":1,"children":[{"size":2,"children":[{}]}]}}': /strict/children/0/children/0/size required
    '{"strict":{"size":1,"children":[{"size":2,"sise":1}]}}': /strict/children/0/sise additionalProperties
- name: each schema that takes over a $dynamicAnchor gives it its own meaning, and the outermost wins
  schemas:
    Pages:
      type: object
      properties:
        words: {$ref: 'urn:words'}
        short: {$ref: 'urn:short'}
        counts: {$ref: 'urn:counts'}
        any: {$ref: 'urn:page'}
    Page:
      $schema: &draft2020too https://json-schema.org/draft/2020-12/schema
      $id: urn:page
      type: object
      properties: {items: {type: array, items: {$dynamicRef: '#item'}}}
      $defs: {item: {$dynamicAnchor: item}}
    Words: {$schema: *draft2020too, $id: 'urn:words', $ref: 'urn:page', $defs: {word: {$dynamicAnchor: item, type: string}}}
    Counts: {$schema: *draft2020too, $id: 'urn:counts', $ref: 'urn:page', $defs: {count: {$dynamicAnchor: item, type: integer}}}
    Short: {$schema: *draft2020too, $id: 'urn:short', $ref: 'urn:words', $defs: {letter: {$dynamicAnchor: item, type: string, maxLength: 1}}}
  valid: ['{"words":{"items":["ab"]},"short":{"items":["a"]},"counts":{"items":[1]},"any":{"items":[1,"a"]}}']
  invalid:
    '{"words":{"items":[1]}}': /words/items/0 type
    '{"counts":{"items":["a"]}}': /counts/items/0 type
    '{"short":{"items":["ab"]}}': /short/items/0 maxLength
- name: numbers and booleans that children list are tags
  schemas:
    Pair: {type: object, properties: {frame: {$ref: '#/components/schemas/Frame'}, result: {$ref: '#/components/schemas/Result'}}}
    Frame: {type: object, discriminator: op, required: [op], properties: {op: {type: integer}}}
    Hello: {allOf: [{$ref: '#/components/schemas/Frame'}, {required: [every], properties: {op: {const: 10}}}]}
    Result: {type: object, discriminator: ok, required: [ok], properties: {ok: {type: boolean}}}
    Failure: {allOf: [{$ref: '#/components/schemas/Result'}, {required: [why], properties: {ok: {const: false}}}]}
  valid: ['{"frame":{"op":10,"every":1}}', '{"frame":{"op":0}}', '{"result":{"ok":true}}', '{"result":{"ok":false,"why":1}}']
  invalid:
    '{"frame":{"op":10}}': /frame/every required
    '{"result":{"ok":false}}': /result/why required
- name: a child that is used by itself refuses the tags of its siblings
  schemas:
    Garage:
      type: object
      properties:
        lorry: {$ref: '#/components/schemas/Lorry'}
        car: {$ref: '#/components/schemas/Car'}
        buses: {type: array, items: {anyOf: [{$ref: '#/components/schemas/Bus'}, {type: 'null'}]}}
    <<: *vehicles
  valid: ['{"lorry":{"kind":"Lorry"}}', '{"lorry":{"kind":"Vehicle"}}', '{"lorry":{"kind":"Boat"}}', '{"car":{"kind":"Taxi","plate":1}}']
  invalid:
    '{"lorry":{"kind":"Taxi"}}': /lorry/kind discriminator
    '{"car":{"kind":"Lorry"}}': /car/kind discriminator
    '{"buses":[{"kind":"Car"}]}': /buses/0/kind discriminator
- name: a decimal format beside a $ref keeps the digits
  schemas:
    Price: {type: object, properties: {sum: {$ref: '#/components/schemas/Amount', format: decimal}}}
    Amount: {type: number, minimum: 0}
  valid: ['{"sum":9007199254740993}']
  invalid: {'{"sum":-1}': /sum minimum}
- name: a mapping may name numbers
  schemas:
    Frame:
      oneOf: [{$ref: '#/components/schemas/Ping'}, {$ref: '#/components/schemas/Data'}]
      discriminator: {propertyName: op, mapping: {'1': Ping, '2': Data}}
    Ping: {type: object, required: [op], properties: {op: {type: integer}}}
    Data: {type: object, required: [op], properties: {op: {type: integer}, size: {type: integer}}}
  valid: ['{"op":1}', '{"op":2,"size":3}', '{"op":1,"size":"x"}']
  invalid: {'{"op":2,"size":"x"}': /size type, '{"op":3}': oneOf}
