apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: cesql}
spec:
  filters:
    - cesql: type LIKE 'order.%'
    - {exact: {type: order.created}, prefix: {Source: /}}
  subscriber:
    ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: other}
  delivery: {backoffDelay: 2s, backoffPolicy: fixed}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: mistyped}
spec:
  broker: second
  filter: {attributes: {type: order.craeted}}
  subscriber: {uri: 'http://127.0.0.1/in'}
---
apiVersion: eventing.knative.dev/v1alpha1
kind: Trigger
