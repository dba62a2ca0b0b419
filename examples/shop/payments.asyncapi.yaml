asyncapi: 3.0.0
info: {title: Payments, version: 1.0.0}
defaultContentType: application/json

servers:
  local: {host: '127.0.0.1:4222', protocol: nats}

channels:
  orders:
    address: shop.orders
    x-evgen: {envelope: cloudevents}
    messages:
      orderPlaced: {$ref: 'shared.yaml#/components/messages/orderPlaced'}
      orderConfirmed: {$ref: 'shared.yaml#/components/messages/orderConfirmed'}
      orderCancelled: {$ref: 'shared.yaml#/components/messages/orderCancelled'}
  payments:
    address: shop.payments
    messages:
      paymentTaken: {$ref: 'shared.yaml#/components/messages/paymentTaken'}

operations:
  settle:
    action: receive
    channel: {$ref: '#/channels/orders'}
    messages: [{$ref: '#/channels/orders/messages/orderPlaced'}, {$ref: '#/channels/orders/messages/orderCancelled'}]
    x-evgen: {group: payments}
  reportPayment:
    action: send
    channel: {$ref: '#/channels/payments'}
