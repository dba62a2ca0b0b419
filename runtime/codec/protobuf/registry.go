package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// WithSource returns the payload with the text of its .proto file, which a
// schema registry needs, and the message's index at each level of that file.
func (p *Payload[M]) WithSource(source confluent.Schema, indexes ...int) *Payload[M] {
	with := *p
	with.source = source
	with.selector = []byte{0} // the short form of "the first message"
	if !slices.Equal(indexes, []int{0}) {
		with.selector = binary.AppendVarint(nil, int64(len(indexes)))
		for _, index := range indexes {
			with.selector = binary.AppendVarint(with.selector, int64(index))
		}
	}
	return &with
}

// Describe implements [confluent.Format].
func (p *Payload[M]) Describe() (language string, schema confluent.Schema, selector []byte) {
	schema = p.source
	schema.Name = string(p.descriptor().FullName())
	return "PROTOBUF", schema, p.selector
}

// Adapt implements [confluent.Format]. Any version of a message reads as any
// other, and so does nearly any other message: the name is what must be checked.
func (p *Payload[M]) Adapt(written confluent.Schema) (confluent.Adapter, error) {
	file := outlineOf(written.Text)
	want := string(p.descriptor().FullName())
	return confluent.Adapter{Exact: true, Read: func(data []byte) ([]byte, error) {
		indexes, payload, ok := cutIndexes(data)
		if !ok {
			return nil, errors.New("the message indexes after the schema id are malformed")
		}
		if name := file.nameAt(indexes); name != want {
			return nil, fmt.Errorf("%w, %.200q", confluent.ErrOtherMessage, name)
		}
		return payload, nil
	}}, nil
}

func cutIndexes(data []byte) (indexes []int64, rest []byte, ok bool) {
	next := func() int64 {
		value, size := binary.Varint(data)
		ok = size > 0 && value >= 0
		if ok {
			data = data[size:]
		}
		return value
	}
	count := next()
	if count == 0 {
		return []int64{0}, data, ok
	}
	for ; ok && count > 0; count-- {
		indexes = append(indexes, next())
	}
	return indexes, data, ok
}
