package bus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	contentTypeHeader = "content-type"
	// SealedContentType is that of an encrypted payload, whatever it holds.
	SealedContentType = "application/vnd.evgen.encrypted"
)

// envelopeInHeaders reports whether the draft goes out in CloudEvents binary mode.
func (d *draft) envelopeInHeaders() bool {
	return d.bus.caps.Headers && !d.channel.NoEnvelope && d.channel.Wrapper == nil && !d.message.Info().ClosedHeaders
}

// wrap adds the envelope, to the body or to the headers. A header of the
// message's own wins over the attribute of the same name.
func (d *draft) wrap() (err error) {
	info, out := d.message.Info(), &d.out
	contentType := info.ContentType
	if info.Encrypt {
		contentType = SealedContentType
	}
	if w := d.channel.Wrapper; w != nil {
		if d.wrapped, contentType, err = w.Wrap(d.wrapped, &d.envelope, out.Body, contentType); err != nil {
			return fmt.Errorf("envelope: %w", err)
		}
		out.Body = d.wrapped
	}
	if !info.ClosedHeaders && !d.channel.NoEnvelope {
		out.ContentType = contentType
	}
	own, hasOwn := out.Headers.Get(contentTypeHeader)
	if hasOwn {
		out.ContentType = own
		out.Headers = slices.DeleteFunc(out.Headers, func(h provider.Header) bool { return strings.EqualFold(h.Name, contentTypeHeader) })
	}
	d.ownHeaders = len(out.Headers)
	all := d.envelopeInHeaders()
	besideBody := d.channel.Wrapper != nil && d.bus.caps.Headers && !info.ClosedHeaders
	// With no prefix, a header counts as an attribute only in a whole envelope.
	some := besideBody && d.bus.caps.AttributePrefix != ""
	for a := range event.Attributes {
		if !all && (!some || !d.channel.Wrapper.Omits(a)) {
			continue
		}
		name := d.bus.headerNames[a]
		if _, taken := out.Headers[:d.ownHeaders].Get(name); taken {
			continue
		}
		if _, declared := findField(d.message.headerFields(), name); declared && d.bus.caps.AttributePrefix == "" {
			continue // a bare name such as "type" means what the document says
		}
		if value := d.envelope.Attribute(a); value != "" {
			out.Headers = append(out.Headers, provider.Header{Name: name, Value: d.bus.escape(value)})
		}
	}
	if err := d.addExtensions(all || some); err != nil {
		return err
	}
	if d.envelope.TraceParent != "" && (all || besideBody) {
		d.addTraceHeaders()
	}
	if _, taken := out.Headers[:d.ownHeaders].Get(natsDataType); all && !taken && d.bus.onNATS() && out.ContentType != "" {
		out.Headers = append(out.Headers, provider.Header{Name: natsDataType, Value: d.bus.escape(out.ContentType)})
		out.ContentType = own // the binding asks for no Content-Type beside it, and each header costs every consumer
	}
	return nil
}

// attribute returns the attribute that a header carries, if any.
func (c *core) attribute(header string) (event.Attribute, bool) {
	name, ok := c.attributeName(header)
	if !ok {
		return 0, false
	}
	if a, ok := event.ParseAttribute(name); ok {
		return a, true
	}
	return event.ParseAttribute(strings.ToLower(name))
}

// binary reports whether attribute headers are to be believed. With no prefix,
// a header named "id" is an attribute only beside "specversion".
func (c *core) binary(headers provider.Headers) bool {
	if c.caps.AttributePrefix != "" {
		return true
	}
	_, ok := headers.Get(c.headerNames[event.AttrSpecVersion])
	return ok
}

// unwrap reads the envelope of a received message into e, and sets its payload
// and its other headers.
func (c *core) unwrap(ch *Channel, m *provider.Message, e *RawEvent) (err error) {
	e.Payload, e.EntityID = m.Body, m.Key
	binary, versioned := c.binary(m.Headers), false
	for _, h := range m.Headers {
		if h.Name == natsDataType && c.onNATS() {
			continue
		}
		a, ok := c.attribute(h.Name)
		if !ok || !binary {
			e.Headers = append(e.Headers, h)
			continue
		}
		versioned = versioned || a == event.AttrSpecVersion
		if err := e.SetAttribute(a, c.unescape(h.Value)); err != nil {
			return &rejection{err, provider.ReasonMalformed}
		}
	}
	if w := ch.wrapperOf(m, versioned); w != nil {
		if e.Payload, err = w.Unwrap(m.Body, &e.Envelope); err != nil {
			return reject(provider.ReasonMalformed, "envelope: %w", err)
		}
		e.structured = w == envelope.Structured
	}
	if e.TraceParent == "" {
		e.TraceParent, _ = e.Headers.Get("traceparent")
		e.TraceState, _ = e.Headers.Get("tracestate")
	}
	return nil
}

// headersFor returns the received headers as m's schema sees them: those that
// are not the envelope's, and those of the envelope that m declares.
func (e *RawEvent) headersFor(m Message) provider.Headers {
	headers := slices.Clip(e.Headers)
	for _, f := range m.headerFields() {
		if _, ok := e.Headers.Get(f.Name); ok {
			continue
		}
		value, ok := e.Wire.Headers.Get(f.Name)
		if strings.EqualFold(f.Name, contentTypeHeader) && !ok {
			value, ok = e.Wire.ContentType, e.Wire.ContentType != ""
		}
		if ok {
			headers = append(headers, provider.Header{Name: f.Name, Value: value})
		}
	}
	return headers
}

// complete fills what the envelope lacks from the message that e turned out to be.
func (e *RawEvent) complete(m Message) {
	info := m.Info()
	e.Message, e.Headers = m, e.headersFor(m)
	e.Type, e.Version, e.Category = info.Name, cmp.Or(e.Version, info.Version), cmp.Or(e.Category, info.Category)
	e.EntityType, e.Action = cmp.Or(e.EntityType, info.Entity), cmp.Or(e.Action, info.Action)
	if e.EntityID == "" {
		e.EntityID = info.Key.read(m, e.Headers, e.Payload)
	}
	if e.CorrelationID == "" && info.sharesCorrelation() {
		e.CorrelationID = info.CorrelationID.read(m, e.Headers, e.Payload)
	}
	e.CorrelationID = cmp.Or(e.CorrelationID, e.Wire.CorrelationID, e.ID)
}
