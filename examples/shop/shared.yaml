# What the three services' documents share.
components:
  messages:
    orderPlaced:
      name: order.placed
      payload: {$ref: '#/components/schemas/Order'}
      x-evgen: {key: $message.payload#/orderId}
    orderConfirmed:
      name: order.confirmed
      payload: {$ref: '#/components/schemas/OrderRef'}
      x-evgen: {key: $message.payload#/orderId}
    orderCancelled:
      name: order.cancelled
      payload: {$ref: '#/components/schemas/OrderRef'}
      x-evgen: {key: $message.payload#/orderId}
    paymentTaken:
      name: payment.taken
      payload: {$ref: '#/components/schemas/OrderRef'}
      x-evgen: {key: $message.payload#/orderId}
    parcelShipped:
      name: parcel.shipped
      payload: {$ref: '#/components/schemas/OrderRef'}
      x-evgen: {key: $message.payload#/orderId}

  schemas:
    OrderRef:
      type: object
      required: [orderId]
      properties:
        orderId: {type: string, minLength: 1}
    Order:
      type: object
      required: [orderId, customer, cents]
      properties:
        orderId: {type: string, minLength: 1}
        customer: {type: string, minLength: 1}
        cents: {type: integer, minimum: 1}
