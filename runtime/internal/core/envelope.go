package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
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
	info := d.message.Info()
	out := &d.Out
	contentType := info.ContentType
	if info.Encrypt {
		contentType = SealedContentType
	}
	if w := d.channel.Wrapper; w != nil {
		d.wrapped, contentType, err = w.Wrap(d.wrapped, &d.Envelope, out.Body, contentType)
		if err != nil {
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
		value := d.Envelope.Attribute(a)
		if value == "" {
			continue
		}
		name := d.bus.headerNames[a]
		if _, taken := out.Headers[:d.ownHeaders].Get(name); taken {
			continue
		}
		if d.bus.caps.AttributePrefix == "" && model.DeclaresHeader(d.message, name) {
			continue // a bare name such as "type" means what the document says
		}
		out.Headers = append(out.Headers, provider.Header{Name: name, Value: d.bus.escape(value)})
	}
	d.markRevision()
	d.markDirection()
	if err := d.addExtensions(all || some); err != nil {
		return err
	}
	if d.Envelope.TraceParent != "" && (all || besideBody) {
		d.addTraceHeaders()
	}
	if all && d.bus.caps.EscapeAttributes && out.ContentType != "" {
		if _, taken := out.Headers[:d.ownHeaders].Get(d.bus.dataTypeHeader); !taken {
			out.Headers = append(out.Headers, provider.Header{Name: d.bus.dataTypeHeader, Value: d.bus.escape(out.ContentType)})
			out.ContentType = own // the binding asks for no Content-Type beside it, and each header costs every consumer
		}
	}
	return nil
}

// wrapDelete makes the draft a tombstone. That is no CloudEvent, so it has no envelope but for the trace.
func (d *draft) wrapDelete() error {
	d.Out.Tombstone = true
	if e := &d.Envelope; e.TraceParent != "" && d.bus.caps.Headers && !d.channel.NoEnvelope {
		d.Out.Headers.Set(event.AttrTraceParent.String(), e.TraceParent)
	}
	return nil
}

// attribute returns the attribute that a header carries, if any.
func (b *shared) attribute(header string) (event.Attribute, bool) {
	name, ok := b.attributeName(header)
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
func (b *shared) binary(headers provider.Headers) bool {
	if b.caps.AttributePrefix != "" {
		return true
	}
	_, ok := headers.Get(b.headerNames[event.AttrSpecVersion])
	return ok
}

// unwrap reads the envelope of a received message into e, and sets its payload
// and its other headers.
func (b *shared) unwrap(ch *model.Channel, m *provider.Message, e *RawEvent) error {
	e.Payload = m.Body
	e.EntityID = m.Key
	versioned, err := b.readAttributes(m, e)
	if err != nil {
		return err
	}
	w := b.wrapperOf(ch, m, versioned)
	if w == nil {
		return nil
	}
	e.structured = w == envelope.Structured
	e.Payload, err = w.Unwrap(m.Body, &e.Envelope)
	if err != nil {
		return failure.Reject(provider.ReasonMalformed, "envelope: %w", err)
	}
	return nil
}

// readAttributes sorts m's headers into e's envelope and its own headers. It reports whether one was specversion.
func (b *shared) readAttributes(m *provider.Message, e *RawEvent) (versioned bool, err error) {
	binary := b.binary(m.Headers)
	for _, h := range m.Headers {
		if b.caps.EscapeAttributes && h.Name == b.dataTypeHeader {
			continue
		}
		a, ok := b.attribute(h.Name)
		if !ok || !binary {
			e.Headers = append(e.Headers, h)
			continue
		}
		versioned = versioned || a == event.AttrSpecVersion
		if err := e.SetAttribute(a, b.unescape(h.Value)); err != nil {
			return false, &failure.Rejection{Err: err, Reason: provider.ReasonMalformed}
		}
	}
	if e.TraceParent == "" {
		e.TraceParent, _ = e.Headers.Get("traceparent")
		e.TraceState, _ = e.Headers.Get("tracestate")
	}
	return versioned, nil
}

// headersFor returns the received headers as m's schema sees them: those that
// are not the envelope's, and those of the envelope that m declares.
func (e *RawEvent) headersFor(m model.Message) provider.Headers {
	headers := slices.Clip(e.Headers)
	for _, f := range model.HeaderFields(m) {
		if _, ok := e.Headers.Get(f.Name); ok {
			continue
		}
		value, ok := e.Wire.Headers.Get(f.Name)
		if strings.EqualFold(f.Name, contentTypeHeader) && !ok {
			value = e.Wire.ContentType
			ok = e.Wire.ContentType != ""
		}
		if ok {
			headers = append(headers, provider.Header{Name: f.Name, Value: value})
		}
	}
	return headers
}

// complete fills what the envelope lacks from the message that e turned out to be.
func (e *RawEvent) complete(m model.Message) {
	info := m.Info()
	e.Message = m
	e.Headers = e.headersFor(m)
	e.Type = info.Name
	e.Version = cmp.Or(e.Version, info.Version)
	e.Category = cmp.Or(e.Category, info.Category)
	e.EntityType = cmp.Or(e.EntityType, info.Entity)
	e.Action = cmp.Or(e.Action, info.Action)
	if e.EntityID == "" {
		e.EntityID = info.Key.Read(m, e.Headers, e.Payload)
	}
	if e.CorrelationID == "" && info.SharesCorrelation() {
		e.CorrelationID = info.CorrelationID.Read(m, e.Headers, e.Payload)
	}
	e.CorrelationID = cmp.Or(e.CorrelationID, e.Wire.CorrelationID, e.ID)
}
