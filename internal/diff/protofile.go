package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/evgen-dev/evgen/spec"
)

// protoFile is a parsed .proto file, with its top-level declarations by name.
type protoFile struct {
	*descriptorpb.FileDescriptorProto
	messages map[string]*protoMessage
	enums    map[string]*descriptorpb.EnumDescriptorProto
}

// protoFiles holds files by their text, since many messages may share one. An invalid one is nil.
type protoFiles map[string]*protoFile

func (p protoFiles) parse(text string) *protoFile {
	if f, ok := p[text]; ok {
		return f
	}
	p[text] = nil
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil
	}
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil
	}
	f := &protoFile{result.FileDescriptorProto(), map[string]*protoMessage{}, map[string]*descriptorpb.EnumDescriptorProto{}}
	for _, m := range f.MessageType {
		f.messages[m.GetName()] = m
	}
	for _, e := range f.EnumType {
		f.enums[e.GetName()] = e
	}
	p[text] = f
	return f
}

// used returns, sorted, the names that a payload's message may lead to. The files are not linked, so each word of a
// type's name counts. It returns nil where no fragment names the message, since any might then be the one.
func (p protoFiles) used(schema *spec.ForeignSchema) []string {
	if schema.Fragment == "" {
		return nil
	}
	names := strings.Split(schema.Fragment, ".")
	follow := func(fields []*protoField) {
		for _, f := range fields {
			names = append(names, strings.Split(f.GetTypeName(), ".")...)
		}
	}
	var enter func(*protoMessage)
	enter = func(m *protoMessage) {
		follow(m.GetField())
		follow(m.GetExtension())
		for _, nested := range m.GetNestedType() {
			enter(nested)
		}
	}
	var files []*protoFile
	for _, text := range slices.AppendSeq([]string{schema.Text}, maps.Values(schema.Imports)) {
		if f := p.parse(text); f != nil {
			files = append(files, f)
			follow(f.Extension)
		}
	}
	seen := map[string]bool{}
	for ; len(names) > 0; names = names[1:] {
		if name := names[0]; !seen[name] {
			seen[name] = true
			for _, f := range files {
				enter(f.messages[name])
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// part returns a copy of what the file says of the wire, with the declarations of these names, or with all for nil.
func (f *protoFile) part(names []string) *descriptorpb.FileDescriptorProto {
	if f == nil {
		return nil
	}
	part := &descriptorpb.FileDescriptorProto{Package: f.Package, Syntax: f.Syntax, Edition: f.Edition, Extension: f.Extension}
	if f.Edition != nil { // In editions, options choose the encoding.
		part.Options = f.Options
	}
	if names == nil {
		part.MessageType, part.EnumType = f.MessageType, f.EnumType
	}
	for _, name := range names {
		if m := f.messages[name]; m != nil {
			part.MessageType = append(part.MessageType, m)
		}
		if e := f.enums[name]; e != nil {
			part.EnumType = append(part.EnumType, e)
		}
	}
	return proto.CloneOf(part)
}
