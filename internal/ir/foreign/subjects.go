package foreign

import (
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// typeName is the full name by which a registry's schema id tells the payload from others.
func (p *Payload) typeName() string {
	if p.Avro != nil {
		return p.Avro.Root.Tag()
	}
	return string(p.Protobuf.Message.FullName())
}

// Resembles reports whether a consumer may be unable to tell which of two payloads it has received.
func (p *Payload) Resembles(other *Payload) bool {
	switch {
	case (p.Encoding == Binary) != (other.Encoding == Binary):
		return false
	case p.Framing != nil && other.Framing != nil:
		return (p.Avro == nil) == (other.Avro == nil) && p.typeName() == other.typeName()
	case p.Framing != nil && p.Framing.Required, other.Framing != nil && other.Framing.Required:
		return false
	case p.Encoding != Binary && p.Avro != nil && other.Avro != nil:
		return !p.Avro.Root.Excludes(other.Avro.Root) || !other.Avro.Root.Excludes(p.Avro.Root)
	}
	// The binary encodings name neither types nor fields, and Protobuf's JSON has no field that must be there.
	return true
}

// ClashesWith reports whether two payloads on one topic would be registered
// under one subject, as versions of one schema, though they are different types.
func (p *Payload) ClashesWith(other *Payload) bool {
	usesTopic := func(p *Payload) bool { return p.Framing != nil && p.Framing.Strategy == confluent.TopicName }
	switch {
	case !usesTopic(p) || !usesTopic(other):
		return false
	case p.Protobuf != nil && other.Protobuf != nil:
		// What is registered is the file, with all its messages.
		return p.typeName() != other.typeName() && p.Protobuf.Source().Text != other.Protobuf.Source().Text
	}
	return (p.Avro == nil) != (other.Avro == nil) || p.typeName() != other.typeName()
}
