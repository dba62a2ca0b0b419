asyncapi: 3.0.0
info:
  title: Bank
  version: 1.0.0
  description: The events of the outbox's chaos run.
defaultContentType: application/json

servers:
  nats: {host: '127.0.0.1:4222', protocol: nats}

channels:
  transfers:
    address: bank.transfers
    messages:
      moneySent:
        name: money.sent
        payload:
          type: object
          required: [id, from, version, to, cents]
          properties:
            id: {type: string}
            from: {type: string}
            version: {type: integer, description: Counts the transfers from that account.}
            to: {type: string}
            cents: {type: integer, minimum: 1}
        x-evgen: {key: $message.payload#/from}
  receipts:
    address: bank.receipts
    messages:
      moneyArrived:
        name: money.arrived
        payload:
          type: object
          required: [credit]
          properties:
            credit: {type: integer}
        x-evgen: {key: $message.payload#/credit}

operations:
  sendMoney: {action: send, channel: {$ref: '#/channels/transfers'}}
  creditMoney: {action: receive, channel: {$ref: '#/channels/transfers'}}
  sendReceipt: {action: send, channel: {$ref: '#/channels/receipts'}}
  fileReceipt: {action: receive, channel: {$ref: '#/channels/receipts'}}
