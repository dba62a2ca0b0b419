packages:
  - {document: asyncapi.yaml, triggers: triggers.yaml, out: ., only: application}
