// Package envelope holds the envelopes that travel in a message's body. A
// channel's `envelope` setting picks one as its bus.Wrapper; the default needs
// none of them, since it travels in headers.
package envelope

import (
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/jsontext"
)

// Structured is CloudEvents 1.0 in structured mode, in the JSON event format.
var Structured structured

// StructuredContentType is the content type of a body that [Structured] makes.
const StructuredContentType = "application/cloudevents+json"

type structured struct{}

func (structured) Omits(event.Attribute) bool { return false }

func (structured) Wrap(dst []byte, e *event.Envelope, payload []byte, contentType string) ([]byte, string, error) {
	w := object{jx.Writer{Buf: append(dst, '{')}}
	for a := range event.Attributes {
		switch value := e.Attribute(a); {
		case value == "":
		case a.IsText():
			w.text(a.String(), value)
		default:
			w.key(a.String()).RawStr(value)
		}
	}
	if contentType != "" {
		w.text("datacontenttype", contentType)
	}
	switch {
	case len(payload) == 0:
	case !IsText(contentType, payload):
		w.key("data_base64").Base64(payload)
	case isJSON(contentType):
		w.key("data").Raw(payload)
	default:
		w.key("data").ByteStr(payload)
	}
	return append(w.Buf, '}'), StructuredContentType, nil
}

func (structured) Unwrap(body []byte, e *event.Envelope) ([]byte, error) {
	var data, encoded []byte
	var version, contentType string
	err := members(body, func(key, raw []byte) error {
		switch string(key) {
		case "data":
			data = raw
		case "data_base64":
			encoded = raw
		case "datacontenttype":
			contentType, _ = jsontext.Of(raw)
		case "specversion":
			version, _ = jsontext.Of(raw)
		default:
			a, known := event.ParseAttribute(string(key))
			if value, ok := jsontext.Of(raw); known && ok {
				return e.SetAttribute(a, value)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case version != event.SpecVersion:
		return nil, fmt.Errorf("it is not a CloudEvent with specversion %s", event.SpecVersion)
	case encoded != nil && string(encoded) != "null":
		data, err = jx.DecodeBytes(encoded).Base64()
		if err != nil {
			return nil, errors.New("data_base64 is not base64")
		}
	case !isJSON(contentType):
		text, _ := jsontext.Of(data)
		data = []byte(text)
	}
	return data, nil
}

// Extend adds an attribute for which [event.IsExtension] holds to a body that Wrap made.
func (structured) Extend(body []byte, name, value string) []byte {
	w := object{jx.Writer{Buf: body[:len(body)-1]}}
	w.text(name, value)
	return append(w.Buf, '}')
}

// Extensions visits the attributes of a body that Unwrap passes over.
func (structured) Extensions(body []byte, visit func(name, value string)) {
	_ = members(body, func(key, raw []byte) error { // Unwrap reports a body that is no object
		if event.IsExtension(string(key)) {
			if value, ok := jsontext.Of(raw); ok {
				visit(string(key), value)
			}
		}
		return nil
	})
}

// IsText reports whether a structured event holds the payload in data, and not in data_base64.
func IsText(contentType string, payload []byte) bool {
	if isJSON(contentType) {
		return jx.Valid(payload) // a message with no schema may hold anything
	}
	return strings.HasPrefix(contentType, "text/") && utf8.Valid(payload)
}

// isJSON follows CloudEvents, in which data with no content type is JSON.
func isJSON(contentType string) bool {
	if contentType == "" || contentType == "application/json" {
		return true
	}
	media, _, _ := mime.ParseMediaType(contentType)
	return strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json")
}
