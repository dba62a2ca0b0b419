triggers:
  - {name: there, from: orders, filter: {action: cancelled}, sink: {channel: audit}}
  - {name: back, from: audit, sink: {channel: {name: orders, params: {region: eu}}}}
  - {name: itself, from: stock, sink: {channel: stock}}
  - {name: itself-by-default, filter: {entity: parcel}, sink: {channel: scans}}
  - {name: by-dead-letters, from: scans, sink: {log: info}, delivery: {deadLetter: {channel: scans}}}
  # This is none: the filter does not match the copy.
  - name: one-way
    from: orders
    filter: {action: created, subject: orders.eu}
    sink: {channel: {name: orders, params: {region: us}}}
