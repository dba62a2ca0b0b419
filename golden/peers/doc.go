// Package peers tests generated code on real brokers, against programs that use other people's
// libraries: Kafka's Java client with Apache Avro, Confluent's Python serializers, and FastStream.
//
// The tests are in testdata, because they import packages that are generated for each run. They need
// protoc, and what the scripts peers, kafka and rabbitmq in .ci/servers install under $EVGEN_SERVERS.
package peers
