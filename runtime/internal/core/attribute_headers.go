package core

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// A document may declare headers such as ce_id, which the envelope has too. The two must
// agree: one that the caller leaves empty is filled from the envelope, and one that the caller gives becomes the envelope's.

// attributeHeader is such a header.
type attributeHeader struct {
	name      string
	attribute event.Attribute
}

// attributePrefixes are those of the CloudEvents protocol bindings.
var attributePrefixes = []string{"ce_", "ce-", "cloudevents_", "cloudevents:"}

func attributeHeadersOf(m model.Message) []attributeHeader {
	var found []attributeHeader
	for _, f := range model.HeaderFields(m) {
		for _, prefix := range attributePrefixes {
			name, ok := strings.CutPrefix(strings.ToLower(f.Name), prefix)
			if a, known := event.ParseAttribute(name); ok && known {
				found = append(found, attributeHeader{f.Name, a})
			}
		}
	}
	return found
}

// fillAttributeHeaders sets the required ones that are empty in headers, a pointer to a
// generated struct. That comes before validation, which would refuse them.
func (d *draft) fillAttributeHeaders(headers reflect.Value) {
	headers = headers.Elem()
	if headers.Kind() != reflect.Struct {
		return
	}
	known := d.Envelope
	known.Type = d.message.Name()
	known.Source = d.source()
	known.Time = d.time()
	for field, value := range headers.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		i := slices.IndexFunc(d.route.attributeHeaders, func(h attributeHeader) bool { return h.name == name })
		if i < 0 || !value.CanSet() || !value.IsZero() {
			continue
		}
		switch a := d.route.attributeHeaders[i].attribute; {
		case a == event.AttrType && d.hasConstantHeader(name): // the encoder fills it
		case value.Kind() == reflect.String:
			value.SetString(known.Attribute(a))
		case a == event.AttrTime && value.Type() == reflect.TypeFor[time.Time]():
			value.Set(reflect.ValueOf(known.Time))
		}
	}
}

func (d *draft) hasConstantHeader(name string) bool {
	return slices.ContainsFunc(d.message.Info().Constants, func(c model.Constant) bool {
		return c.At.In == model.InHeader && slices.Equal(c.At.Path, []string{name})
	})
}

// adoptAttributeHeaders gives the envelope the values of an encoded draft's headers.
func (d *draft) adoptAttributeHeaders() error {
	for _, h := range d.route.attributeHeaders {
		value, ok := d.Out.Headers.Get(h.name)
		switch {
		case !ok || h.attribute == event.AttrType || h.attribute == event.AttrSpecVersion:
		case h.attribute == event.AttrID && d.named && value != d.Envelope.ID:
			return failure.Reject(provider.ReasonInvalid, "header %s: differs from the id that bus.WithID gave; leave it empty to take that", h.name)
		default:
			if err := d.Envelope.SetAttribute(h.attribute, value); err != nil {
				return failure.Reject(provider.ReasonInvalid, "header %s: %w", h.name, err)
			}
		}
	}
	return nil
}
