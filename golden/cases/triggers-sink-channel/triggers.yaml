triggers:
  - {name: not-carried, filter: {category: orders}, sink: {channel: europe}}
  - {name: dead-letters, from: stock, sink: {log: info}, delivery: {deadLetter: {channel: audit}}}
  - {name: unfilled, from: orders, filter: {action: created}, sink: {channel: customers}}
  - {name: narrower, from: orders, filter: {action: created}, sink: {channel: europe}}
  - name: unknown-parameter
    filter: {subject: audit}
    sink: {channel: {name: orders, params: {regoin: eu}}}
  - name: outside-enum
    filter: {subject: audit}
    sink: {channel: {name: orders, params: {region: uk}}}
  - name: two-levels
    filter: {action: created}
    sink: {channel: {name: customers, params: {customer: a.b}}}
  - name: no-field
    filter: {action: created}
    sink: {channel: {name: customers, params: {customer: '$message.payload#/costumer'}}}
  - name: no-scalar
    filter: {action: created}
    sink: {channel: {name: customers, params: {customer: '$message.payload#/lines'}}}
  - name: optional
    filter: {action: created}
    sink: {channel: {name: customers, params: {customer: '$message.header#/tenant'}}}
  - name: encrypted
    filter: {entity: payment}
    sink: {channel: {name: customers, params: {customer: '$message.payload#/card'}}}
  - {name: unmarked, from: orders, filter: {action: cancelled}, sink: {channel: legacy}}
  - {name: sees-twice, filter: {action: cancelled}, sink: {log: info}}
  - {name: not-logged, filter: {entity: payment}, sink: {log: {payload: true}}}
