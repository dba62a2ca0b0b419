apiVersion: eventing.knative.dev/v1
kind: Broker
metadata: {name: default}
spec: {delivery: {retry: 1, backoffDelay: PT0.03S}}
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
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: described}
spec:
  filter:
    attributes: {type: dev.shop.order.shipped, dataschema: ""}
  subscriber:
    uri: ${SUBSCRIBER}/described
