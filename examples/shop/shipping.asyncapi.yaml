asyncapi: 3.0.0
info: {title: Shipping, version: 1.0.0}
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
  parcels:
    address: shop.parcels
    messages:
      parcelShipped: {$ref: 'shared.yaml#/components/messages/parcelShipped'}

operations:
  ship:
    action: receive
    channel: {$ref: '#/channels/orders'}
    messages: [{$ref: '#/channels/orders/messages/orderConfirmed'}]
    x-evgen: {group: shipping}
  reportParcel:
    action: send
    channel: {$ref: '#/channels/parcels'}
