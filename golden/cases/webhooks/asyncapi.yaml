asyncapi: 3.0.0
info: {title: Parcels, version: 1.0.0}
defaultContentType: application/json
x-evgen: {envelope: cloudevents}
servers:
  public:
    host: parcels.example.com
    protocol: https
    security: [{type: httpApiKey, in: header, name: X-Api-Key}]
channels:
  scans:
    address: /depots/{depot}/scans
    parameters: {depot: {}}
    messages:
      scan:
        name: parcel.scanned
        payload: {$ref: '#/components/schemas/Parcel'}
  labels:
    address: /labels
    messages:
      label:
        headers:
          type: object
          additionalProperties: false
          required: [X-Printer]
          properties: {X-Printer: {type: string}}
        payload: {$ref: '#/components/schemas/Parcel'}
        bindings:
          http:
            headers: {type: object, required: [X-Version], properties: {X-Version: {const: '2'}}}
  quotes:
    address: /quotes
    messages:
      ask: {payload: {$ref: '#/components/schemas/Parcel'}}
  prices:
    address: /prices
    messages:
      price:
        payload: {type: object, required: [cents], properties: {cents: {type: integer}}}
        bindings: {http: {statusCode: 201}}
  tracking:
    address: /tracking
    messages:
      shipped: {payload: {$ref: '#/components/schemas/Parcel'}}
      delivered: {payload: {$ref: '#/components/schemas/Parcel'}}
operations:
  recordScan:
    action: receive
    channel: {$ref: '#/channels/scans'}
  printLabel:
    action: receive
    channel: {$ref: '#/channels/labels'}
    bindings:
      http:
        method: PUT
        query: {type: object, required: [size], properties: {size: {enum: [a4, a6], default: a6}}}
  quote:
    action: receive
    channel: {$ref: '#/channels/quotes'}
    reply: {channel: {$ref: '#/channels/prices'}}
  track:
    action: send
    channel: {$ref: '#/channels/tracking'}
components:
  schemas:
    Parcel:
      type: object
      required: [id]
      properties:
        id: {type: string}
        grams: {type: integer, minimum: 1}
