package core

import (
	"bytes"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/internal/percent"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// This file holds what the protocol bindings of CloudEvents ask beyond a prefix.

// dataTypeAttribute holds the content type in binary mode, where attributes are escaped.
const dataTypeAttribute = "datacontenttype"

// attributeName returns a header's name without the prefix of attributes. AMQP's has two spellings.
func (b *shared) attributeName(header string) (name string, ok bool) {
	prefix := b.caps.AttributePrefix
	if len(header) <= len(prefix) {
		return "", false
	}
	start := header[:len(prefix)]
	return header[len(prefix):], start == prefix || strings.EqualFold(start, prefix) || prefix == "cloudEvents_" && start == "cloudEvents:"
}

// wrapperOf returns what opens a received body, or nil. In CloudEvents the sender
// picks the mode, and the content type tells it. Where none travels, the body does.
func (b *shared) wrapperOf(c *model.Channel, m *provider.Message, hasAttributeHeaders bool) model.Wrapper {
	structured := isStructured(m.ContentType)
	switch {
	case c.Wrapper != nil && (structured || !hasAttributeHeaders):
		return c.Wrapper
	case c.NoEnvelope || !structured && (b.caps.Headers || !looksStructured(m.Body)):
		return nil
	case slices.ContainsFunc(c.Messages, describesCloudEvent):
		return nil
	}
	return envelope.Structured
}

// looksStructured reports whether body is a JSON object with all the attributes that a CloudEvent must have.
func looksStructured(body []byte) bool {
	// The search stops at each byte like its first, so it starts with the rarest of "specversion".
	if !bytes.Contains(body, []byte(`version"`)) || !bytes.Contains(body, []byte(`"specversion"`)) {
		return false
	}
	for _, a := range [...]event.Attribute{event.AttrSpecVersion, event.AttrID, event.AttrSource, event.AttrType} {
		if raw, _ := codec.Find(body, []string{a.String()}); len(raw) == 0 || raw[0] != '"' {
			return false
		}
	}
	return true
}

func isStructured(contentType string) bool {
	const start = "application/cloudevents"
	return len(contentType) >= len(start) && strings.EqualFold(contentType[:len(start)], start)
}

// describesCloudEvent reports whether the document's payload is itself the structured event.
func describesCloudEvent(m model.Message) bool {
	return isStructured(m.Info().ContentType) || slices.Contains(m.Info().Keys, event.AttrSpecVersion.String())
}

// escape percent-encodes an attribute's value, where the protocol binding asks for that.
func (b *shared) escape(value string) string {
	if !b.caps.EscapeAttributes {
		return value
	}
	return percent.Encode(value)
}

func (b *shared) unescape(value string) string {
	if !b.caps.EscapeAttributes {
		return value
	}
	return percent.Decode(value)
}

// addExtensions puts the attributes of bus.WithAttribute into a structured body, or else into headers if those carry any.
func (d *draft) addExtensions(inHeaders bool) error {
	for _, x := range d.Extensions {
		header := d.bus.caps.AttributePrefix + x.Name
		switch _, taken := d.Out.Headers.Get(header); {
		case !event.IsExtension(x.Name):
			return failure.Reject(provider.ReasonInvalid, "attribute %q: its name must be of lower-case letters and digits, and none of the envelope's", x.Name)
		case d.channel.Wrapper == envelope.Structured:
			d.wrapped = envelope.Structured.Extend(d.wrapped, x.Name, x.Value)
			d.Out.Body = d.wrapped
		case inHeaders && !taken:
			d.Out.Headers = append(d.Out.Headers, provider.Header{Name: header, Value: d.bus.escape(x.Value)})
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
			value = v
			ok = true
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
		if !model.DeclaresHeader(d.message, a.String()) && d.Envelope.Attribute(a) != "" {
			d.Out.Headers.Set(a.String(), d.Envelope.Attribute(a))
		}
	}
}
