packages:
  - {document: asyncapi.yaml, out: ., only: types, embed: true}
