triggers:
  - name: every-order
    description: |
      A handler of two messages, of which one comes by channels with different parameters.
      */ This stays a comment.
    filter: {category: orders}
    sink: {handler: track}

  - name: by-customer
    from: orders
    filter:
      data:
        total: {min: 100, max: 1000}
        lines.0.sku: {exists: true}
    sink:
      channel: {name: customers, params: {customer: '$message.payload#/customer'}}

  - name: by-region
    filter: {action: created, subject: orders.eu, headers: {tenant: acme}}
    sink: {channel: europe}

  - name: copies
    from: [customers, europe]
    filter: {type: {prefix: order.}}
    sink: {custom: archive}

  - name: payments
    filter:
      entity: payment
      not: {data: {card: '"; os.Exit(1) //'}}
    sink: {handler: book}
    delivery: {deliver: all, maxDeliver: 1, maxHops: 2, deadLetter: {custom: archive}}

  - name: avro-and-protobuf
    filter:
      any:
        - data: {left: {max: 2}, shelf: {in: [null, top]}}
        - data: {grams: 9007199254740993, gate: IN}
    sink: {custom: archive}

  - name: gifts
    from: orders
    filter:
      data: {gift: true}
      prefix: {actorid: vip-}
    sink: {log: {level: warn, payload: true}}
    delivery: {deadLetter: false}
