package protobuf

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// types finds what an Any holds. Generated messages are not in the global
// registry, where two packages with one schema would clash, so it looks in the
// payload's own file first.
type types struct {
	*protoregistry.Types
	file protoreflect.FileDescriptor
}

func (p *Payload[M]) types() types {
	return types{protoregistry.GlobalTypes, p.descriptor().ParentFile()}
}

func (t types) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	name := protoreflect.FullName(url[strings.LastIndexByte(url, '/')+1:])
	if found := findMessage(t.file.Messages(), name); found != nil {
		return dynamicpb.NewMessageType(found), nil
	}
	return t.Types.FindMessageByURL(url)
}

func findMessage(among protoreflect.MessageDescriptors, name protoreflect.FullName) protoreflect.MessageDescriptor {
	for i := range among.Len() {
		m := among.Get(i)
		if m.FullName() == name {
			return m
		}
		if strings.HasPrefix(string(name), string(m.FullName())+".") {
			return findMessage(m.Messages(), name)
		}
	}
	return nil
}
