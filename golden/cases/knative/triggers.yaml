apiVersion: eventing.knative.dev/v1
kind: Broker
metadata: {name: default}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: created, labels: {app: shop}}
spec:
  broker: default
  filter:
    attributes:
      type: dev.shop.order.created
      source: ""
  subscriber:
    uri: ${SUBSCRIBER}/created
  delivery:
    retry: 2
    backoffPolicy: linear
    backoffDelay: PT0.01S
    timeout: PT30S
    deadLetterSink:
      ref: {apiVersion: messaging.knative.dev/v1, kind: InMemoryChannel, name: parked}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: shipped}
spec:
  filter:
    attributes: {type: dev.shop.order.created}
  filters:
    - suffix: {type: .shipped}
    - not:
        any:
          - exact: {source: /replay}
          - prefix: {actorid: test-}
  subscriber:
    uri: ${SUBSCRIBER}/shipped
  delivery: {format: json}
status: {}
