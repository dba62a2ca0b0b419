package broker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/percent"
)

// writeCloudEvent puts an event into a request, by the HTTP binding of CloudEvents.
func writeCloudEvent(r *http.Request, e *Event, structured bool) (err error) {
	attributes := e.Envelope
	body := e.Payload
	contentType := e.ContentType
	attributes.Type = cmp.Or(attributes.Type, "evgen.unknown") // a dead letter may have none
	if contentType == "" || e.DeadLetter != nil && strings.Contains(contentType, "json") {
		contentType = "application/octet-stream"
		if json.Valid(body) {
			contentType = cmp.Or(e.ContentType, "application/json")
		}
	}
	extra := extensions(e)
	if structured {
		body, contentType, err = envelope.Structured.Wrap(nil, &attributes, body, contentType)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(extra)) {
			body = envelope.Structured.Extend(body, name, extra[name])
		}
	} else {
		for a := range event.Attributes {
			extra[a.String()] = attributes.Attribute(a)
		}
		for name, value := range extra {
			if value != "" {
				r.Header.Set("ce-"+name, percent.Encode(value))
			}
		}
	}
	if len(body) > 0 {
		r.Header.Set("Content-Type", contentType)
	}
	for name, value := range map[string]string{"traceparent": e.TraceParent, "tracestate": e.TraceState} {
		if value != "" && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			r.Header.Set(name, value)
		}
	}
	r.ContentLength = int64(len(body))
	r.GetBody = func() (io.ReadCloser, error) {
		if len(body) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	r.Body, err = r.GetBody()
	return err
}

var notInAttributeName = regexp.MustCompile(`[^a-z0-9]`)

// extensions returns the attributes beyond the envelope's. A header that the document does not declare may be a
// gateway's or a secret, so it stays behind unless it is an attribute already.
func extensions(e *Event) map[string]string {
	extra := map[string]string{}
	add := func(name, value string) {
		name = notInAttributeName.ReplaceAllString(strings.ToLower(name), "")
		if event.IsExtension(name) && value != "" {
			extra[name] = value
		}
	}
	add("subject", (&view{RawEvent: &e.RawEvent}).address())
	declared := core.DeclaredHeaders(&e.RawEvent)
	for _, h := range e.Headers {
		name, attribute := cutAttributePrefix(h.Name)
		if _, ok := declared.Get(h.Name); ok || attribute {
			add(name, h.Value)
		}
	}
	for _, a := range e.attributes() {
		// Where attributes have no prefix, every header looks like one.
		if _, bare := e.Headers.Get(a.Name); !bare || a.Name == "subject" {
			add(a.Name, a.Value)
		}
	}
	return extra
}
