asyncapi: 3.0.0
info: {title: Shop, version: 1.0.0}
channels:
  orders:
    address: 'orders.{region}'
    parameters:
      region: {enum: [eu, us]}
    messages:
      created: {$ref: '#/components/messages/created'}
      cancelled:
        name: order.cancelled
        payload: {type: object, required: [reason], properties: {reason: {type: string}}}
  payments:
    address: payments
    messages:
      paid:
        name: payment.completed
        headers: {type: object, required: [tenant], properties: {tenant: {type: string}, tries: {type: integer}}}
        payload: {type: object, required: [card], additionalProperties: {type: string}}
        examples:
          - {name: visa, headers: {tenant: acme, tries: 2}, payload: {card: MARKER-4111}}
        x-evgen: {encrypt: true}
  anywhere:
    address: null
    messages:
      ping: {}
operations:
  notify:
    action: receive
    channel: {$ref: '#/channels/orders'}
    x-evgen: {group: mail}
components:
  messages:
    created:
      name: order.created
      payload:
        type: object
        required: [id, total]
        properties: {id: {type: string}, total: {type: number, minimum: 0}, note: {type: string}}
      examples:
        - {payload: {id: o-1, total: 9.5}}
      x-evgen: {key: $message.payload#/id, version: 1, category: sales}
