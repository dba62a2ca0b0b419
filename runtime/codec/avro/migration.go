package avro

import "encoding/binary"

// migration implements [codec.Migration]. In the first revision, plain JSON had logical types
// as Avro's JSON has them, and the type bytes kept its length after a schema id.
type migration[T any] struct{ payload *Payload[T] }

func (m migration[T]) Revised() bool {
	p := m.payload
	if _, err := p.schema(); err != nil {
		return false
	}
	if p.encoding == PlainJSON {
		return p.hasLogicalBytes()
	}
	return p.encoding == Binary && p.root().kind == "bytes"
}

func (m migration[T]) Migrate(payload []byte, framed bool) []byte {
	p := m.payload
	if p.encoding == Binary {
		// Taking off the schema id has put a second length in front.
		value := p.Trim(payload)
		length, size := binary.Varint(value)
		if framed && size > 0 && length == int64(len(value)-size) {
			return value
		}
		return payload
	}
	var v T
	if err := p.decode(JSON, payload, &v); err != nil {
		return payload
	}
	migrated, err := p.JSON(&v)
	if err != nil {
		return payload
	}
	return migrated
}
