package bus

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/percent"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// This file holds what the protocol bindings of CloudEvents ask beyond a prefix.

// natsDataType is where the NATS binding has the content type in binary mode.
const natsDataType = "ce-datacontenttype"

func (c *core) onNATS() bool { return c.caps.System == "nats" }

// attributeName returns a header's name without the prefix of attributes. AMQP's has two spellings.
func (c *core) attributeName(header string) (name string, ok bool) {
	prefix := c.caps.AttributePrefix
	if len(header) <= len(prefix) {
		return "", false
	}
	start := header[:len(prefix)]
	return header[len(prefix):], start == prefix || strings.EqualFold(start, prefix) || prefix == "cloudEvents_" && start == "cloudEvents:"
}

// wrapperOf returns what opens a received body, or nil. In CloudEvents the sender
// picks the mode, and the content type tells it.
func (c *Channel) wrapperOf(m *provider.Message, hasAttributeHeaders bool) Wrapper {
	structured := isStructured(m.ContentType)
	switch {
	case c.Wrapper != nil && (structured || !hasAttributeHeaders):
		return c.Wrapper
	case structured && !c.NoEnvelope && !slices.ContainsFunc(c.Messages, describesCloudEvent):
		return envelope.Structured
	}
	return nil
}

func isStructured(contentType string) bool {
	const start = "application/cloudevents"
	return len(contentType) >= len(start) && strings.EqualFold(contentType[:len(start)], start)
}

// describesCloudEvent reports whether the document's payload is itself the structured event.
func describesCloudEvent(m Message) bool {
	return isStructured(m.Info().ContentType) || slices.Contains(m.Info().Keys, event.AttrSpecVersion.String())
}

// escape percent-encodes an attribute's value on NATS.
func (c *core) escape(value string) string {
	if !c.onNATS() {
		return value
	}
	return percent.Encode(value)
}

func (c *core) unescape(value string) string {
	if !c.onNATS() {
		return value
	}
	return percent.Decode(value)
}

// WithAttribute adds a CloudEvents attribute that the envelope has no field for,
// such as subject. It travels with the envelope.
func WithAttribute(name, value string) PublishOption {
	return func(d *draft) { d.extensions.Set(name, value) }
}

// addExtensions puts the attributes of [WithAttribute] into a structured body, or else into headers if those carry any.
func (d *draft) addExtensions(inHeaders bool) error {
	for _, x := range d.extensions {
		header := d.bus.caps.AttributePrefix + x.Name
		switch _, taken := d.out.Headers.Get(header); {
		case !event.IsExtension(x.Name):
			return reject(provider.ReasonInvalid, "attribute %q: its name must be of lower-case letters and digits, and none of the envelope's", x.Name)
		case d.channel.Wrapper == envelope.Structured:
			d.wrapped = envelope.Structured.Extend(d.wrapped, x.Name, x.Value)
			d.out.Body = d.wrapped
		case inHeaders && !taken:
			d.out.Headers = append(d.out.Headers, provider.Header{Name: header, Value: d.bus.escape(x.Value)})
		}
	}
	return nil
}

// Attributes returns the event's CloudEvents attributes that the envelope has no
// field for, such as subject.
func (e *RawEvent) Attributes() (attributes provider.Headers) {
	e.extensions(attributes.Set)
	return attributes
}

// Extension returns one of [RawEvent.Attributes].
func (e *RawEvent) Extension(name string) (value string, ok bool) {
	e.extensions(func(n, v string) {
		if n == name {
			value, ok = v, true
		}
	})
	return value, ok
}

func (e *RawEvent) extensions(visit func(name, value string)) {
	if e.bus == nil || e.Wire == nil {
		return
	}
	if e.bus.binary(e.Wire.Headers) {
		for _, h := range e.Wire.Headers {
			if name, ok := e.bus.attributeName(h.Name); ok && event.IsExtension(strings.ToLower(name)) {
				visit(strings.ToLower(name), e.bus.unescape(h.Value))
			}
		}
	}
	if e.structured {
		envelope.Structured.Extensions(e.Wire.Body, visit)
	}
}

// addTraceHeaders repeats the trace context under the names that other tracers look for.
func (d *draft) addTraceHeaders() {
	for _, a := range [...]event.Attribute{event.AttrTraceParent, event.AttrTraceState} {
		if _, declared := findField(d.message.headerFields(), a.String()); !declared && d.envelope.Attribute(a) != "" {
			d.out.Headers.Set(a.String(), d.envelope.Attribute(a))
		}
	}
}
