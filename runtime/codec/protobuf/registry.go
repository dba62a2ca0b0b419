package protobuf

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// WithSource returns the payload with the text of its .proto file, which a
// schema registry needs, and the message's index at each level of that file.
func (p *Payload[M]) WithSource(source confluent.Schema, indexes ...int) *Payload[M] {
	with := *p
	with.source, with.selector = source, []byte{0} // the short form of "the first message"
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
	// A registry that answers with text in place of a descriptor leaves the name unchecked.
	file := new(descriptorpb.FileDescriptorProto)
	data, err := base64.StdEncoding.DecodeString(written.Text)
	described := err == nil && proto.Unmarshal(data, file) == nil
	want := p.descriptor().FullName()
	return confluent.Adapter{Exact: true, Read: func(data []byte) ([]byte, error) {
		indexes, payload, ok := cutIndexes(data)
		if !ok {
			return nil, errors.New("the message indexes after the schema id are malformed")
		}
		if name := messageName(file, indexes); described && name != want {
			return nil, fmt.Errorf("%w, %.200q", confluent.ErrOtherMessage, name)
		}
		return payload, nil
	}}, nil
}

func cutIndexes(data []byte) (indexes []int64, rest []byte, ok bool) {
	next := func() int64 {
		value, size := binary.Varint(data)
		if ok = size > 0 && value >= 0; ok {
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

// messageName is empty where the file has no such message.
func messageName(file *descriptorpb.FileDescriptorProto, indexes []int64) protoreflect.FullName {
	name, messages := protoreflect.FullName(file.GetPackage()), file.GetMessageType()
	for _, index := range indexes {
		if index < 0 || index >= int64(len(messages)) {
			return ""
		}
		name, messages = name.Append(protoreflect.Name(messages[index].GetName())), messages[index].GetNestedType()
	}
	return name
}
