package diff

import (
	"fmt"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/spec"
)

const neverSent = "the receiver reads the field, which the sender does not have"

// Schema is an Avro or Protobuf schema, as written and as compiled.
type Schema struct {
	Source  *spec.ForeignSchema
	Payload *foreign.Payload
}

// Delivery judges whether a receiver can read what a sender writes. Both schemas are compiled, and in one language.
// The changes lead from the receiver's schema to the sender's.
func Delivery(sender, receiver Schema) Report {
	var report Report
	s := newScope(&report, match[*foreign.Reader]{}).at(receiver.Source.Pos, sender.Source.Pos)
	s.delivery = true
	payloads := match[*foreign.Payload]{receiver.Payload, sender.Payload}
	if sender.Payload.Avro != nil {
		s.avro(payloads, sent)
	} else {
		s.protobuf(payloads, match[*spec.ForeignSchema]{receiver.Source, sender.Source}, sent)
	}
	return report
}

// changed words a difference between the old schema and the new.
func (s scope) changed(what string, was, is any) string {
	if s.delivery {
		return fmt.Sprintf("%s is %v for the sender, but %v for the receiver", what, is, was)
	}
	return fmt.Sprintf("%s changed from %v to %v", what, was, is)
}

// added words what is true of a part that only the new schema has.
func (s scope) added() string {
	if s.delivery {
		return "is unknown to the receiver"
	}
	return "was added"
}
