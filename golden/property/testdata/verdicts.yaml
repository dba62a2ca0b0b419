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
