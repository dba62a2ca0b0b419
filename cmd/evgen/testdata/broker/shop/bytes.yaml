# The addresses of shop.yaml with no rules: to send what it refuses, and to see what is on the wire.
asyncapi: 3.0.0
info: {title: Bytes, version: 1.0.0}
x-evgen: {envelope: none}
channels:
  orders:
    address: 'orders.{region}'
    parameters:
      region: {enum: [eu, us]}
    messages:
      order: {contentType: text/plain}
  payments:
    address: payments
    messages:
      payment: {name: payment, contentType: text/plain}
