# NestJS gives a request and its reply one name, and every request also fits the reply's schema.
# The default beside $ref gets an accessor, and no type of its own.
asyncapi: 2.6.0
info: {title: Kennel, version: 1.0.0}
channels:
  dogs/create:
    publish:
      operationId: create
      message:
        name: DogsController#create
        payload: {$ref: '#/components/schemas/CreateDog'}
    subscribe:
      operationId: created
      message:
        name: DogsController#create
        payload: {$ref: '#/components/schemas/Dog'}
components:
  schemas:
    CreateDog:
      type: object
      required: [name]
      properties:
        name: {type: string}
        size: {$ref: '#/components/schemas/Size', default: small}
    Dog:
      type: object
      properties:
        name: {type: string}
        size: {$ref: '#/components/schemas/Size'}
    Size: {type: string, enum: [small, large], default: large}
