triggers:
  - {name: twice, sink: {log: info}}
  - {name: twice, sink: {log: warn}}
  - {name: notify, sink: {log: info}}
  - {name: same-group, sink: {log: info}, delivery: {group: Shop.twice}}
  - {name: two-roles, sink: {handler: keep}, delivery: {deadLetter: {handler: keep}}}
