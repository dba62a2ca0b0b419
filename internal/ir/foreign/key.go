package foreign

import (
	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	runtimeavro "github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/spec"
)

// Key compiles the Avro schema of a message's Kafka key, once for each message, whose Go name is hint.
// It returns nil where there is none, and for one that cannot be typed, after it has said why.
func (b *Builder) Key(m *spec.Message, hint string) *Payload {
	if m.AvroKey == nil {
		return nil
	}
	r := b.reader
	schema := avro.Compile(m.AvroKey.Node, naming.Exported(m.Name, "Key"), r.library, r.diags)
	if schema == nil {
		return nil
	}
	if len(schema.Missing) > 0 {
		r.reportMissing(schema, "the key is sent as the string that is given")
		return nil
	}
	p := &Payload{Avro: schema, IsKey: true, Framing: r.framing(m)}
	if p.Framing != nil {
		p.Framing.OfKey = true
	}
	b.wanted = append(b.wanted, wanted{p, m.AvroKey, hint + "Key"})
	return p
}

// DynamicKey returns a key's format for tools, with its framing, which may be nil.
func (p *Payload) DynamicKey() (*runtimeavro.Key[any], *confluent.Framing) {
	key := runtimeavro.NewKey[any](p.Avro.Text)
	return key, withFormat(p.Framing, key)
}
