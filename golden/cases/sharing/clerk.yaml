type: object
required: [badge]
properties:
  badge: {type: integer, minimum: 1}
