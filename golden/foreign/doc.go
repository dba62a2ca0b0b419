// Package foreign proves Avro and Protobuf payloads through generated code,
// against goavro, protoc and franz-go's schema registry.
package foreign
