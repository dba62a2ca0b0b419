package registrytest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// protoText returns a schema as text. Some clients send a descriptor in base64, of which the text has only the messages' names.
func (r *Registry) protoText(schema string) string {
	var file descriptorpb.FileDescriptorProto
	data, err := base64.StdEncoding.DecodeString(schema)
	if err != nil || proto.Unmarshal(data, &file) != nil {
		return schema
	}
	text := fmt.Sprintf("syntax = %q;\npackage %s;\n%s", file.GetSyntax(), file.GetPackage(), messagesText(file.MessageType))
	r.descriptors.Store(text, schema)
	return text
}

func messagesText(messages []*descriptorpb.DescriptorProto) string {
	var text strings.Builder
	for _, m := range messages {
		if !m.GetOptions().GetMapEntry() {
			fmt.Fprintf(&text, "message %s {\n%s}\n", m.GetName(), messagesText(m.NestedType))
		}
	}
	return text.String()
}

func (r *Registry) protoDescriptor(text string) (string, error) {
	if sent, ok := r.descriptors.Load(text); ok {
		return sent.(string), nil
	}
	file, err := parseProto(text)
	if err != nil {
		return "", err
	}
	data, err := proto.Marshal(file)
	return base64.StdEncoding.EncodeToString(data), err
}

func parseProto(text string) (*descriptorpb.FileDescriptorProto, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	result, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	return result.FileDescriptorProto(), nil
}

func checkMessagesStay(before, after string) error {
	old, oldErr := parseProto(before)
	next, nextErr := parseProto(after)
	if err := errors.Join(oldErr, nextErr); err != nil {
		return err
	}
	for _, m := range old.MessageType {
		if !slices.ContainsFunc(next.MessageType, func(n *descriptorpb.DescriptorProto) bool { return n.GetName() == m.GetName() }) {
			return fmt.Errorf("the message %s was removed", m.GetName())
		}
	}
	return nil
}
