package check

import (
	"encoding/json"
	"strings"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/spec"
)

func (h hop) payload(sent form, taken *wire.Message) {
	h.framing(sent.Message, taken)
	subject := "payload"
	if sent.origin != "" {
		subject = "payload from " + sent.origin
	}
	switch {
	case sent.schema != nil && taken.Schema != nil:
		h.list("payload", subject, h.mismatches(filtered(sent.schema, h.to), taken.Schema))
	case sent.Form == spec.FormForeign && taken.Form == spec.FormForeign && sameLanguage(sent.Foreign, taken.Foreign):
		h.foreign("payload", payloadOf(sent.Message), payloadOf(taken))
	case sent.Form == spec.FormText && taken.Form == spec.FormPlain:
		h.list("payload", subject, h.mismatches(&spec.Schema{Pos: sent.Source.Pos, Types: spec.TypeString}, taken.Schema))
	case taken.Schema != nil || taken.Foreign != nil:
		h.acrossLanguages(sent, taken)
	default:
		h.opaque(sent.Message, taken)
	}
}

func language(m *wire.Message) string {
	switch {
	case m.Source.Foreign == nil && m.Source.Payload == nil:
		return "no schema"
	case m.Source.Foreign == nil:
		return "JSON Schema"
	case m.Source.Foreign.Language == spec.UnknownLanguage:
		return m.Source.Foreign.Format
	case m.Foreign == nil:
		return "an incomplete " + string(m.Source.Foreign.Language) + " schema"
	}
	return string(m.Source.Foreign.Language)
}

// acrossLanguages looks for a payload that is refused, where the two schemas cannot be compared.
func (h hop) acrossLanguages(sent form, taken *wire.Message) {
	s := h.at(sent.Source.Pos, taken.Source.Pos)
	if sent.Form == spec.FormJSON || sent.Form == spec.FormForeign {
		s.Example = h.firstPayload(sent, func(payload []byte) bool {
			body, err := encode(sent.Foreign, payload)
			if err != nil {
				return false
			}
			if taken.Foreign != nil {
				return !decodes(taken.Foreign, body)
			}
			return taken.Form == spec.FormJSON && !h.acceptsJSON(taken, body)
		})
	}
	if s.Example == "" {
		s.add(Unknown, "payload", "cannot tell whether they agree: the sender has %s, and the receiver %s", language(sent.Message), language(taken))
		return
	}
	s.add(Error, "payload", "the receiver refuses a payload: the sender has %s, and the receiver %s", language(sent.Message), language(taken))
}

// opaque compares what the documents say of a payload that evgen passes on as it is.
func (h hop) opaque(sent, taken *wire.Message) {
	a := sent.Source
	b := taken.Source
	switch {
	case b.Foreign == nil && (b.Payload == nil || h.schemas.Check(&spec.Schema{Types: spec.TypeString}, b.Payload).Reasons == nil):
	case a.Foreign != nil && b.Foreign != nil && diff.SameSource(a.Foreign, b.Foreign):
	case a.Payload != nil && b.Payload != nil && h.schemas.Check(a.Payload, b.Payload).Reasons == nil:
	default:
		h.at(a.Pos, b.Pos).add(Unknown, "payload", "cannot tell whether they agree: the schemas differ, and evgen does not look into a payload of %s with %s",
			mediaType(taken), language(taken))
	}
}

func payloadOf(m *wire.Message) diff.Schema {
	return diff.Schema{Source: m.Source.Foreign, Payload: m.Foreign}
}

func sameLanguage(a, b *foreign.Payload) bool { return (a.Avro == nil) == (b.Avro == nil) }

// hasRegistry reports whether a schema id can travel on the hop.
func (h hop) hasRegistry() bool {
	return (h.transport == system.Kafka || h.transport == "") && wrapperOf(h.from.Channel) == spec.EnvelopeNone
}

func (h hop) isFramed(p *foreign.Payload) bool { return h.hasRegistry() && p.Framing != nil }

func framingOf(m *wire.Message) *confluent.Framing {
	if m.Foreign != nil {
		return m.Foreign.Framing
	}
	framing, _ := m.Info.Framing.(*confluent.Framing)
	return framing
}

// framing checks that the receiver looks for a schema id where the sender puts one.
func (h hop) framing(sent, taken *wire.Message) {
	if !h.hasRegistry() {
		return
	}
	written := framingOf(sent)
	read := framingOf(taken)
	writes := written != nil && !written.ReadOnly
	s := h.at(sent.Source.Pos, taken.Source.Pos)
	switch {
	case writes && !written.InHeader && read == nil:
		s.add(Error, "envelope", "a schema id is sent before the payload, but the receiver has no schema registry")
	case !writes && read != nil && read.Required:
		s.add(Error, "envelope", "no schema id is sent, but the receiver requires one")
	}
}

func (h hop) foreignChanges(sender, receiver diff.Schema) diff.Report {
	if !h.hasRegistry() {
		bare := *sender.Payload
		bare.Framing = nil
		sender.Payload = &bare
	}
	return diff.Delivery(sender, receiver)
}

var severityOf = map[diff.Impact]Severity{diff.Breaking: Error, diff.Unknown: Unknown, diff.Lossy: Warning}

// foreign compares two Avro or two Protobuf schemas, of a payload or of a key.
func (h hop) foreign(kind string, sender, receiver diff.Schema) {
	changes := h.foreignChanges(sender, receiver)
	example := ""
	if changes.Breaking() > 0 {
		example = h.foreignExample(sender.Payload, receiver.Payload)
	}
	changes.Sort() // the example goes with the gravest
	for _, change := range changes {
		severity, matters := severityOf[change.Impact]
		if !matters {
			continue
		}
		s := h.at(change.New, change.Old)
		place, text, _ := strings.Cut(change.Text, ": ")
		s.Pointer = strings.TrimSpace(strings.TrimPrefix(place, "payload"))
		if severity.fails() && example != "" {
			severity = Error
			s.Example = example
			example = ""
		}
		s.add(severity, kind, "%s: %s", strings.TrimSpace(kind+" "+s.Pointer), text)
	}
}

// foreignExample returns the JSON view of a value that the receiver fails to read, or "".
func (h hop) foreignExample(sender, receiver *foreign.Payload) string {
	resolves := sender.Avro != nil && h.isFramed(sender) && h.isFramed(receiver)
	for _, value := range valuesOf(sample.OfForeign(sender), draws) {
		body, err := encode(sender, value)
		if err == nil && resolves {
			body, err = resolve(sender, receiver, body)
			if err != nil {
				return string(value)
			}
		}
		if err == nil && !decodes(receiver, body) {
			return string(value)
		}
	}
	return ""
}

// encode returns the body of a payload that is given as JSON. With a nil p, that is the JSON itself.
func encode(p *foreign.Payload, value json.RawMessage) ([]byte, error) {
	if p == nil {
		return value, nil
	}
	return p.Dynamic().Codec.Append(nil, &value)
}

func decodes(p *foreign.Payload, body []byte) bool {
	return p.Dynamic().Codec.Decode(body, new(json.RawMessage)) == nil
}

// resolve rewrites an Avro body in the receiver's schema, as a consumer does once the registry has named the sender's.
func resolve(sender, receiver *foreign.Payload, body []byte) ([]byte, error) {
	format := sender.Dynamic().Framing.Format
	_, written, _ := format.Describe()
	adapter, err := receiver.Dynamic().Framing.Format.Adapt(written)
	if err != nil {
		return nil, err
	}
	return adapter.Read(body)
}
