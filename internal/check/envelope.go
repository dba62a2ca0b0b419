package check

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec"
)

// attributePrefixes holds what each transport puts before the name of a CloudEvents attribute. MQTT puts nothing.
var attributePrefixes = map[string]string{system.Kafka: "ce_", system.AMQP: "cloudEvents_", system.MQTT: ""}

func (h hop) attributeHeader(attribute string) string {
	prefix, known := attributePrefixes[h.transport]
	if !known {
		prefix = "ce-"
	}
	return prefix + attribute
}

// addsHeaders reports whether the sender puts headers of the envelope beside the message's own.
func (h hop) addsHeaders(sent *wire.Message) bool {
	return h.hasHeaders && !sent.Info.ClosedHeaders && h.from.Channel.Envelope != spec.EnvelopeNone
}

// inBinaryMode reports whether the whole envelope travels in headers.
func (h hop) inBinaryMode(sent *wire.Message) bool {
	return h.addsHeaders(sent) && h.from.Channel.Envelope == spec.EnvelopeCloudEvents
}

// wrapperOf returns the envelope of a channel that is in the body, or EnvelopeNone.
func wrapperOf(c *wire.Channel) spec.Envelope {
	if c.Envelope == spec.EnvelopeCloudEvents {
		return spec.EnvelopeNone
	}
	return c.Envelope
}

func hasStructuredType(m *wire.Message) bool {
	return strings.HasPrefix(strings.ToLower(m.Info.ContentType), "application/cloudevents")
}

func describesCloudEvent(m *wire.Message) bool {
	return hasStructuredType(m) || slices.Contains(m.Info.Keys, "specversion")
}

// unwrapped returns the envelope that the receiver takes the body of a message out of, or EnvelopeNone.
func (h hop) unwrapped(sent *wire.Message) spec.Envelope {
	wrapped := h.from.Channel.Envelope == spec.EnvelopeStructured
	labelled := h.addsHeaders(sent) && (wrapped || h.inBinaryMode(sent) && hasStructuredType(sent))
	recognized := labelled || !h.hasHeaders && (wrapped || describesCloudEvent(sent))
	switch own := wrapperOf(h.to.Channel); {
	case own != spec.EnvelopeNone && (labelled || !h.inBinaryMode(sent)):
		return own
	case h.to.Channel.Envelope == spec.EnvelopeNone, !recognized, slices.ContainsFunc(h.to.Channel.Messages, describesCloudEvent):
		return spec.EnvelopeNone
	}
	return spec.EnvelopeStructured
}

var bodies = map[spec.Envelope]string{
	spec.EnvelopeNone: "the bare payload", spec.EnvelopeStructured: "a structured CloudEvent", spec.EnvelopeFlat: "a flat envelope",
}

// envelope reports whether the receiver finds the payload in what is sent.
func (h hop) envelope(sent *wire.Message) bool {
	written := wrapperOf(h.from.Channel)
	read := h.unwrapped(sent)
	s := h.at(h.from.Channel.Source.Ext.Pos, h.to.Channel.Source.Ext.Pos)
	switch {
	case written == read:
		return true
	case written == spec.EnvelopeNone && read == spec.EnvelopeStructured && describesCloudEvent(sent),
		written == spec.EnvelopeStructured && read == spec.EnvelopeNone && slices.ContainsFunc(h.to.Messages, describesCloudEvent):
		s.add(Unknown, "envelope", "cannot tell whether they agree, since one describes the whole CloudEvent and the other only its data")
	default:
		s.add(Error, "envelope", "the body is sent as %s, but is read as %s", bodies[written], bodies[read])
	}
	return false
}

// claim is what an event says of itself. All of it is empty for one with no envelope.
type claim struct {
	name, entity, action string
	version              int
}

func (h hop) claimOf(sent *wire.Message) claim {
	info := sent.Info
	var c claim
	switch {
	case h.inBinaryMode(sent) && declaresHeader(sent, h.attributeHeader("type")):
		c = claim{name: constantHeader(sent, h.attributeHeader("type")), version: info.Version}
	case h.inBinaryMode(sent), h.from.Channel.Envelope == spec.EnvelopeStructured:
		c = claim{name: info.Name, version: info.Version}
	case h.from.Channel.Envelope == spec.EnvelopeFlat:
		c = claim{entity: info.Entity, action: info.Action}
		if h.addsHeaders(sent) && h.transport != system.MQTT {
			c.version = info.Version
		}
	case h.hasHeaders && h.transport != system.MQTT:
		c.name = constantHeader(sent, h.attributeHeader("type"))
	}
	if info.Encrypt {
		c.name = info.Name // the ciphertext holds it
	}
	return c
}

func declaresHeader(m *wire.Message, name string) bool {
	if m.Headers == nil {
		return false
	}
	_, found := findField(m.Headers, name)
	return found
}

// constantHeader returns the one value that a message gives a header, or "".
func constantHeader(m *wire.Message, name string) string {
	for _, constant := range m.Info.Constants {
		if constant.At.In == generated.Part(spec.InHeader) && len(constant.At.Path) == 1 && strings.EqualFold(constant.At.Path[0], name) {
			return constant.Value
		}
	}
	return ""
}
