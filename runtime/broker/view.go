package broker

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
)

// field is a text of an event that a filter can test.
type field struct {
	kind      fieldKind
	attribute event.Attribute
	name      string
}

type fieldKind uint8

const (
	inEnvelope fieldKind = iota
	inAddress
	inHeader
	// inExtension is a CloudEvents attribute that the envelope has no place for.
	inExtension
)

func attributeField(name string) field {
	if a, ok := event.ParseAttribute(name); ok {
		return field{kind: inEnvelope, attribute: a}
	}
	return field{kind: inExtension, name: name}
}

// fixed returns the text that a message gives the field in all its events, or "".
func (f *field) fixed(m *bus.MessageInfo) string {
	switch f.attribute {
	case event.AttrType:
		return m.Name
	case event.AttrCategory:
		return m.Category
	case event.AttrEntityType:
		return m.Entity
	case event.AttrAction:
		return m.Action
	case event.AttrDataVersion:
		if m.Version > 0 {
			return strconv.Itoa(m.Version)
		}
	}
	return ""
}

// view is an event as filters see it.
type view struct {
	*bus.RawEvent
	payload   []byte
	converted bool
}

func (v *view) text(f *field) (text string, ok bool) {
	switch f.kind {
	case inAddress:
		return v.address(), true
	case inHeader:
		return v.Headers.Get(f.name)
	case inExtension:
		return v.extension(f.name)
	}
	// The document outranks the sender, so that what generation worked out is what happens.
	if v.Message != nil {
		text = f.fixed(v.Message.Info())
		if text != "" {
			return text, true
		}
	}
	switch entity, action := event.SplitType(v.Type); f.attribute {
	case event.AttrEntityType:
		text = cmp.Or(v.EntityType, entity)
	case event.AttrAction:
		text = cmp.Or(v.Action, action)
	default:
		text = v.Attribute(f.attribute)
	}
	return text, text != ""
}

// address is the channel's own where the transport tells none.
func (v *view) address() string {
	if v.Address == "" && v.Channel != nil {
		return v.Channel.Spec.Address
	}
	return v.Address
}

func (v *view) contentType() string {
	if v.Message != nil {
		return v.Message.Info().ContentType
	}
	return ""
}

func (v *view) extension(name string) (string, bool) {
	if name == "datacontenttype" {
		return cmp.Or(v.contentType(), "application/json"), true
	}
	if value, ok := v.Extension(name); ok {
		return value, true
	}
	// A webhook makes attributes of declared headers, and an event made by hand has only its headers.
	for _, h := range v.Headers {
		if bare, _ := cutAttributePrefix(h.Name); strings.EqualFold(bare, name) {
			return h.Value, true
		}
	}
	if name == "subject" {
		return v.address(), true
	}
	return "", false
}

// cutAttributePrefix removes what marks a header as a CloudEvents attribute in some protocol's binding.
func cutAttributePrefix(header string) (name string, found bool) {
	for _, prefix := range [...]string{"ce-", "ce_", "cloudEvents_", "cloudEvents:"} {
		if len(header) > len(prefix) && strings.EqualFold(header[:len(prefix)], prefix) {
			return header[len(prefix):], true
		}
	}
	return header, false
}

// json returns the payload as JSON. One that cannot be read has no fields.
func (v *view) json() []byte {
	if v.Message == nil {
		return v.Payload
	}
	if !v.converted {
		v.payload, _ = v.Message.JSON(v.Payload)
		v.converted = true
	}
	return v.payload
}
