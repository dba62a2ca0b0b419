triggers:
  - {name: slip, sink: {log: info}, filter: {type: order.created, data: {totl: 5}}}
  - {name: other-message, sink: {log: info}, filter: {type: order.cancelled, data: {total: 5}}}
  - {name: nested, sink: {log: info}, filter: {data: {lines.0.skew: x}}}
  - {name: no-index, sink: {log: info}, filter: {type: order.created, data: {lines.sku: x}}}
  - {name: operator, sink: {log: info}, filter: {type: order.created, data: {total: {minimum: 5}}}}
  - {name: avro, sink: {log: info}, filter: {entity: stock, data: {shelve: top}}}
  - {name: protobuf, sink: {log: info}, filter: {entity: parcel, data: {gram: 1}}}
