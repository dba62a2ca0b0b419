packages:
  - {document: ../triggers/asyncapi.yaml, triggers: triggers.yaml, out: .}
