package wire

import (
	"strings"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// checkKafka warns of each field of a Kafka binding that the provider does not honour.
func (d *Document) checkKafka(diags *diag.List) {
	for _, s := range d.Servers {
		b := s.Source.Bindings["kafka"]
		warnOfOtherFields(diags, b, "a server's kafka binding", "schemaRegistryUrl", "schemaRegistryVendor")
		if m, ok := b.Member("schemaRegistryVendor"); ok && !strings.EqualFold(m.Value.Str(), "confluent") {
			diags.Warnf(m.KeyPos, "schemaRegistryVendor has no effect, since every registry is reached through Confluent's API").
				WithFix("make schemaRegistryUrl the registry's Confluent-compatible endpoint, and remove the key")
		}
	}
	for _, c := range d.Channels {
		warnOfOtherFields(diags, c.Source.Bindings["kafka"], "a channel's kafka binding", "topic", "partitions", "replicas", "topicConfiguration")
	}
	for _, op := range d.Operations {
		checkKafkaOperation(op.Source, diags)
	}
	for _, m := range d.Messages {
		warnOfOtherFields(diags, m.Source.Bindings["kafka"], "a message's kafka binding",
			"key", "schemaIdLocation", "schemaIdPayloadEncoding", "schemaLookupStrategy")
	}
}

func checkKafkaOperation(op *spec.Operation, diags *diag.List) {
	b := op.Bindings["kafka"]
	consumerFields := []string{"groupId", "clientId"}
	warnOfOtherFields(diags, b, "an operation's kafka binding", consumerFields...)
	if op.Action == spec.Receive {
		warnOfOpenSchemas(diags, b, consumerFields...)
		return
	}
	for _, key := range consumerFields {
		if m, ok := b.Member(key); ok {
			diags.Warnf(m.KeyPos, "%s has no effect on an operation that sends", key).WithFix("move it to the operation that receives")
		}
	}
}
