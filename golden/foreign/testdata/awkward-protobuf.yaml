# Each syntax, the well-known types, and names that clash in Go.
asyncapi: 2.6.0
info: {title: Awkward Protobuf, version: 1.0.0}
channels: {}
components:
  messageTraits:
    proto: &proto {schemaFormat: application/vnd.google.protobuf;version=3}
  messages:
    catalog:
      <<: *proto
      payload: &catalog |
        syntax = "proto3";
        package a;
        option go_package = "example.com/theirs;theirs";
        import "google/protobuf/duration.proto";
        import "google/protobuf/empty.proto";
        import "google/protobuf/wrappers.proto";
        import "google/type/money.proto";
        message Catalog {
          string reset = 1; string descriptor = 2; uint64 type = 3; bytes get_type = 4;
          google.protobuf.Duration wait = 5; google.protobuf.Empty none = 6; google.protobuf.Int64Value count = 7; google.type.Money price = 8;
          map<int32, Document> documents = 9;
          oneof connect { Document document = 10; fixed32 number = 11; }
          enum Kind { option allow_alias = true; A = 0; B = 1; C = 1; }
          repeated Kind kinds = 12;
        }
        message Document { Catalog catalog = 1; }
        service Ignored { rpc Get(Catalog) returns (Catalog); }
    catalogAsJSON: {<<: *proto, contentType: application/json, x-go-name: Listed, payload: *catalog}
    sameNameOtherFields:
      <<: *proto
      payload: |
        syntax = "proto2";
        package a;
        message Catalog { required double size = 1 [default = inf]; optional group Part = 2 { optional sint64 n = 3; } extensions 100 to 199; }
        extend Catalog { optional string extra = 100; }
    edition:
      <<: *proto
      payload: |
        edition = "2023";
        message bus { int32 present = 1; int32 implicit = 2 [features.field_presence = IMPLICIT]; }
