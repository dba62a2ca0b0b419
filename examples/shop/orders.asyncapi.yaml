asyncapi: 3.0.0
info: {title: Orders, version: 1.0.0}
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
  parcels:
    address: shop.parcels
    messages:
      parcelShipped: {$ref: 'shared.yaml#/components/messages/parcelShipped'}
  deadlines:
    address: shop.deadlines
    messages:
      paymentOverdue:
        name: payment.overdue
        payload: {$ref: 'shared.yaml#/components/schemas/OrderRef'}
        x-evgen: {key: $message.payload#/orderId}

operations:
  placeOrder:
    action: send
    channel: {$ref: '#/channels/orders'}
    messages: [{$ref: '#/channels/orders/messages/orderPlaced'}]
  confirmOrder:
    action: send
    channel: {$ref: '#/channels/orders'}
    messages: [{$ref: '#/channels/orders/messages/orderConfirmed'}]
  cancelOrder:
    action: send
    channel: {$ref: '#/channels/orders'}
    messages: [{$ref: '#/channels/orders/messages/orderCancelled'}]
  setDeadline:
    action: send
    channel: {$ref: '#/channels/deadlines'}
  notePayment:
    action: receive
    channel: {$ref: '#/channels/payments'}
    x-evgen: {group: orders}
  noteParcel:
    action: receive
    channel: {$ref: '#/channels/parcels'}
    x-evgen: {group: orders}
  expireOrder:
    action: receive
    channel: {$ref: '#/channels/deadlines'}
    x-evgen: {group: orders}
