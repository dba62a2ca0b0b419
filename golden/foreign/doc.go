// Package foreign proves Avro and Protobuf payloads through generated code,
// against goavro, protoc and franz-go's schema registry. The folders avro and
// protobuf each hold a document and its expected Go.
package foreign

//go:generate go tool evgen generate avro/asyncapi.yaml --out avro/shop
//go:generate go tool evgen generate protobuf/asyncapi.yaml --out protobuf/shop
