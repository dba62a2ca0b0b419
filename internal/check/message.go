package check

import (
	"cmp"
	"strings"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
)

// compare checks a sent message against the one that the receiver takes it for.
func (h hop) compare(sent form, taken *wire.Message) {
	h.encryption(sent.Message, taken)
	h.key(sent.first, taken)
	h.correlation(sent.Message, taken)
	if h.hasHeaders {
		h.headers(sent.first, taken)
	}
	if h.contentType(sent.Message, taken) {
		h.payload(sent, taken)
	}
}

func (h hop) encryption(sent, taken *wire.Message) {
	s := h.at(sent.Source.Ext.Pos, taken.Source.Ext.Pos)
	switch {
	case sent.Info.Encrypt && !taken.Info.Encrypt:
		s.add(Error, "encryption", "the payload is sent encrypted, but the receiver expects it in the clear")
	case !sent.Info.Encrypt && taken.Info.Encrypt:
		s.add(Error, "encryption", "the payload is sent in the clear, but the receiver accepts only ciphertext")
	}
}

// key checks that events are kept in order by what the receiver takes for their key.
func (h hop) key(sent, taken *wire.Message) {
	given := diff.Expression(sent.Source.Ext.Key)
	wanted := diff.Expression(taken.Source.Ext.Key)
	s := h.at(sent.Source.Ext.Pos, taken.Source.Ext.Pos)
	switch {
	case wanted == "" || given == wanted:
	case given != "":
		s.add(Error, "key", "events are sent with the key %s, but the receiver counts on order by %s", given, wanted)
	case sent.Info.Keyed:
		s.add(Warning, "key", "the sender's code chooses the key, which must be %s for the order that the receiver counts on", wanted)
	case h.transport == system.Kafka:
		s.add(Error, "key", "events are sent with no key, and so to any partition, but the receiver counts on order by %s", wanted)
	}
	if h.transport == system.Kafka {
		h.kafkaKey(sent, taken)
	}
}

// kafkaKey compares the schemas of the Kafka bindings' keys.
func (h hop) kafkaKey(sent, taken *wire.Message) {
	s := h.at(sent.Source.Pos, taken.Source.Pos)
	hasKey := sent.Info.Keyed || sent.Source.Ext.Key != nil
	switch {
	case taken.AvroKey != nil && sent.AvroKey != nil:
		h.foreign("key", diff.Schema{Source: sent.Source.AvroKey, Payload: sent.AvroKey}, diff.Schema{Source: taken.Source.AvroKey, Payload: taken.AvroKey})
	case taken.AvroKey != nil && hasKey:
		s.add(Error, "key", "the key is sent as text, but the receiver reads it as Avro")
	case taken.Info.Keyed && !hasKey:
		s.add(Warning, "key", "events are sent with no key, though the receiver's Kafka binding describes one")
	case taken.Source.KeySchema == nil && keyType(sent) != "" && keyType(taken) != "" && keyType(sent) != keyType(taken):
		s.add(Warning, "key", "the Kafka key has the type %s for the sender, but %s for the receiver", keyType(sent), keyType(taken))
	case taken.Source.KeySchema == nil:
	case sent.AvroKey != nil:
		s.add(Error, "key", "the key is sent as Avro, but the receiver reads it as text")
	case sent.Info.Keyed:
		anyText := &spec.Schema{Pos: sent.Source.Pos, Types: spec.TypeString, MinLength: new(1)}
		h.list("key", "key", h.mismatches(cmp.Or(sent.Source.KeySchema, anyText), taken.Source.KeySchema))
	}
}

func keyType(m *wire.Message) string { return m.Source.Bindings["kafka"].Get("key", "type").Str() }

// correlation checks where the two look for the correlation id. A reply depends on it.
func (h hop) correlation(sent, taken *wire.Message) {
	given := sent.Source.CorrelationID
	wanted := taken.Source.CorrelationID
	if given == nil || wanted == nil || diff.Expression(given) == diff.Expression(wanted) {
		return
	}
	if given.In == spec.InHeader && strings.EqualFold(diff.Expression(given), diff.Expression(wanted)) {
		return
	}
	severity := Warning
	if h.from.Reply != nil && h.to.Reply != nil || h.to.Request != nil {
		severity = Error
	}
	h.at(given.Pos, wanted.Pos).add(severity, "correlation-id", "the correlation id is sent at %s, but the receiver looks for it at %s", given.Text, wanted.Text)
}

func mediaType(m *wire.Message) string {
	name, _, _ := strings.Cut(m.Info.ContentType, ";")
	return cmp.Or(strings.ToLower(strings.TrimSpace(name)), "application/json")
}

// contentType reports whether the two payloads are written in one way, so that their schemas can be compared.
func (h hop) contentType(sent, taken *wire.Message) bool {
	given := mediaType(sent)
	wanted := mediaType(taken)
	s := h.at(sent.Source.Pos, taken.Source.Pos)
	sameEncoding := sent.Form == spec.FormJSON && taken.Form == spec.FormJSON ||
		sent.Form == spec.FormForeign && taken.Form == spec.FormForeign && sent.Foreign.Encoding == taken.Foreign.Encoding
	switch {
	case taken.Form == spec.FormNone:
		return false
	case sent.Form == spec.FormNone && (taken.Schema != nil || taken.Foreign != nil):
		s.add(Error, "payload", "the message is sent with no payload, but the receiver needs one")
		return false
	case sent.Form == spec.FormNone:
		return false
	case given == wanted:
	case sameEncoding || wanted == "application/octet-stream" && taken.Form == spec.FormBytes && taken.Source.Foreign == nil:
		s.add(Warning, "content-type", "the content type is sent as %s, and the receiver calls it %s", given, wanted)
	default:
		s.add(Error, "content-type", "the payload is sent as %s, but the receiver reads it as %s", given, wanted)
		return false
	}
	return true
}

// replies checks what a responder needs of a request. The reply's messages have a link of their own.
func (h hop) replies() {
	if h.to.Reply == nil {
		return
	}
	wanted := h.to.Operation.Source.Reply
	s := h.at(h.from.Pos, wanted.Pos)
	switch {
	case h.from.Reply != nil:
		given := h.from.Operation.Source.Reply.Address
		if given != nil && wanted.Address != nil && !strings.EqualFold(diff.Expression(given), diff.Expression(wanted.Address)) {
			s.at(given.Pos, wanted.Address.Pos).add(Error, "reply", "the reply's address is sent at %s, but the receiver looks for it at %s", given.Text, wanted.Address.Text)
		}
	case h.to.Reply.Channel.Spec.Address != "" || !h.hasHeaders || h.from.Route != nil:
	case wanted.Address == nil:
		s.add(Error, "reply", "the sender expects no reply, and so names no address for one, but the receiver refuses a request without it")
	default:
		s.add(Unknown, "reply", "the sender expects no reply; cannot tell whether it sets %s, without which the receiver refuses a request", wanted.Address.Text)
	}
}
