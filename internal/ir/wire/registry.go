package wire

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// checkRegistrySubjects warns, once for a topic, of types that a schema registry would refuse to hold under one subject.
func (d *Document) checkRegistrySubjects(diags *diag.List) {
	earlier := map[string][]*Message{}
	reported := map[string]bool{}
	for _, c := range d.Channels {
		topic := cmp.Or(kafkabinding.Of(&c.Spec).Topic, c.Spec.Address, c.Spec.Name)
		if c.Envelope == spec.EnvelopeStructured || c.Envelope == spec.EnvelopeFlat {
			continue // its events carry no schema id
		}
		for _, m := range c.Messages {
			if i := slices.IndexFunc(earlier[topic], m.clashesWith); i >= 0 && !reported[topic] {
				reported[topic] = true
				diags.Warnf(m.Source.Pos, "messages %q and %q have different types on the topic %q, and under TopicNameStrategy a schema registry refuses the second as incompatible",
					earlier[topic][i].Info.Name, m.Info.Name, topic).
					WithFix("set schemaLookupStrategy: TopicRecordNameStrategy in the kafka binding of each, and in the other producers")
			}
			earlier[topic] = append(earlier[topic], m)
		}
	}
}

func (m *Message) clashesWith(other *Message) bool {
	return m.Foreign != nil && other.Foreign != nil && m.Foreign.ClashesWith(other.Foreign)
}
