asyncapi: 2.6.0
info: {title: Empty, version: 1.0.0}
channels: {}
