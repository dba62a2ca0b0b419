# Every key of a trigger file, and every form of it.
$schema: triggers.schema.json
triggers:
  - name: filters
    description: Tests everything.
    from: [orders, audit]
    decrypt: true
    filter:
      category: orders
      type: [order.created, order.cancelled]
      source: {exact: [/shop], prefix: /, suffix: p}
      entity: order
      action: {exact: created}
      subjectPrefix: events.
      subject: events.*.>
      headers: {tenant: acme, zone: {}}
      data:
        total: {min: 1, max: 2.5, exists: true}
        currency: {in: [EUR, null]}
        method: {kind: {equals: card}}
        /a.b: 1
        note: {exists: false}
      exact: {actortype: user}
      prefix: {actorid: u-}
      suffix: {id: '0'}
      all: [{}]
      any: [{}]
      not: {source: /replay}
    sink:
      channel: {name: audit, params: {region: eu, id: '$message.payload#/id'}}
    delivery:
      group: g
      deliver: {sequence: 4}
      maxDeliver: 3
      backoff: [1s, 2m]
      ackWait: 1d
      maxAckPending: 10
      concurrency: 2
      order: none
      afterDeadLetter: continue
      unknownMessages: skip
      rateLimit: 50
      outageLimit: 1h
      maxHops: 4
      deadLetter: {log: {level: error, payload: true}}
  - name: webhook
    from: orders
    sink:
      webhook: {url: 'https://example.com/${PATH:-in}', headers: {A: b}, timeout: 5s, maxRetryAfter: 1m, structured: true}
    delivery: {deliver: all, backoff: 1s, deadLetter: false}
  - {name: short-channel, sink: {channel: audit}, delivery: {deliver: {time: '2030-01-01T00:00:00Z'}}}
  - {name: short-log, sink: {log: warn}, delivery: {deadLetter: {custom: park}}}
  - {name: short-webhook, sink: {webhook: '${URL}'}, delivery: {deadLetter: {handler: park}}}
